//! Roles: users, and groups, which differ only in not logging in by default.

use brine_data::{Arguments, Map, Result, Value, json, map};

use super::password::Scheme;
use super::server::{Login, Server, StateLogin, Work};
use super::sql::{Row, clause, identifier, literal};
use crate::families::cmd::CommaList;
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

/// What is not given stays as it is.
#[derive(Arguments, Clone)]
struct Attributes {
    createdb: Option<bool>,
    createroles: Option<bool>,
    /// How the password is hashed: `md5` or `scram-sha-256`.
    encrypted: Scheme,
    superuser: Option<bool>,
    replication: Option<bool>,
    inherit: Option<bool>,
    login: Option<bool>,
    /// When the password expires.
    valid_until: Given<String>,
    /// Roles to be a member of. Other memberships stay.
    groups: CommaList,
}

#[derive(Arguments)]
struct Settings {
    #[arg(flatten)]
    attributes: Attributes,
    /// The most connections at a time.
    connlimit: Option<i32>,
    /// The role's password, or its hash. `False` removes it.
    rolepassword: Option<Value>,
}

#[derive(Arguments)]
struct Wanted {
    name: String,
    #[arg(flatten)]
    attributes: Attributes,
    /// The role's password, or its hash. `False` removes it.
    password: Option<Value>,
    /// A password that is only given to a new role.
    default_password: Option<Value>,
    /// Sets the password on every run, for servers that do not show the stored one.
    #[arg(default)]
    refresh_password: bool,
}

/// Makes sure that a role exists. A new one may log in, unless `login` says otherwise.
#[state(name = "present")]
fn user_present(job: &Reader, #[arg(flatten)] wanted: Wanted, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    wanted.plan(job, &login.server(job)?, true)
}

/// Makes sure that a role exists. A new one may not log in, unless `login` says otherwise.
#[state(name = "present")]
fn group_present(job: &Reader, #[arg(flatten)] wanted: Wanted, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    wanted.plan(job, &login.server(job)?, false)
}

/// Removes a role.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    let query = format!("SELECT 1 FROM pg_roles WHERE rolname = {}", literal(&name));
    login.server(job)?.plan_removal(job, "Role", &name, &query, dropping(&name))
}

/// All roles with their attributes.
#[function]
fn user_list(job: &Reader, #[arg(flatten)] login: Login, #[arg(default)] return_password: bool) -> Result<Map> {
    let rows = login.server(job)?.rows(&listing(return_password, "true"))?;
    Ok(rows.iter().map(|row| (row.text("rolname"), describe(row))).collect())
}

/// One role's attributes, or nothing.
#[function]
fn role_get(
    job: &Reader,
    name: String,
    #[arg(flatten)] login: Login,
    #[arg(default)] return_password: bool,
) -> Result<Option<Map>> {
    Ok(find(&login.server(job)?, &name, return_password)?.as_ref().map(describe))
}

/// Whether a role exists. It is `False` too while there is no server to ask, so that templates can run before one is
/// installed.
#[function]
fn user_exists(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| find(&server, &name, false))))
}

/// Creates a role that may log in.
#[function]
fn user_create(
    job: &Writer,
    username: String,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] settings: Settings,
) -> Result<bool> {
    settings.run(job, login, &username, Some(true))
}

/// Creates a role that may not log in.
#[function]
fn group_create(
    job: &Writer,
    groupname: String,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] settings: Settings,
) -> Result<bool> {
    settings.run(job, login, &groupname, Some(false))
}

/// Changes a role.
#[function]
fn user_update(
    job: &Writer,
    username: String,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] settings: Settings,
) -> Result<bool> {
    settings.run(job, login, &username, None)
}

/// Changes a role.
#[function]
fn group_update(
    job: &Writer,
    groupname: String,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] settings: Settings,
) -> Result<bool> {
    settings.run(job, login, &groupname, None)
}

/// Removes a role.
#[function]
fn user_remove(job: &Writer, username: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.execute(job, &dropping(&username))))
}

/// Removes a role.
#[function]
fn group_remove(job: &Writer, groupname: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.execute(job, &dropping(&groupname))))
}

impl Wanted {
    fn plan(&self, job: &Reader, server: &Server, logs_in: bool) -> Result<Plan> {
        let look = |server: &Server| {
            let reads_password = self.password.is_some() && !self.refresh_password;
            find(server, &self.name, reads_password)?.map(|role| self.difference(server, &role)).transpose()
        };
        server.plan(job, &format!("Role {}", self.name), look, |found| match found {
            None => {
                let rolepassword = self.password.clone().or_else(|| self.default_password.clone());
                let settings = Settings { attributes: self.attributes.clone(), connlimit: None, rolepassword };
                let statements = settings.statements(&self.name, Some(logs_in))?;
                Ok(Some(Work::new("created", statements, &self.name, "Present")))
            }
            Some((_, changes)) if changes.is_empty() => Ok(None),
            Some((settings, changes)) => {
                let mut work = Work::new("updated", settings.statements(&self.name, None)?, &self.name, changes);
                work.is_forecast = true;
                Ok(Some(work))
            }
        })
    }

