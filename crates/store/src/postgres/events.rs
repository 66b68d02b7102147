//! The event log. A row holds events that were stored together.

use std::sync::atomic::{AtomicU64, Ordering};

use brine_data::Result;
use bytes::Bytes;

use super::connection::Connection;
use super::{Postgres, locks, signed};
use crate::Retention;
use crate::events::packing::{read_entry, write_entry};
use crate::events::{Entry, EventLog};

/// About the most that a row holds, and that one read gives.
const PORTION: usize = 1 << 20;
pub(super) const REACTOR: &str = "reactor";

pub struct SharedEvents {
    database: Postgres,
    opened_after: u64,
    /// As of the last pruning, or the last read that missed something.
    floor: AtomicU64,
}

/// In a transaction that holds the turn.
pub(super) fn write(connection: &Connection, mut entries: &[Entry]) -> Result<()> {
    while let Some(first) = entries.first().map(|entry| signed(entry.number)) {
        let (mut bytes, mut last) = (Vec::new(), first);
        while bytes.len() < PORTION
            && let Some(entry) = entries.split_off_first()
        {
            write_entry(&mut bytes, entry)?;
            last = signed(entry.number);
        }
        connection.run(
            "WITH moved AS (UPDATE head SET event = greatest(event, $1), reach = reach + length($3::bytea) RETURNING reach)
             INSERT INTO events (last, first, size, reach, entries) SELECT $1, $2, length($3), reach, $3 FROM moved",
            &[&last, &first, &bytes],
        )?;
    }
    Ok(())
}

pub(super) fn set_bookmark(connection: &Connection, number: Option<u64>) -> Result<()> {
    let set = "INSERT INTO claims VALUES ($1, $2) ON CONFLICT (duty) DO UPDATE SET mark = excluded.mark";
    match number {
        Some(number) => connection.run(set, &[&REACTOR, &signed(number)]).map(drop),
        None => connection.run("DELETE FROM claims WHERE duty = $1", &[&REACTOR]).map(drop),
    }
}

impl SharedEvents {
    pub fn open(database: &Postgres) -> Result<SharedEvents> {
        let log = SharedEvents { database: database.clone(), opened_after: database.last_event()?, floor: 0.into() };
        database.with(|connection| log.find_floor(connection)).map(|()| log)
    }

    fn find_floor(&self, connection: &Connection) -> Result<()> {
        let statement = "SELECT coalesce((SELECT first - 1 FROM events ORDER BY last LIMIT 1), event) FROM head";
        self.floor.store(connection.value::<i64>(statement, &[])?.unsigned_abs(), Ordering::Relaxed);
        Ok(())
    }
}

impl Postgres {
    /// The last number that any master has given out.
    pub fn last_event(&self) -> Result<u64> {
        self.with(|connection| connection.value("SELECT event FROM head", &[])).map(i64::unsigned_abs)
    }
}

impl EventLog for SharedEvents {
    fn opened_after(&self) -> u64 {
        self.opened_after
    }

    fn floor(&self) -> u64 {
        self.floor.load(Ordering::Relaxed)
    }

    /// For events that have numbers already. A running master's get theirs in its turns.
    fn append(&self, entries: &[Entry], retention: Retention) -> Result<()> {
        self.database.with(|connection| {
            connection.transaction(|| {
                connection.run("SELECT pg_advisory_xact_lock($1, 0)", &[&locks::TURN])?;
                write(connection, entries)
            })
        })?;
        self.prune(retention)
    }

    fn read(&self, after: u64) -> Result<Vec<Entry>> {
        self.database.with(|connection| {
            let rows: Vec<Vec<u8>> = connection.column(
                "SELECT entries FROM (
                     SELECT last, entries, sum(size) OVER (ORDER BY last) - size AS before
                     FROM events WHERE last > $1 ORDER BY last LIMIT 512
                 ) AS next WHERE before < $2::bigint ORDER BY last",
                &[&signed(after), &(PORTION as i64)],
            )?;
            let unpack = |mut bytes: Bytes| std::iter::from_fn(move || read_entry(&mut bytes));
            let entries: Vec<Entry> =
                rows.into_iter().map(Bytes::from).flat_map(unpack).filter(|entry| entry.number > after).collect();
            if entries.first().is_none_or(|first| first.number > after + 1) {
                self.find_floor(connection)?;
            }
            Ok(entries)
        })
    }

    fn prune(&self, retention: Retention) -> Result<()> {
        let seconds = retention.age.map_or(f64::MAX, |age| age.as_secs_f64());
        self.database.with(|connection| {
            // Rows that another master is dropping are left to it.
            connection.patiently().run(
                "DELETE FROM events WHERE last = ANY(ARRAY(
                     SELECT last FROM events WHERE last < (
                         SELECT coalesce((
                             SELECT last FROM events
                             WHERE head.reach - reach < $1 AND extract(epoch FROM now() - stored) < $2::float8
                             ORDER BY last LIMIT 1
                         ), event + 1) FROM head
                     ) FOR UPDATE SKIP LOCKED
                 ))",
                &[&signed(retention.bytes), &seconds],
            )?;
            self.find_floor(connection)
        })
    }

    /// A number is given out in the transaction that stores its event, so none is ever left out.
    fn close(&self, _: u64) -> Result<()> {
        Ok(())
    }

    fn bookmark(&self) -> Option<u64> {
        self.database.reactor_mark().ok().flatten()
    }

    fn set_bookmark(&self, number: Option<u64>) -> Result<()> {
        self.database.with(|connection| set_bookmark(connection, number))
    }
}
