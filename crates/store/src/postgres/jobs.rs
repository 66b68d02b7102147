//! Jobs and their outcomes.

use std::collections::HashMap;
use std::ops::ControlFlow;

use brine_data::{Result, msgpack};
use brine_wire::{Jid, MinionId};
use bytes::Bytes;

use super::connection::Connection;
use super::{Postgres, grains, jids, minions};
use crate::large::{LARGE, NOTE};
use crate::mine::Mine;
use crate::{Record, Release, Retention, Staged, Store, StoredJob};

/// In a transaction. Of two outcomes for one target, the first stays.
pub(super) fn write(connection: &Connection, records: &[Record]) -> Result<()> {
    let (mut jobs, mut releases): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) = Default::default();
    let mut ended: (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = Default::default();
    let (mut closed, mut sizes) = (Vec::new(), HashMap::<i64, i64>::new());
    for record in records {
        match record {
            Record::Job(job) => jobs.extend([(job.jid.micros(), msgpack::encode(job)?)]),
            Record::Released { jid, release } => releases.extend([(jid.micros(), msgpack::encode(release)?)]),
            Record::Ended { jid, minion, outcome: Staged(outcome) } => {
                let note: Option<(i64, i64)> = outcome.strip_prefix(&[NOTE]).map(msgpack::decode).transpose()?;
                let inline = note.is_none().then_some(&outcome[..]);
                ended.extend([(jid.micros(), minion.as_str(), inline, note.map(|(id, _)| id))]);
                *sizes.entry(jid.micros()).or_default() += note.map_or(outcome.len() as i64, |(_, size)| size);
            }
            Record::Closed { jid } => closed.push(jid.micros()),
        }
    }
    if !jobs.0.is_empty() {
        connection.run(
            "INSERT INTO jobs (jid, job, size)
             SELECT jid, job, length(job) FROM unnest($1::bigint[], $2::bytea[]) AS new (jid, job)",
            &[&jobs.0, &jobs.1],
        )?;
    }
    if !releases.0.is_empty() {
        let statement = "INSERT INTO releases SELECT * FROM unnest($1::bigint[], $2::bytea[])";
        connection.run(statement, &[&releases.0, &releases.1])?;
    }
    if !ended.0.is_empty() {
        let (jids, sizes): (Vec<_>, Vec<_>) = sizes.into_iter().unzip();
        connection.run(
            "WITH kept AS (
                 UPDATE jobs SET size = size + added, touched = clock_timestamp()
                 FROM unnest($5::bigint[], $6::bigint[]) AS grown (jid, added) WHERE jobs.jid = grown.jid
                 RETURNING jobs.jid
             )
             INSERT INTO outcomes
             SELECT * FROM unnest($1::bigint[], $2::text[], $3::bytea[], $4::bigint[]) AS new (jid, minion, outcome, large)
             WHERE jid IN (SELECT jid FROM kept) ON CONFLICT DO NOTHING",
            &[&ended.0, &ended.1, &ended.2, &ended.3, &jids, &sizes],
        )?;
    }
    if !closed.is_empty() {
        connection.run(
            "WITH over AS (DELETE FROM started WHERE jid = ANY($1)),
                  told AS (DELETE FROM secrets WHERE jid = ANY($1) AND minion = '')
             UPDATE jobs SET open = false WHERE jid = ANY($1)",
            &[&closed],
        )?;
    }
    Ok(())
}

pub(super) fn stage(connection: &Connection, outcome: &Bytes) -> Result<Staged> {
    if outcome.len() <= LARGE {
        return Ok(Staged(outcome.clone()));
    }
    let statement = "INSERT INTO large_outcomes (outcome) VALUES ($1) RETURNING id";
    let id: i64 = connection.patiently().value(statement, &[&&outcome[..]])?;
    Ok(Staged([&[NOTE], &msgpack::encode(&(id, outcome.len()))?[..]].concat().into()))
}

pub(super) fn job(connection: &Connection, jid: Jid) -> Result<Option<StoredJob>> {
    let row = connection.row("SELECT job FROM jobs WHERE jid = $1", &[&jid.micros()])?;
    row.map(|row| msgpack::decode(row.get(0))).transpose()
}

pub(super) fn open(connection: &Connection) -> Result<Vec<Jid>> {
    connection.column("SELECT jid FROM jobs WHERE open ORDER BY jid", &[]).map(jids)
}