    /// Only what differs is set: naming an attribute can take rights that the connection lacks.
    fn difference(&self, server: &Server, role: &Row) -> Result<(Settings, Map)> {
        let mut attributes = self.attributes.clone();
        let mut changes = Map::new();
        for (argument, _, column, wanted) in attributes.flags() {
            *wanted = wanted.filter(|wanted| *wanted != role.flag(column));
            changes.extend(wanted.map(|wanted| (argument, wanted)));
        }
        let rolepassword = self.password.clone().filter(|password| match password_text(password) {
            _ if self.refresh_password => true,
            Some(text) => !attributes.encrypted.verifies(&self.name, &text, role.text("password")),
            None => *password == Value::Bool(false) && !role.text("password").is_empty(),
        });
        if rolepassword.is_some() {
            changes.insert("password", true);
        }
        if let Some(time) = attributes.valid_until.0.take() {
            let query = format!(
                "SELECT 1 FROM pg_roles WHERE rolname = {} AND coalesce(rolvaliduntil, 'infinity') <> {}::timestamptz",
                literal(&self.name),
                literal(&time)
            );
            if server.row(&query)?.is_some() {
                changes.insert("valid_until", &time);
                attributes.valid_until.0 = Some(time);
            }
        }
        let joined = groups_of(role);
        attributes.groups.0.retain(|group| !joined.contains(&group.into()));
        if !attributes.groups.0.is_empty() {
            changes.insert("groups", attributes.groups.0.clone());
        }
        Ok((Settings { attributes, connlimit: None, rolepassword }, changes))
    }
}

impl Attributes {
    /// Each flag's argument, SQL keyword, catalogue column and wanted value.
    fn flags(&mut self) -> [(&'static str, &'static str, &'static str, &mut Option<bool>); 6] {
        [
            ("createdb", "CREATEDB", "rolcreatedb", &mut self.createdb),
            ("inherit", "INHERIT", "rolinherit", &mut self.inherit),
            ("login", "LOGIN", "rolcanlogin", &mut self.login),
            ("createroles", "CREATEROLE", "rolcreaterole", &mut self.createroles),
            ("replication", "REPLICATION", "rolreplication", &mut self.replication),
            ("superuser", "SUPERUSER", "rolsuper", &mut self.superuser),
        ]
    }
}

impl Settings {
    fn run(self, job: &Writer, login: Login, name: &str, new_logs_in: Option<bool>) -> Result<bool> {
        Ok(succeeded(job, login.server(job)?.execute(job, &self.statements(name, new_logs_in)?)))
    }

    /// With `new_logs_in` the role is created, and otherwise altered.
    fn statements(self, name: &str, new_logs_in: Option<bool>) -> Result<Vec<String>> {
        let Settings { mut attributes, connlimit, rolepassword } = self;
        attributes.login = attributes.login.or(new_logs_in);
        let mut options = String::new();
        for (_, keyword, _, wanted) in attributes.flags() {
            options.extend(wanted.map(|wanted| format!(" {}{keyword}", if wanted { "" } else { "NO" })));
        }
        options.extend(connlimit.map(|limit| format!(" CONNECTION LIMIT {limit}")));
        options += &clause("VALID UNTIL", &attributes.valid_until.0, literal);
        if let Some(password) = rolepassword.as_ref().and_then(password_text) {
            options += &format!(" PASSWORD {}", literal(&attributes.encrypted.hash(name, &password)?));
        } else if rolepassword == Some(Value::Bool(false)) {
            options += " PASSWORD NULL";
        }

        let role = identifier(name);
        let mut statements = vec!["BEGIN".to_owned()];
        if attributes.encrypted == Scheme::Scram {
            statements.push("SET LOCAL password_encryption = 'scram-sha-256'".to_owned());
        }
        if new_logs_in.is_some() {
            statements.push(format!("CREATE ROLE {role}{options}"));
        } else if !options.is_empty() {
            statements.push(format!("ALTER ROLE {role}{options}"));
        }
        statements.extend(attributes.groups.0.iter().map(|group| format!("GRANT {} TO {role}", identifier(group))));
        statements.push("COMMIT".to_owned());
        Ok(statements)
    }
}

fn password_text(password: &Value) -> Option<String> {
    Some(password.to_string()).filter(|text| !text.is_empty() && password.as_bool().is_none())
}

fn dropping(name: &str) -> Vec<String> {
    vec![format!("DROP ROLE {}", identifier(name))]
}

fn find(server: &Server, name: &str, with_password: bool) -> Result<Option<Row>> {
    server.row(&listing(with_password, &format!("rolname = {}", literal(name))))
}

/// Only a superuser may read passwords.
fn listing(with_password: bool, condition: &str) -> String {
    let password =
        if with_password { ", (SELECT rolpassword FROM pg_authid WHERE oid = r.oid) AS password" } else { "" };
    format!(
        "SELECT r.*, rolvaliduntil::timestamp(0) AS expiry,
           (SELECT json_agg(DISTINCT pg_get_userbyid(roleid)) FROM pg_auth_members WHERE member = r.oid) AS groups
           {password}
         FROM pg_roles r WHERE {condition}"
    )
}

fn groups_of(role: &Row) -> Vec<Value> {
    if let Ok(Value::List(groups)) = json::parse("groups", role.text("groups")) { groups } else { Vec::new() }
}

fn describe(role: &Row) -> Map {
    let mut described = map! {
        "superuser" => role.flag("rolsuper"),
        "inherits privileges" => role.flag("rolinherit"),
        "can create roles" => role.flag("rolcreaterole"),
        "can create databases" => role.flag("rolcreatedb"),
        "can update system catalogs" => Value::Null,
        "can login" => role.flag("rolcanlogin"),
        "replication" => role.flag("rolreplication"),
        "connections" => role.text("rolconnlimit").parse::<u32>().ok(),
        "expiry time" => Some(role.text("expiry")).filter(|time| !["", "infinity"].contains(time)),
        "defaults variables" => role.text("rolconfig"),
        "groups" => groups_of(role),
    };
    if let Some(password) = role.0.get("password") {
        described.insert("password", password);
    }
    described
}
