//! Procedural languages. Since PostgreSQL 9.1 each comes as an extension of its name.

use brine_data::{Map, Result};

use super::server::{Login, StateLogin, Work};
use super::sql::{identifier, literal};
use crate::families::user::succeeded;
use crate::{Plan, Reader, Writer, function, state};

const LISTING: &str = "SELECT lanname AS name FROM pg_language";

/// Makes sure that the database `maintenance_db` has a language.
#[state]
fn present(job: &Reader, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.plan(
        job,
        &format!("Language {name}"),
        |server| server.row(&finding(&name)),
        |found| Ok(found.is_none().then(|| Work::new("installed", creation(&name), &name, "Present"))),
    )
}

/// Removes a language from the database `maintenance_db`.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.plan_removal(job, "Language", &name, &finding(&name), dropping(&name))
}

/// The languages of a database, each mapped to its own name.
#[function]
fn language_list(job: &Reader, #[arg(flatten)] login: Login) -> Result<Map> {
    Ok(login.server(job)?.rows(LISTING)?.iter().map(|row| (row.text("name"), row.text("name"))).collect())
}

/// Whether a database has a language.
#[function]
fn language_exists(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| server.row(&finding(&name)))))
}

/// Adds a language to a database. It is `False` if that has it already.
#[function]
fn language_create(job: &Writer, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    let server = login.server(job)?;
    Ok(server.row(&finding(&name))?.is_none() && succeeded(job, server.execute(job, &creation(&name))))
}

/// Removes a language from a database. It is `False` if that does not have it.
#[function]
fn language_remove(job: &Writer, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    let server = login.server(job)?;
    Ok(server.row(&finding(&name))?.is_some() && succeeded(job, server.execute(job, &dropping(&name))))
}

fn finding(name: &str) -> String {
    format!("{LISTING} WHERE lanname = {}", literal(name))
}

fn creation(name: &str) -> Vec<String> {
    vec![format!("CREATE EXTENSION {}", identifier(name))]
}

fn dropping(name: &str) -> Vec<String> {
    ["EXTENSION", "LANGUAGE"].map(|kind| format!("DROP {kind} IF EXISTS {}", identifier(name))).into()
}
