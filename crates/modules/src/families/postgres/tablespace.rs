//! Tablespaces.

use std::path::Path;

use brine_data::{Map, Result, bail};

use super::server::{Login, StateLogin, Work};
use super::sql::{self, Row, clause, identifier, literal};
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

const LISTING: &str = r#"
    SELECT spcname AS "Name", pg_get_userbyid(spcowner) AS "Owner", spcacl AS "ACL", spcoptions AS "Opts",
      pg_tablespace_location(oid) AS "Location"
    FROM pg_tablespace"#;

/// Makes sure that a tablespace exists.
#[state]
fn present(
    job: &Reader,
    name: String,
    /// An empty directory that the server's user owns. It cannot change later.
    directory: String,
    /// Such as `seq_page_cost`.
    options: Option<Map>,
    owner: Given<String>,
    #[arg(flatten)] login: StateLogin,
) -> Result<Plan> {
    let mut options = options.unwrap_or_default();
    let decide = |found: Option<Row>| {
        let Some(found) = found else {
            return Ok(Some(Work::new("created", creation(&name, &directory, &options, &owner.0), &name, "Present")));
        };
        if Path::new(found.text("Location")) != Path::new(&directory) {
            bail!("the tablespace is in {}, and cannot be moved to {directory}", found.text("Location"));
        }
        let stored: Vec<&str> = found.text("Opts").trim_matches(['{', '}']).split(',').collect();
        options.retain(|key, value| !stored.contains(&format!("{key}={value}").as_str()));
        let owner = owner.0.filter(|owner| owner != found.text("Owner"));
        let statements = alterations(&name, &[clause("OWNER TO", &owner, identifier), settings("SET", &options)]);
        let mut changes = Map::from_iter(owner.map(|owner| ("owner", owner)));
        if !options.is_empty() {
            changes.insert("options", options);
        }
        Ok((!changes.is_empty()).then(|| Work::new("altered", statements, &name, changes)))
    };
    login.server(job)?.plan(job, &format!("Tablespace {name}"), |server| server.row(&finding(&name)), decide)
}

/// Removes a tablespace, which must be empty.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.plan_removal(job, "Tablespace", &name, &finding(&name), dropping(&name))
}

/// All tablespaces with their properties.
#[function]
fn tablespace_list(job: &Reader, #[arg(flatten)] login: Login) -> Result<Map> {
    Ok(sql::keyed(login.server(job)?.rows(LISTING)?, "Name"))
}

/// Whether a tablespace exists. It is `False` too while there is no server to ask.
#[function]
fn tablespace_exists(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| server.row(&finding(&name)))))
}

/// Creates a tablespace.
#[function]
fn tablespace_create(
    job: &Writer,
    name: String,
    location: String,
    options: Option<Map>,
    owner: Given<String>,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let statements = creation(&name, &location, &options.unwrap_or_default(), &owner.0);
    Ok(succeeded(job, login.server(job)?.execute(job, &statements)))
}

/// Changes a tablespace's name, owner or options.
#[function]
fn tablespace_alter(
    job: &Writer,
    name: String,
    #[arg(flatten)] login: Login,
    new_name: Given<String>,
    new_owner: Given<String>,
    set_option: Option<Map>,
    reset_option: Given<String>,
) -> Result<bool> {
    let clauses = [
        clause("OWNER TO", &new_owner.0, identifier),
        settings("SET", &set_option.unwrap_or_default()),
        clause("RESET", &reset_option.0, |option| format!("({})", identifier(option))),
        clause("RENAME TO", &new_name.0, identifier),
    ];
    Ok(succeeded(job, login.server(job)?.execute(job, &alterations(&name, &clauses))))
}

/// Removes a tablespace, which must be empty.
#[function]
fn tablespace_remove(job: &Writer, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.execute(job, &dropping(&name))))
}

fn finding(name: &str) -> String {
    format!("{LISTING} WHERE spcname = {}", literal(name))
}

fn creation(name: &str, location: &str, options: &Map, owner: &Option<String>) -> Vec<String> {
    let (owner, options) = (clause("OWNER", owner, identifier), settings("WITH", options));
    vec![format!("CREATE TABLESPACE {}{owner} LOCATION {}{options}", identifier(name), literal(location))]
}

fn alterations(name: &str, clauses: &[String]) -> Vec<String> {
    let clauses = clauses.iter().filter(|clause| !clause.is_empty());
    clauses.map(|clause| format!("ALTER TABLESPACE {}{clause}", identifier(name))).collect()
}

fn settings(keyword: &str, options: &Map) -> String {
    let pairs = options
        .iter()
        .map(|(key, value)| format!("{} = {}", identifier(&key.to_string()), literal(&value.to_string())));
    if options.is_empty() { String::new() } else { format!(" {keyword} ({})", pairs.collect::<Vec<_>>().join(", ")) }
}

fn dropping(name: &str) -> Vec<String> {
    vec![format!("DROP TABLESPACE {}", identifier(name))]
}
