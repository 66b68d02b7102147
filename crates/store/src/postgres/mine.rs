//! The mine, a row for each name of each minion.

use std::sync::Arc;

use brine_data::{Result, msgpack};
use brine_wire::MinionId;
use tokio_postgres::Row;

use super::connection::Connection;
use super::{Postgres, locks, minions};
use crate::mine::{Holdings, Mine, MineEntry};

impl Mine for Postgres {
    fn named(&self, name: &str) -> Result<Vec<(MinionId, Arc<MineEntry>)>> {
        let statement =
            "SELECT minion, value, readers, configured FROM mine WHERE name_digest = sha256($1) ORDER BY minion";
        let rows = self.with(|connection| connection.rows(statement, &[&name.as_bytes()]))?;
        rows.iter().map(|row| Ok((row.get::<_, &str>(0).parse()?, entry(row)?))).collect()
    }

    fn of(&self, minion: &MinionId) -> Result<Holdings> {
        self.with(|connection| holdings(connection, minion))
    }

    fn holders(&self) -> Result<Vec<MinionId>> {
        minions(self.with(|connection| connection.column("SELECT DISTINCT minion FROM mine ORDER BY minion", &[]))?)
    }

    fn edit(&self, minion: &MinionId, edit: &dyn Fn(&mut Holdings) -> Result<()>) -> Result<()> {
        self.with(|connection| {
            connection.transaction(|| {
                connection.run("SELECT pg_advisory_xact_lock($1, hashtext($2))", &[&locks::MINE, &minion.as_str()])?;
                let before = holdings(connection, minion)?;
                let mut after = before.clone();
                edit(&mut after)?;
                for gone in before.keys().filter(|name| !after.contains_key(*name)) {
                    let statement = "DELETE FROM mine WHERE minion = $1 AND name_digest = sha256($2)";
                    connection.run(statement, &[&minion.as_str(), &gone.as_bytes()])?;
                }
                after.retain(|name, entry| before.get(name) != Some(entry));
                put(connection, minion, &after)
            })
        })
    }
}

pub(super) fn put(connection: &Connection, minion: &MinionId, entries: &Holdings) -> Result<()> {
    for (name, entry) in entries {
        connection.run(
            "INSERT INTO mine VALUES ($1, sha256($2), $2, $3, $4, $5) ON CONFLICT (minion, name_digest)
             DO UPDATE SET value = excluded.value, readers = excluded.readers, configured = excluded.configured",
            &[&minion.as_str(), &name.as_bytes(), &entry.value, &msgpack::encode(&entry.readers)?, &entry.configured],
        )?;
    }
    Ok(())
}

fn holdings(connection: &Connection, minion: &MinionId) -> Result<Holdings> {
    let statement = "SELECT name, value, readers, configured FROM mine WHERE minion = $1";
    let rows = connection.rows(statement, &[&minion.as_str()])?;
    rows.iter().map(|row| Ok((String::from_utf8_lossy(row.get(0)).into_owned(), entry(row)?))).collect()
}

fn entry(row: &Row) -> Result<Arc<MineEntry>> {
    Ok(Arc::new(MineEntry { value: row.get(1), readers: msgpack::decode(row.get(2))?, configured: row.get(3) }))
}
