//! Schemas. Here the functions too name the server as the states do.

use brine_data::{Map, Result, Value};

use super::server::{StateLogin, Work};
use super::sql::{self, clause, identifier, literal};
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

const LISTING: &str = "SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner, nspacl AS acl FROM pg_namespace";

/// Makes sure that a schema exists.
#[state]
fn present(
    job: &Reader,
    dbname: String,
    name: String,
    /// The owner of a new schema.
    owner: Given<String>,
    #[arg(flatten)] login: StateLogin,
) -> Result<Plan> {
    login.server(job)?.in_database(&dbname).plan(
        job,
        &format!("Schema {name}"),
        |server| server.row(&finding(&name)),
        |found| Ok(found.is_none().then(|| Work::new("created", creation(&name, &owner.0), &name, "Present"))),
    )
}

/// Removes a schema, which must be empty.
#[state]
fn absent(job: &Reader, dbname: String, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.in_database(&dbname).plan_removal(job, "Schema", &name, &finding(&name), dropping(&name))
}

/// The schemas of a database, with their owners and privileges.
#[function]
fn schema_list(job: &Reader, dbname: String, #[arg(flatten)] login: StateLogin) -> Result<Map> {
    Ok(sql::keyed(login.server(job)?.in_database(&dbname).rows(LISTING)?, "name"))
}

/// One schema's owner and privileges, or nothing.
#[function]
fn schema_get(job: &Reader, dbname: String, name: String, #[arg(flatten)] login: StateLogin) -> Result<Option<Value>> {
    Ok(sql::keyed(login.server(job)?.in_database(&dbname).rows(&finding(&name))?, "name").remove(name.as_str()))
}

/// Whether a schema exists. It is `False` too while there is no database to ask.
#[function]
fn schema_exists(job: &Reader, dbname: String, name: String, #[arg(flatten)] login: StateLogin) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| server.in_database(&dbname).row(&finding(&name)))))
}

/// Creates a schema.
#[function]
fn schema_create(
    job: &Writer,
    dbname: String,
    name: String,
    owner: Given<String>,
    #[arg(flatten)] login: StateLogin,
) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.in_database(&dbname).execute(job, &creation(&name, &owner.0))))
}

/// Removes a schema, which must be empty.
#[function]
fn schema_remove(job: &Writer, dbname: String, name: String, #[arg(flatten)] login: StateLogin) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.in_database(&dbname).execute(job, &dropping(&name))))
}

fn finding(name: &str) -> String {
    format!("{LISTING} WHERE nspname = {}", literal(name))
}

fn creation(name: &str, owner: &Option<String>) -> Vec<String> {
    vec![format!("CREATE SCHEMA {}{}", identifier(name), clause("AUTHORIZATION", owner, identifier))]
}

fn dropping(name: &str) -> Vec<String> {
    vec![format!("DROP SCHEMA {}", identifier(name))]
}