pub(super) fn releases(connection: &Connection, jid: Jid) -> Result<Vec<Release>> {
    let rows = connection.rows("SELECT release FROM releases WHERE jid = $1", &[&jid.micros()])?;
    rows.iter().map(|row| msgpack::decode(row.get(0))).collect()
}

pub(super) fn ended(connection: &Connection, jid: Jid) -> Result<Vec<MinionId>> {
    minions(connection.column("SELECT minion FROM outcomes WHERE jid = $1 ORDER BY minion", &[&jid.micros()])?)
}

impl Store for Postgres {
    fn stage(&self, outcome: Bytes) -> Staged {
        if outcome.len() <= LARGE {
            return Staged(outcome);
        }
        self.with(|connection| stage(connection, &outcome)).unwrap_or(Staged(outcome))
    }

    /// For jobs that are not to be delivered. Those that are go through a [`Link`](super::Link).
    fn append(&self, records: &[Record]) -> Result<()> {
        self.with(|connection| connection.transaction(|| write(connection, records)))
    }

    /// A commit has waited for the disk already.
    fn sync(&self) -> Result<()> {
        Ok(())
    }

    fn job(&self, jid: Jid) -> Result<Option<StoredJob>> {
        self.with(|connection| job(connection, jid))
    }

    fn each_job(&self, visit: &mut dyn FnMut(StoredJob) -> ControlFlow<()>) -> Result<()> {
        const PAGE: &str = "SELECT jid, job FROM jobs WHERE jid < $1 ORDER BY jid DESC LIMIT 64";
        let mut before = i64::MAX;
        loop {
            let page = self.with(|connection| connection.rows(PAGE, &[&before]))?;
            let Some(last) = page.last() else { return Ok(()) };
            before = last.get(0);
            for row in page {
                match msgpack::decode(row.get(1)).map(&mut *visit) {
                    Ok(ControlFlow::Break(())) => return Ok(()),
                    Ok(ControlFlow::Continue(())) => {}
                    Err(error) => tracing::warn!("skipping a job: {error}"),
                }
            }
        }
    }

    fn open_jobs(&self) -> Result<Vec<Jid>> {
        self.with(open)
    }

    fn releases(&self, jid: Jid) -> Result<Vec<Release>> {
        self.with(|connection| releases(connection, jid))
    }

    fn ended(&self, jid: Jid) -> Result<Vec<MinionId>> {
        self.with(|connection| ended(connection, jid))
    }

    fn packed_outcome(&self, jid: Jid, minion: &MinionId) -> Result<Option<Bytes>> {
        self.with(|connection| {
            let statement = "SELECT outcome, large FROM outcomes WHERE jid = $1 AND minion = $2";
            let Some(row) = connection.row(statement, &[&jid.micros(), &minion.as_str()])? else { return Ok(None) };
            let outcome: Option<Vec<u8>> = match row.get::<_, Option<i64>>(1) {
                Some(id) => {
                    connection.patiently().column("SELECT outcome FROM large_outcomes WHERE id = $1", &[&id])?.pop()
                }
                None => row.get(0),
            };
            Ok(outcome.map(Bytes::from))
        })
    }

    fn mine(&self) -> &dyn Mine {
        self
    }

    /// Unlike the embedded store, it keeps a job that is open whatever the size: other masters are at work on it.
    fn prune(&self, retention: Retention) -> Result<()> {
        self.prune_jobs(retention)
    }

    fn set_grains(&self, minion: &MinionId, packed: Option<&[u8]>) -> Result<()> {
        self.with(|connection| grains::set_unsynced(connection, minion, packed))
    }

    fn all_grains(&self) -> Result<Vec<(MinionId, Vec<u8>)>> {
        let mut all = std::collections::BTreeMap::new();
        self.grains_since(0, &mut |minion, packed| drop(all.insert(minion, packed)))?;
        Ok(all.into_iter().filter_map(|(minion, packed)| Some((minion, packed?))).collect())
    }
}

/// The secret results that wait for the master that runs an orchestration.
impl Postgres {
    pub fn take_secret(&self, jid: Jid, minion: &MinionId) -> Result<Option<Vec<u8>>> {
        let statement = "DELETE FROM secrets WHERE jid = $1 AND minion = $2 RETURNING secret";
        self.with(|connection| Ok(connection.column(statement, &[&jid.micros(), &minion.as_str()])?.pop()))
    }
}
