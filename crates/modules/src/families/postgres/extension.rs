//! Extensions, of the database that `maintenance_db` names.

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value};

use super::server::{Login, StateLogin, Work};
use super::sql::{Row, clause, identifier, literal};
use crate::families::user::{Given, succeeded};
use crate::{Plan, Reader, Writer, function, state};

const INSTALLED: &str =
    "SELECT e.*, nspname AS schema_name FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace";

#[derive(Arguments)]
struct Wanted {
    name: String,
    _if_not_exists: NoEffect,
    /// Where its objects go. An installed extension is moved if it allows that.
    schema: Given<String>,
    /// An older installed version is updated to this one.
    ext_version: Given<String>,
    /// Adopts the loose objects of this old version. Servers since version 13 refuse it.
    from_version: Given<String>,
}

#[derive(Arguments)]
struct Unwanted {
    name: String,
    _if_exists: NoEffect,
    /// Fails if anything depends on the extension.
    #[arg(default)]
    restrict: bool,
    /// Removes what depends on the extension too.
    #[arg(default = true)]
    cascade: bool,
}

/// Installs an extension in a database.
#[state]
fn present(job: &Reader, #[arg(flatten)] wanted: Wanted, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    let decide = |found: Option<Row>| {
        let statements = wanted.statements(found.as_ref());
        let (verb, change) = if found.is_some() { ("upgraded", "Upgraded") } else { ("installed", "Installed") };
        Ok((!statements.is_empty()).then(|| Work::new(verb, statements, &wanted.name, change)))
    };
    let subject = format!("Extension {}", wanted.name);
    login.server(job)?.plan(job, &subject, |server| server.row(&finding(&wanted.name)), decide)
}

/// Removes an extension from a database.
#[state]
fn absent(job: &Reader, #[arg(flatten)] unwanted: Unwanted, #[arg(flatten)] login: StateLogin) -> Result<Plan> {
    login.server(job)?.plan_removal(job, "Extension", &unwanted.name, &finding(&unwanted.name), unwanted.statements())
}

/// The extensions that the server could install.
#[function]
fn available_extensions(job: &Reader, #[arg(flatten)] login: Login) -> Result<Map> {
    Ok(by_name(login.server(job)?.rows("SELECT * FROM pg_available_extensions")?, "name"))
}

/// The extensions of a database.
#[function]
fn installed_extensions(job: &Reader, #[arg(flatten)] login: Login) -> Result<Map> {
    Ok(by_name(login.server(job)?.rows(INSTALLED)?, "extname"))
}

/// The details of an extension that the server could install, or nothing.
#[function]
fn get_available_extension(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<Option<Value>> {
    Ok(available_extensions(job, login)?.remove(&name))
}

/// The details of an extension of a database, or nothing.
#[function]
fn get_installed_extension(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<Option<Value>> {
    Ok(installed_extensions(job, login)?.remove(&name))
}

/// Whether the server could install an extension.
#[function]
fn is_available_extension(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    let query = format!("SELECT 1 FROM pg_available_extensions WHERE lower(name) = lower({})", literal(&name));
    Ok(super::is_found(job, login.server(job).and_then(|server| server.row(&query))))
}

/// Whether a database has an extension.
#[function]
fn is_installed_extension(job: &Reader, name: String, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(super::is_found(job, login.server(job).and_then(|server| server.row(&finding(&name)))))
}

/// Installs, moves or updates an extension.
#[function]
fn create_extension(job: &Writer, #[arg(flatten)] wanted: Wanted, #[arg(flatten)] login: Login) -> Result<bool> {
    let server = login.server(job)?;
    let statements = wanted.statements(server.row(&finding(&wanted.name))?.as_ref());
    Ok(succeeded(job, server.execute(job, &statements)))
}

/// Removes an extension, if it is installed.
#[function]
fn drop_extension(job: &Writer, #[arg(flatten)] unwanted: Unwanted, #[arg(flatten)] login: Login) -> Result<bool> {
    Ok(succeeded(job, login.server(job)?.execute(job, &unwanted.statements())))
}

impl Wanted {
    fn statements(&self, installed: Option<&Row>) -> Vec<String> {
        let name = identifier(&self.name);
        let Some(installed) = installed else {
            let clauses = [
                clause("SCHEMA", &self.schema.0, identifier),
                clause("VERSION", &self.ext_version.0, literal),
                clause("FROM", &self.from_version.0, literal),
            ];
            return vec![format!("CREATE EXTENSION IF NOT EXISTS {name}{}", clauses.concat())];
        };
        let may_move = installed.flag("extrelocatable");
        let schema = self.schema.0.clone().filter(|schema| may_move && schema != installed.text("schema_name"));
        let version =
            self.ext_version.0.clone().filter(|wanted| numbers(installed.text("extversion")) < numbers(wanted));
        let clauses = [clause("SET SCHEMA", &schema, identifier), clause("UPDATE TO", &version, literal)];
        clauses
            .iter()
            .filter(|clause| !clause.is_empty())
            .map(|clause| format!("ALTER EXTENSION {name}{clause}"))
            .collect()
    }
}

impl Unwanted {
    fn statements(&self) -> Vec<String> {
        let manner = if self.cascade && !self.restrict { "CASCADE" } else { "RESTRICT" };
        vec![format!("DROP EXTENSION IF EXISTS {} {manner}", identifier(&self.name))]
    }
}

fn finding(name: &str) -> String {
    format!("{INSTALLED} WHERE extname = {}", literal(name))
}

fn by_name(rows: Vec<Row>, column: &str) -> Map {
    rows.into_iter().map(|row| (row.text(column).to_owned(), row.0)).collect()
}

fn numbers(version: &str) -> Vec<u64> {
    version.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}
