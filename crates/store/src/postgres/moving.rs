//! Taking in all that a single master has kept, in one transaction.

use std::ops::ControlFlow;
use std::sync::Arc;

use brine_data::{Result, bail, error};

use super::connection::Connection;
use super::keys::Within;
use super::{Postgres, events, grains, jobs, locks, mine, tokens};
use crate::events::EventLog;
use crate::keys::{ACCEPTED, Drawers};
use crate::tokens::Tokens;
use crate::{Record, Store, StoredJob};

/// One row at a time would leave as many dead rows in `versions`, and each further one would have to pass them all.
const ROWS_AT_ONCE: usize = 1000;

pub struct Belongings<'a> {
    /// Each with its drawer and its name.
    pub keys: Vec<(&'static str, String, Vec<u8>)>,
    pub store: &'a dyn Store,
    pub events: &'a dyn EventLog,
    pub logins: &'a dyn Tokens,
}

#[derive(Debug, Default, PartialEq)]
pub struct Moved {
    pub jobs: usize,
    pub outcomes: usize,
    pub grains: usize,
    pub mine: usize,
    pub events: usize,
    pub logins: usize,
}

impl Postgres {
    /// The database must be new: a mixture of two fleets' keys would admit minions that neither had accepted.
    pub fn move_in(&self, belongings: &Belongings) -> Result<Moved> {
        self.with(|connection| {
            connection.patiently().transaction(|| {
                connection.script("SET LOCAL idle_in_transaction_session_timeout = 0")?;
                connection.run("SELECT pg_advisory_xact_lock($1, 0)", &[&locks::TURN])?;
                let drawers = Within::locked(connection)?;
                make_room(connection, &drawers)?;
                belongings.keys.chunks(ROWS_AT_ONCE).try_for_each(|keys| drawers.fill(keys))?;
                let mut moved = Moved::default();
                move_jobs(connection, belongings.store, &mut moved)?;
                move_minions_data(connection, belongings.store, &mut moved)?;
                move_events(connection, belongings.events, &mut moved)?;
                for (digest, login) in belongings.logins.all()? {
                    tokens::add(connection, &digest, &login)?;
                    moved.logins += 1;
                }
                Ok(moved)
            })
        })
    }
}

/// A master that was started on it too early leaves nothing that is worth keeping, unless it accepted a key.
fn make_room(connection: &Connection, drawers: &Within) -> Result<()> {
    let running = "SELECT name FROM masters WHERE NOT pg_try_advisory_xact_lock_shared($1, run)";
    if let Some(name) = connection.column::<String>(running, &[&locks::RUN])?.pop() {
        return Err(error!("the master {name} is running on the database").with_hint("stop it first"));
    }
    if !drawers.list(ACCEPTED)?.is_empty() || connection.row("SELECT FROM jobs LIMIT 1", &[])?.is_some() {
        bail!("the database has accepted keys or jobs already, so nothing was moved");
    }
    connection.script("DELETE FROM keys; DELETE FROM events; DELETE FROM claims")
}

fn move_jobs(connection: &Connection, store: &dyn Store, moved: &mut Moved) -> Result<()> {
    const PORTION: usize = 8 << 20;
    let (open, mut records, mut weight) = (store.open_jobs()?, Vec::new(), 0);
    let mut add = |record, size: usize| {
        records.push(record);
        weight += size + 1024;
        if weight < PORTION {
            return Ok(());
        }
        weight = 0;
        jobs::write(connection, &std::mem::take(&mut records))
    };
    let mut move_job = |job: StoredJob| {
        let (jid, size) = (job.jid, 32 * job.minions.len());
        add(Record::Job(Arc::new(job)), size)?;
        store.releases(jid)?.into_iter().try_for_each(|release| add(Record::Released { jid, release }, 0))?;
        for minion in store.ended(jid)? {
            let Some(packed) = store.packed_outcome(jid, &minion)? else { continue };
            add(Record::Ended { jid, minion, outcome: jobs::stage(connection, &packed)? }, packed.len())?;
            moved.outcomes += 1;
        }
        moved.jobs += 1;
        // Only a torn write leaves a minion's own call open.
        if open.contains(&jid) && !jid.is_from_minion() { Ok(()) } else { add(Record::Closed { jid }, 0) }
    };
    let mut written = Ok(());
    store.each_job(&mut |job| {
        written = move_job(job);
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written.and_then(|()| jobs::write(connection, &records))?;
    // So that they are kept no longer than they would have been.
    connection.script("UPDATE jobs SET touched = least(touched, to_timestamp(jid / 1e6)) WHERE NOT open")
}

fn move_minions_data(connection: &Connection, store: &dyn Store, moved: &mut Moved) -> Result<()> {
    for some in store.all_grains()?.chunks(ROWS_AT_ONCE) {
        grains::set_many(connection, some)?;
        moved.grains += some.len();
    }
    for minion in store.mine().holders()? {
        mine::put(connection, &minion, &store.mine().of(&minion)?)?;
        moved.mine += 1;
    }
    Ok(())
}

/// They keep their numbers, and later ones follow without a gap.
fn move_events(connection: &Connection, log: &dyn EventLog, moved: &mut Moved) -> Result<()> {
    connection.run("UPDATE head SET event = $1", &[&super::signed(log.opened_after())])?;
    let mut after = 0;
    while let entries = log.read(after)?
        && let Some(last) = entries.last()
    {
        events::write(connection, &entries)?;
        (after, moved.events) = (last.number, moved.events + entries.len());
    }
    events::set_bookmark(connection, log.bookmark())
}
