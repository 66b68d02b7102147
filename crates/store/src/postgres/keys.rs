//! Keys and enrolment tokens, and the masters' own key.

use brine_data::Result;
use brine_wire::MinionId;

use super::Postgres;
use super::connection::Connection;
use super::link::KEYS_CHANGED;
use crate::keys::{ACCEPTED, Drawers, KeyStore, OpenDrawers};

/// Versions follow the clock, and so do not repeat after a database has been restored.
const SET: &str = "
    WITH next AS (
        UPDATE versions SET version = greatest(version + 1, extract(epoch FROM clock_timestamp()) * 1000000)
        WHERE subject = 'keys' AND $3::bytea IS DISTINCT FROM (SELECT value FROM keys WHERE drawer = $1 AND name = $2)
        RETURNING version, pg_notify('brine', $4)
    )
    INSERT INTO keys SELECT $1, $2, $3, version FROM next
    ON CONFLICT (drawer, name) DO UPDATE SET value = excluded.value, version = excluded.version";

pub struct SharedKeys(pub Postgres);

pub(super) struct Within<'a>(pub &'a Connection);

impl<'a> Within<'a> {
    /// Until the transaction ends.
    pub fn locked(connection: &'a Connection) -> Result<Within<'a>> {
        connection.run("SELECT FROM versions WHERE subject = 'keys' FOR UPDATE", &[]).map(|_| Within(connection))
    }

    /// Adds keys that are not there yet, each with its drawer and its name.
    pub fn fill(&self, keys: &[(&str, String, Vec<u8>)]) -> Result<()> {
        let (drawers, names, values): (Vec<_>, Vec<_>, Vec<_>) =
            keys.iter().map(|(drawer, name, value)| (*drawer, name, value)).collect();
        let statement = "
            WITH next AS (
                UPDATE versions SET version = greatest(version + 1, extract(epoch FROM clock_timestamp()) * 1000000)
                WHERE subject = 'keys' RETURNING version
            )
            INSERT INTO keys SELECT given.*, version FROM unnest($1::text[], $2::text[], $3::bytea[]) AS given, next";
        self.0.run(statement, &[&drawers, &names, &values]).map(drop)
    }
}

impl Drawers for Within<'_> {
    fn list(&self, drawer: &str) -> Result<Vec<String>> {
        self.0.column("SELECT name FROM keys WHERE drawer = $1 AND value IS NOT NULL ORDER BY name", &[&drawer])
    }

    fn get(&self, drawer: &str, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.column("SELECT value FROM keys WHERE drawer = $1 AND name = $2", &[&drawer, &name])?.pop().flatten())
    }

    fn describe(&self, drawer: &str, name: &str) -> String {
        describe(drawer, name)
    }
}

impl OpenDrawers for Within<'_> {
    fn put(&self, drawer: &str, name: &str, value: &[u8]) -> Result<()> {
        self.0.run(SET, &[&drawer, &name, &value, &KEYS_CHANGED]).map(drop)
    }

    /// An accepted key leaves an empty row, from which masters learn that it has gone.
    fn remove(&self, drawer: &str, name: &str) -> Result<()> {
        match drawer == ACCEPTED {
            true => self.0.run(SET, &[&drawer, &name, &None::<&[u8]>, &KEYS_CHANGED]).map(drop),
            false => self.0.run("DELETE FROM keys WHERE drawer = $1 AND name = $2", &[&drawer, &name]).map(drop),
        }
    }
}

impl Drawers for SharedKeys {
    fn list(&self, drawer: &str) -> Result<Vec<String>> {
        self.0.with(|connection| Within(connection).list(drawer))
    }

    fn get(&self, drawer: &str, name: &str) -> Result<Option<Vec<u8>>> {
        self.0.with(|connection| Within(connection).get(drawer, name))
    }

    fn describe(&self, drawer: &str, name: &str) -> String {
        describe(drawer, name)
    }
}

impl KeyStore for SharedKeys {
    fn edit(&self, work: &mut dyn FnMut(&dyn OpenDrawers) -> Result<()>) -> Result<()> {
        self.0.with(|connection| connection.transaction(|| work(&Within::locked(connection)?)))
    }
}

impl Postgres {
    /// The minions whose accepted keys have changed after a version, with whether each has one now, and the
    /// version to ask with next.
    pub fn accepted_since(&self, version: i64) -> Result<(Vec<(MinionId, bool)>, i64)> {
        // The drawer is disguised, so that it is the index of versions that is used.
        let statement = "SELECT name, value IS NOT NULL, version FROM keys WHERE version > $1 AND drawer || '' = $2";
        let rows = self.with(|connection| connection.rows(statement, &[&version, &ACCEPTED]))?;
        let changes = rows.iter().filter_map(|row| Some((row.get::<_, &str>(0).parse().ok()?, row.get(1))));
        Ok((changes.collect(), rows.iter().map(|row| row.get(2)).max().unwrap_or(version)))
    }
}

fn describe(drawer: &str, name: &str) -> String {
    format!("{drawer}/{name} in the database")
}
