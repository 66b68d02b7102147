//! The masters that are running, and the minions that are connected to them.

use std::collections::BTreeMap;

use brine_data::Result;
use brine_wire::{Jid, MinionId};

use super::connection::Connection;
use super::{Postgres, jids, locks};

pub struct Member {
    pub name: String,
    pub version: String,
    pub is_this_one: bool,
    pub minions: u64,
    /// `None` until it has looked at them.
    pub trees: Option<Trees>,
}

/// Digests of all files, in hex.
#[derive(Clone, PartialEq, Eq)]
pub struct Trees {
    pub states: String,
    pub pillar: String,
}

pub struct Presence {
    pub address: String,
    pub version: String,
}

impl Postgres {
    /// In order of name.
    pub fn members(&self) -> Result<Vec<Member>> {
        self.with(|connection| all(connection, self.run()))
    }

    /// Whether any other master has a session.
    pub fn has_company(&self) -> Result<bool> {
        let statement = "SELECT FROM masters WHERE run <> $2 AND NOT pg_try_advisory_xact_lock_shared($1, run)";
        self.with(|connection| Ok(connection.row(statement, &[&locks::RUN, &self.run()])?.is_some()))
    }

    pub fn report_trees(&self, Trees { states, pillar }: &Trees) -> Result<()> {
        let statement = "UPDATE masters SET states = $2, pillar = $3
                         WHERE run = $1 AND (states, pillar) IS DISTINCT FROM ($2, $3)";
        self.with(|connection| connection.run(statement, &[&self.run(), states, pillar]).map(drop))
    }

    /// Says which runners this master is at work on.
    pub fn report_runners(&self, runners: &[Jid]) -> Result<()> {
        let runners: Vec<i64> = runners.iter().map(|jid| jid.micros()).collect();
        let statement = "UPDATE masters SET runners = $2 WHERE run = $1 AND runners <> $2";
        self.with(|connection| connection.run(statement, &[&self.run(), &runners]).map(drop))
    }

    pub fn runners_of_others(&self) -> Result<Vec<Jid>> {
        let statement = "SELECT unnest(runners) FROM masters WHERE run <> $1";
        self.with(|connection| connection.column(statement, &[&self.run()])).map(jids)
    }

    /// The minions that take jobs from any master.
    pub fn present(&self) -> Result<BTreeMap<MinionId, Presence>> {
        let statement = "SELECT minion, address, version FROM contacts WHERE run IS NOT NULL";
        let rows = self.with(|connection| connection.rows(statement, &[]))?;
        let present = |row: &tokio_postgres::Row| {
            let presence = Presence { address: row.get(1), version: String::from_utf8_lossy(row.get(2)).into_owned() };
            Ok((row.get::<_, &str>(0).parse()?, presence))
        };
        rows.iter().map(present).collect()
    }

    /// A number for a connection, above that of every one that any master has admitted before.
    pub fn next_session(&self) -> Result<u64> {
        self.with(|connection| connection.value("SELECT nextval('sessions')", &[])).map(i64::unsigned_abs)
    }
}

pub(super) fn all(connection: &Connection, own_run: i32) -> Result<Vec<Member>> {
    let statement = "SELECT name, version, run, coalesce(minions, 0), states, pillar FROM masters
                     LEFT JOIN (SELECT run, count(*) AS minions FROM contacts GROUP BY run) AS counts USING (run)
                     WHERE NOT pg_try_advisory_xact_lock_shared($1, run) ORDER BY name, run";
    let rows = connection.rows(statement, &[&locks::RUN])?;
    let member = |row: &tokio_postgres::Row| Member {
        name: row.get(0),
        version: row.get(1),
        is_this_one: own_run == row.get::<_, i32>(2),
        minions: row.get::<_, i64>(3).unsigned_abs(),
        trees: Option::zip(row.get(4), row.get(5)).map(|(states, pillar)| Trees { states, pillar }),
    };
    Ok(rows.iter().map(member).collect())
}
