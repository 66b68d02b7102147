//! `postgres` and the `postgres_*` states.

mod database;
mod extension;
mod initdb;
mod password;
mod privileges;
mod role;
mod schema;
mod server;
mod sql;
mod tablespace;

use brine_data::{Map, Result};

use crate::{Module, Reader, StateFunction, Writer, function};
use server::Login;
use sql::Row;

pub(crate) const MODULES: &[Module] = &[
    Module {
        name: "postgres",
        functions: &[
            VERSION,
            PSQL_QUERY,
            role::USER_LIST,
            role::ROLE_GET,
            role::USER_EXISTS,
            role::USER_CREATE,
            role::USER_UPDATE,
            role::USER_REMOVE,
            role::GROUP_CREATE,
            role::GROUP_UPDATE,
            role::GROUP_REMOVE,
            database::DB_LIST,
            database::DB_EXISTS,
            database::DB_CREATE,
            database::DB_ALTER,
            database::DB_REMOVE,
            schema::SCHEMA_LIST,
            schema::SCHEMA_GET,
            schema::SCHEMA_EXISTS,
            schema::SCHEMA_CREATE,
            schema::SCHEMA_REMOVE,
            extension::AVAILABLE_EXTENSIONS,
            extension::INSTALLED_EXTENSIONS,
            extension::IS_AVAILABLE_EXTENSION,
            extension::IS_INSTALLED_EXTENSION,
            extension::CREATE_EXTENSION,
            extension::DROP_EXTENSION,
            tablespace::TABLESPACE_LIST,
            tablespace::TABLESPACE_EXISTS,
            tablespace::TABLESPACE_CREATE,
            tablespace::TABLESPACE_ALTER,
            tablespace::TABLESPACE_REMOVE,
            privileges::PRIVILEGES_LIST,
            privileges::HAS_PRIVILEGES,
            privileges::PRIVILEGES_GRANT,
            privileges::PRIVILEGES_REVOKE,
            initdb::DATADIR_EXISTS,
            initdb::DATADIR_INIT,
        ],
        states: &[],
    },
    states("postgres_user", &[role::USER_PRESENT, role::ABSENT]),
    states("postgres_group", &[role::GROUP_PRESENT, role::ABSENT]),
    states("postgres_database", &[database::PRESENT, database::ABSENT]),
    states("postgres_schema", &[schema::PRESENT, schema::ABSENT]),
    states("postgres_extension", &[extension::PRESENT, extension::ABSENT]),
    states("postgres_tablespace", &[tablespace::PRESENT, tablespace::ABSENT]),
    states("postgres_privileges", &[privileges::PRESENT, privileges::ABSENT]),
    states("postgres_initdb", &[initdb::PRESENT]),
];

const fn states(name: &'static str, states: &'static [StateFunction]) -> Module {
    Module { name, functions: &[], states }
}

/// The server's version.
#[function]
fn version(job: &Reader, #[arg(flatten)] login: Login) -> Result<Option<String>> {
    let row = login.server(job)?.row("SELECT current_setting('server_version') AS version")?;
    Ok(row.map(|row| row.text("version").to_owned()))
}

/// The rows of a query, each a mapping from column to text.
#[function]
fn psql_query(
    job: &Writer,
    query: String,
    #[arg(flatten)] login: Login,
    /// Runs it in a transaction that may write, also where sessions only read by default.
    #[arg(default)]
    write: bool,
) -> Result<Vec<Map>> {
    let server = login.server(job)?;
    let rows = if write { server.rows_of_change(job, &query)? } else { server.rows(&query)? };
    Ok(rows.into_iter().map(|row| row.0).collect())
}

/// For the functions that templates use to ask whether something exists yet. A failure becomes a warning.
fn is_found(job: &Reader, search: Result<Option<Row>>) -> bool {
    search.map_err(|error| job.warn(error)).is_ok_and(|row| row.is_some())
}
