//! The one gate. Whatever acts for a caller takes a [`Grant`], and only this module makes them.

mod peers;
mod rules;

use brine_data::{Error, Map, Result, error, map};
use brine_engine::Call;
use brine_store::StoredJob;
use brine_system::{Host, accounts, daemon};
use brine_wire::local::Target;

pub use self::peers::{PeerGate, PeerRules};
pub use self::rules::Rules;
use crate::audit;
use crate::settings::Settings;
use crate::targeting::{Matched, Survey};

/// Leave for a user to act on a `T`.
pub struct Grant<T> {
    user: String,
    subject: T,
}

/// Leave to read and write the event bus.
pub struct Events;

/// A runner to call, and whether its caller owns the master.
pub struct Runner {
    pub call: Call,
    pub by_owner: bool,
}

/// A wheel function to call.
pub struct Wheel {
    pub call: Call,
}

impl<T> Grant<T> {
    pub fn user(&self) -> &str {
        &self.user
    }

    pub fn subject(&self) -> &T {
        &self.subject
    }

    pub fn into_parts(self) -> (String, T) {
        (self.user, self.subject)
    }
}

impl Grant<Runner> {
    /// A runner reaches minions in its caller's name.
    pub fn extend_to(&self, survey: &Survey, target: &Target) -> Result<Grant<Matched>> {
        let target = survey.parse(target)?;
        check_pillar_use(&target, self.subject.by_owner)?;
        Ok(Grant { user: self.user.clone(), subject: survey.resolve(&target)? })
    }
}

/// Stands between one request and the master. Every method may block.
pub struct Gate<'a> {
    settings: &'a Settings,
    name: String,
    groups: Vec<String>,
    /// Root, or the user that the master runs as.
    is_owner: bool,
}

impl<'a> Gate<'a> {
    /// `uid` is the kernel's word. The account is looked up for each request, so one that is removed loses its
    /// rights at once. Only an owner is believed about `sudo`.
    pub fn new(settings: &'a Settings, uid: u32, sudo_user: Option<&str>) -> Result<Gate<'a>> {
        let (host, is_owner) = (Host::default(), daemon::is_owner(uid));
        let account = accounts::user_with_id(&host, uid)?;
        let name = match (&account, sudo_user) {
            (_, Some(sudo_user)) if is_owner => format!("sudo_{sudo_user}"),
            (Some(account), _) => account.name.clone(),
            (None, _) if is_owner => uid.to_string(),
            (None, _) => return Err(error!("user {uid} has no account on the master")),
        };
        let mut groups = Vec::new();
        for gid in account.filter(|_| !is_owner).as_ref().map_or(Ok(Vec::new()), accounts::group_ids)? {
            groups.extend(accounts::group_with_id(&host, gid)?.map(|group| group.name));
        }
        Ok(Gate { settings, name, groups, is_owner })
    }

    /// For what the master's owner has set up and the master then does by itself, such as a reaction. `user` is the
    /// name on the record.
    pub fn internal(settings: &'a Settings, user: &str) -> Gate<'a> {
        Gate { settings, name: user.to_owned(), groups: Vec::new(), is_owner: true }
    }

    /// Every call must be allowed on every minion that the target turns out to mean.
    pub fn job(&self, survey: &Survey, target: &Target, calls: &[Call]) -> Result<Grant<Matched>> {
        let details = || map! { "tgt" => &target.tgt, "calls" => audit::calls(calls) };
        let rules = &self.settings.rules;
        if let Some(call) = calls.iter().find(|call| rules.bars_function(&call.function)) {
            return Err(self.refuse(&format!("run {}, which is in publisher_acl_blacklist", call.function), details()));
        }
        let permissions: Vec<_> = rules.permissions(&self.name, &self.groups).collect();
        if rules.bars_user(&self.name) || !self.is_owner && permissions.is_empty() {
            return Err(self.refuse("run jobs", details()));
        }
        let parsed = survey.parse(target)?;
        check_pillar_use(&parsed, self.is_owner)?;
        let matched = survey.resolve(&parsed)?;
        for call in calls.iter().filter(|_| !self.is_owner) {
            let scopes: Vec<_> = permissions.iter().filter_map(|permission| permission.scope_for(call)).collect();
            // An error here could quote a pillar file, so it only counts as a no.
            let covered = |minion| scopes.iter().any(|scope| survey.matches(scope, minion).unwrap_or(false));
            if matched.minions.is_empty() || !matched.missing.is_empty() || !matched.minions.iter().all(covered) {
                return Err(self.refuse(&format!("run {} on '{}'", call.function, target.tgt), details()));
            }
        }
        Ok(self.grant(matched))
    }

    /// Others than the owner may follow only their own jobs.
    pub fn attach(&self, job: StoredJob) -> Result<Grant<StoredJob>> {
        let listed = || self.settings.rules.permissions(&self.name, &self.groups).next().is_some();
        let allowed = self.is_owner || job.user == self.name && listed();
        self.decide(allowed, "follow this job", map! { "jid" => &job.jid }, job)
    }

    pub fn runner(&self, call: Call) -> Result<Grant<Runner>> {
        let mut permissions = self.settings.rules.permissions(&self.name, &self.groups);
        let allowed = self.is_owner || permissions.any(|permission| permission.allows_runner(&call));
        let (what, details) = (
            format!("use the runner {}", call.function),
            map! { "calls" => audit::calls(std::slice::from_ref(&call)) },
        );
        self.decide(allowed, &what, details, Runner { call, by_owner: self.is_owner })
    }

    pub fn wheel(&self, call: Call) -> Result<Grant<Wheel>> {
        let details = map! { "calls" => audit::calls(std::slice::from_ref(&call)) };
        self.decide(self.is_owner, &format!("use the wheel function {}", call.function), details, Wheel { call })
    }

    /// The bus carries every minion's returns.
    pub fn events(&self) -> Result<Grant<Events>> {
        self.decide(self.is_owner, "use the event bus", Map::new(), Events)
    }

    fn decide<T>(&self, allowed: bool, what: &str, details: Map, subject: T) -> Result<Grant<T>> {
        if allowed && !self.settings.rules.bars_user(&self.name) {
            Ok(self.grant(subject))
        } else {
            Err(self.refuse(what, details))
        }
    }

    fn grant<T>(&self, subject: T) -> Grant<T> {
        Grant { user: self.name.clone(), subject }
    }

    fn refuse(&self, what: &str, details: Map) -> Error {
        self.settings.audit.refusal(&self.name, details);
        error!("{} may not {what}", self.name).with_hint("the master's publisher_acl and its blacklist say who may")
    }
}

/// Seeing who matches `password:a*` would give a secret away letter by letter.
fn check_pillar_use(target: &brine_target::Target, is_owner: bool) -> Result<()> {
    if target.reads_pillar() && !is_owner {
        Err(error!("only the master's owner may target by pillar"))
    } else {
        Ok(())
    }
}
