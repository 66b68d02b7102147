//! `postgres` and the `postgres_*` states.

mod cluster;
mod database;
mod extension;
mod initdb;
mod language;
mod password;
mod privileges;
mod role;
mod schema;
mod server;
mod sql;
mod tablespace;

use brine_data::{Map, Result};

use super::order::in_order;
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
            in_order!(
                role::USER_CREATE,
                ".. password createdb createroles inherit login connlimit encrypted superuser replication \
                 rolepassword valid_until groups runas"
            ),
            in_order!(
                role::USER_UPDATE,
                ".. password createdb createroles encrypted superuser inherit login connlimit replication \
                 rolepassword valid_until groups runas"
            ),
            role::USER_REMOVE,
            in_order!(
                role::GROUP_CREATE,
                ".. password createdb createroles encrypted login inherit superuser replication rolepassword \
                 groups runas"
            ),
            in_order!(
                role::GROUP_UPDATE,
                ".. password createdb createroles encrypted inherit login superuser replication rolepassword \
                 groups runas"
            ),
            role::GROUP_REMOVE,
            database::DB_LIST,
            database::DB_EXISTS,
            in_order!(database::DB_CREATE, ".. password tablespace encoding lc_collate lc_ctype owner template runas"),
            in_order!(database::DB_ALTER, ".. password tablespace owner owner_recurse runas"),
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
            in_order!(tablespace::TABLESPACE_ALTER, ".. password new_name new_owner set_option reset_option runas"),
            tablespace::TABLESPACE_REMOVE,
            in_order!(privileges::PRIVILEGES_LIST, ".. prepend maintenance_db user host port password runas"),
            in_order!(privileges::HAS_PRIVILEGES, ".. prepend maintenance_db user host port password runas"),
            in_order!(privileges::PRIVILEGES_GRANT, ".. prepend maintenance_db user host port password runas"),
            in_order!(privileges::PRIVILEGES_REVOKE, ".. prepend maintenance_db user host port password runas"),
            extension::GET_AVAILABLE_EXTENSION,
            extension::GET_INSTALLED_EXTENSION,
            in_order!(database::OWNER_TO, ".. port password runas"),
            in_order!(language::LANGUAGE_LIST, "maintenance_db user host port password runas"),
            in_order!(language::LANGUAGE_EXISTS, "name maintenance_db user host port password runas"),
            in_order!(language::LANGUAGE_CREATE, "name maintenance_db user host port password runas"),
            in_order!(language::LANGUAGE_REMOVE, "name maintenance_db user host port password runas"),
            cluster::CLUSTER_LIST,
            cluster::CLUSTER_EXISTS,
            cluster::CLUSTER_CREATE,
            cluster::CLUSTER_REMOVE,
            initdb::DATADIR_EXISTS,
            in_order!(initdb::DATADIR_INIT, "name auth user password encoding locale waldir checksums runas"),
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
    states("postgres_language", &[language::PRESENT, language::ABSENT]),
    states("postgres_cluster", &[cluster::PRESENT, cluster::ABSENT]),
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
