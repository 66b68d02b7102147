//! The tables, and bringing those of an earlier release up to date.

use brine_data::{Result, error};

use super::connection::Connection;
use super::locks;

/// Each leads from one version to the next. One that has been released is never edited.
pub(super) const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

pub(super) fn migrate(connection: &Connection) -> Result<()> {
    check_server(connection)?;
    apply(connection, MIGRATIONS)
}

pub(super) fn is_current(connection: &Connection) -> Result<bool> {
    Ok(version(connection, MIGRATIONS)? == MIGRATIONS.len())
}

/// Gives its version.
pub(super) fn check_server(connection: &Connection) -> Result<String> {
    /// The first that can end the session of a master that has frozen.
    const OLDEST: i32 = 14;
    let number: i32 = connection.value("SELECT current_setting('server_version_num')::integer", &[])?;
    let (major, minor) = (number / 10_000, number % 10_000);
    if major < OLDEST {
        return Err(error!("the database is PostgreSQL {major}").with_hint(format!("brine needs {OLDEST} or later")));
    }
    Ok(format!("{major}.{minor}"))
}

/// All that are missing, or none.
pub(super) fn apply(connection: &Connection, migrations: &[&str]) -> Result<()> {
    if version(connection, migrations)? == migrations.len() {
        return Ok(());
    }
    connection.patiently().transaction(|| {
        connection.run("SELECT pg_advisory_xact_lock($1, 0)", &[&locks::SCHEMA])?;
        // Even with IF NOT EXISTS, making a schema takes a right that the owner of one may lack.
        if connection.row("SELECT FROM pg_namespace WHERE nspname = 'brine'", &[])?.is_none() {
            connection.script("CREATE SCHEMA brine")?;
        }
        connection.script(
            "CREATE TABLE IF NOT EXISTS migrations (version integer PRIMARY KEY, applied timestamptz DEFAULT now())",
        )?;
        for (number, migration) in (1_i32..).zip(migrations).skip(version(connection, migrations)?) {
            connection.script(migration)?;
            connection.run("INSERT INTO migrations VALUES ($1)", &[&number])?;
        }
        Ok(())
    })
}

fn version(connection: &Connection, known: &[&str]) -> Result<usize> {
    const EXISTS: &str = "SELECT FROM pg_tables WHERE schemaname = 'brine' AND tablename = 'migrations'";
    if connection.row(EXISTS, &[])?.is_none() {
        return Ok(0);
    }
    let version = connection.value::<i32>("SELECT coalesce(max(version), 0) FROM migrations", &[])?;
    match usize::try_from(version) {
        Ok(version) if version <= known.len() => Ok(version),
        _ => Err(error!("the database was set up by a newer version of brine").with_hint("upgrade this master")),
    }
}
