//! `external_auth`: who may log in to the HTTP API, and with what rights. Every method may block.

use std::net::IpAddr;
use std::time::Duration;

use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::ip::{self, IpNet};
use brine_data::{FromValue, Map, Result, Value, bail, error};
use brine_system::Host;
use brine_system::accounts::{self, Database, pam};

use super::password_file::PasswordFile;
use super::rules::{Holder, Permission, read_entries};

pub struct ExternalAuth {
    realms: Vec<(String, Realm)>,
    /// `api_acl`: where each user, or `*`, may come from.
    origins: Vec<(String, Networks)>,
    lifetime: Duration,
    may_prolong: Value,
    pub(super) most_failures: usize,
}

/// One way to log in, with its users.
pub(super) struct Realm {
    backend: Backend,
    holdings: Vec<Holding>,
    /// What `*` holds goes also to those who are named.
    permissive: bool,
}

enum Backend {
    Pam { service: String },
    File(PasswordFile),
}

pub(super) struct Holding {
    /// `None` for `*`.
    holder: Option<Holder>,
    pub written: Vec<Value>,
    pub permissions: Vec<Permission>,
}

/// Addresses, networks such as `10.0.0.0/8`, and `*`.
pub struct Networks(Vec<Option<IpNet>>);

impl ExternalAuth {
    pub fn new(config: &Config) -> Result<ExternalAuth> {
        let mut realms = Vec::new();
        for (name, users) in config.get::<Map>("external_auth")? {
            let name = name.to_string();
            if ["pam", "file"].contains(&name.as_str()) {
                let realm = Realm::new(config, &name, users);
                realms.push((name.clone(), realm.map_err(|error| error.within(format_args!("external_auth:{name}")))?));
            } else {
                tracing::warn!("nobody can log in through external_auth:{name}; brine has only pam and file");
            }
        }
        let acl = config.get::<Map>("rest_cherrypy")?.remove("api_acl").filter(Value::is_truthy);
        Ok(ExternalAuth {
            realms,
            origins: acl.map_or(Ok(Vec::new()), read_origins).map_err(|error| error.within("rest_cherrypy:api_acl"))?,
            lifetime: config.get("token_expire")?,
            may_prolong: config.get("token_expire_user_override")?,
            most_failures: config.get("max_failed_logins")?,
        })
    }

    pub(super) fn realm(&self, eauth: &str) -> Option<&Realm> {
        self.realms.iter().find(|(name, _)| name == eauth).map(|(_, realm)| realm)
    }

    pub(super) fn allows_origin(&self, user: &str, from: IpAddr) -> bool {
        let listed = |name: &str| self.origins.iter().find(|(user, _)| user == name);
        self.origins.is_empty()
            || listed(user).or_else(|| listed("*")).is_some_and(|(_, from_where)| from_where.has(from))
    }

    /// Anybody may ask for less than `token_expire`.
    pub(super) fn lifetime(&self, eauth: &str, user: &str, asked: Option<Duration>) -> Duration {
        let listed = self.may_prolong.get(eauth).and_then(Value::as_list).unwrap_or_default();
        let may_prolong = self.may_prolong == Value::Bool(true) || listed.contains(&user.into());
        asked.filter(|asked| may_prolong || *asked < self.lifetime).unwrap_or(self.lifetime)
    }
}

fn read_origins(acl: Value) -> Result<Vec<(String, Networks)>> {
    let Some(Value::Map(users)) = Map::from_value(acl)?.remove("users").filter(Value::is_truthy) else {
        bail!("expected 'users', with a list of addresses for each");
    };
    users.into_iter().map(|(user, from)| Ok((user.to_string(), Networks::from_value(from)?))).collect()
}

impl Realm {
    fn new(config: &Config, name: &str, users: Value) -> Result<Realm> {
        let (nodegroups, mut options, mut holdings) = (config.get::<Map>("nodegroups")?, Map::new(), Vec::new());
        for (holder, entries) in Option::<Map>::from_value(users)?.unwrap_or_default() {
            if let Some(option) = holder.to_string().strip_prefix('^') {
                options.insert(option, entries);
                continue;
            }
            let permissions = read_entries(entries.clone(), &nodegroups);
            holdings.push(Holding {
                permissions: permissions.map_err(|error| error.within(format_args!("the rights of '{holder}'")))?,
                written: OneOrMany::<Value>::from_value(entries)?.0,
                holder: (holder.as_str() != Some("*")).then(|| Holder::from_value(holder)).transpose()?,
            });
        }
        let backend = match (name, options.keys().next().cloned()) {
            ("file", _) => Backend::File(PasswordFile::new(options)?),
            (_, Some(option)) => bail!("there is no option ^{option}"),
            (_, None) => Backend::Pam { service: config.get("auth.pam.service")? },
        };
        Ok(Realm { backend, holdings, permissive: config.get("permissive_acl")? })
    }

    /// Whether the account may be used now, and the password, if one is given, is right.
    pub fn admits(&self, user: &str, password: Option<&str>, from: IpAddr) -> Result<bool> {
        match (&self.backend, password) {
            (Backend::File(file), Some(password)) => file.verifies(user, password),
            (Backend::File(file), None) => Ok(file.entry(user)?.is_some()),
            (Backend::Pam { service }, _) => {
                // A directory that ignores case would let `Eve` in where `eve` is barred.
                let is_alias =
                    accounts::user_named(&Host::default(), user)?.is_some_and(|account| account.name != user);
                Ok(pam::admits(service, user, &from.to_string(), password)? && !is_alias)
            }
        }
    }

    /// A text that changes when the password is changed or locked, or an empty one if the master cannot see it.
    pub fn stored_password(&self, user: &str) -> Result<String> {
        let stored = match &self.backend {
            Backend::File(file) => file.entry(user)?,
            Backend::Pam { .. } => Database::new(None, false).shadow(user).ok().flatten().map(|shadow| shadow.hash),
        };
        Ok(stored.unwrap_or_default())
    }

    /// A user of the password file has none, even if an account of the host has the same name.
    pub fn groups(&self, user: &str) -> Result<Vec<String>> {
        let host = Host::default();
        match self.backend {
            Backend::Pam { .. } if let Some(account) = accounts::user_named(&host, user)? => {
                super::group_names(&host, &account)
            }
            _ => Ok(Vec::new()),
        }
    }

    pub fn holdings(&self, user: &str, groups: &[String]) -> Vec<&Holding> {
        let is_named = |holding: &Holding| matches!(&holding.holder, Some(Holder::Users(name)) if name.matches(user));
        let takes_default = self.permissive || !self.holdings.iter().any(is_named);
        let holds =
            |holding: &&Holding| holding.holder.as_ref().map_or(takes_default, |holder| holder.is(user, groups));
        self.holdings.iter().filter(holds).collect()
    }
}

impl Networks {
    pub fn has(&self, address: IpAddr) -> bool {
        self.0.iter().any(|network| network.is_none_or(|network| network.contains(&address)))
    }
}

impl FromValue for Networks {
    fn from_value(value: Value) -> Result<Networks> {
        let read = |text: &String| match text.as_str() {
            "*" => Ok(None),
            _ => ip::interface(text).map(Some).ok_or_else(|| error!("'{text}' is not an address or a network")),
        };
        OneOrMany::<String>::from_value(value)?.0.iter().map(read).collect::<Result<_>>().map(Networks)
    }
}
