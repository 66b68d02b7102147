//! A master's session, in which it takes turns.
//!
//! A turn is one transaction under one lock. Its master first reads all earlier turns, and then decides, so masters
//! act as if they were one. The same session holds the lock that shows that the master is alive: one that has been
//! given up for dead can write nothing more.

use std::sync::atomic::Ordering;
use std::time::Duration;

use brine_data::{Result, bail, msgpack};
use brine_wire::message::VERSION;
use brine_wire::{Jid, MinionId};

use super::connection::{Connection, PATIENCE};
use super::notes::{self, Note};
use super::{Postgres, events, jobs, locks, signed, standing};
use crate::events::Entry;
use crate::{Record, StoredJob};

/// The session of a master that is frozen or cut off ends, and its locks with it.
pub(super) const SIGN_OF_LIFE: &str = "SET idle_session_timeout = '15s'";
pub(super) const KEYS_CHANGED: &str = "keys";

pub enum Wake {
    /// Another master has taken a turn, or the session has ended.
    Turns,
    Keys,
}

pub struct Link {
    connection: Connection,
    run: i32,
    /// The last turn that this master knows, and the last event.
    turn: i64,
    event: u64,
}

/// What a master has decided in its turn.
#[derive(Default)]
pub struct Turn {
    pub records: Vec<Record>,
    pub notes: Vec<Note>,
    /// A job's own, or one target's result.
    pub secrets: Vec<(Jid, Option<MinionId>, Vec<u8>)>,
    /// Runs that have ended.
    pub departed: Vec<i32>,
}

/// Another master's turn.
pub struct Taken {
    pub notes: Vec<Note>,
    /// By the database's clock.
    pub age: Duration,
}

impl Link {
    /// Joins the masters, and goes on after `turn`. No event will get a number up to `last_event`.
    pub fn open(
        database: &Postgres,
        name: &str,
        (turn, last_event): (i64, u64),
        wake: impl Fn(Wake) + Send + 'static,
    ) -> Result<Link> {
        let run: i32 = database.with(|connection| connection.value("SELECT nextval('runs')::integer", &[]))?;
        let own = run.to_string();
        let connection = database.connect(move |payload| match payload {
            KEYS_CHANGED => wake(Wake::Keys),
            other if other != own => wake(Wake::Turns),
            _ => {}
        })?;
        // Longer than the database lets a frozen master keep the turn.
        connection.patience.set(2 * PATIENCE);
        connection.script(&format!("{SIGN_OF_LIFE}; LISTEN brine"))?;
        connection.run("SELECT pg_advisory_lock($1, $2)", &[&locks::RUN, &run])?;
        let (lane, event): (i32, i64) = connection.transaction(|| {
            connection.run("SELECT pg_advisory_xact_lock($1, 0)", &[&locks::TURN])?;
            let lane = connection.value(
                "INSERT INTO masters (run, name, version, lane) SELECT $1, $2, $3, coalesce(min(free), $1 % $4)
                 FROM generate_series(0, $4::integer - 1) AS free WHERE free NOT IN (SELECT lane FROM masters)
                 RETURNING lane",
                &[&run, &name, &VERSION, &i32::from(Jid::LANES)],
            )?;
            // A database that has lost its last moments would give numbers out again. One is left out, for a gap.
            let raise = "UPDATE head SET event = CASE WHEN event < $1 THEN $1 + 1 ELSE event END RETURNING event";
            Ok((lane, connection.value(raise, &[&signed(last_event)])?))
        })?;
        Jid::keep_to_lane(lane as u8);
        database.0.run.store(run, Ordering::Relaxed);
        Ok(Link { connection, run, turn, event: event.unsigned_abs() })
    }

    pub fn run(&self) -> i32 {
        self.run
    }

    /// The number of the last turn that has been read or taken.
    pub fn turn(&self) -> i64 {
        self.turn
    }

    pub fn last_event(&self) -> u64 {
        self.event
    }

    /// Some of the turns that this master has not read, and whether those are all.
    pub fn read(&mut self) -> Result<(Vec<Taken>, bool)> {
        const PAGE: usize = 64;
        let rows = self.connection.rows(
            "SELECT turn, event, notes, extract(epoch FROM clock_timestamp() - taken)::float8
             FROM turns WHERE turn > $1 ORDER BY turn LIMIT $2",
            &[&self.turn, &(PAGE as i64)],
        )?;
        let mut turns = Vec::new();
        for row in &rows {
            if row.get::<_, i64>(0) != self.turn + 1 {
                bail!("this master has fallen too far behind the others");
            }
            (self.turn, self.event) = (self.turn + 1, self.event.max(row.get::<_, i64>(1).unsigned_abs()));
            let age = Duration::try_from_secs_f64(row.get(3)).unwrap_or_default();
            turns.push(Taken { notes: msgpack::decode(row.get(2))?, age });
        }
        Ok((turns, rows.len() < PAGE))
    }

    /// Waits for this master's turn. True if there are earlier ones to read first.
    pub fn begin(&mut self) -> Result<bool> {
        self.connection.script(&format!("BEGIN; SELECT pg_advisory_xact_lock({}, 0)", locks::TURN))?;
        let Some(head) = self.connection.row("SELECT turn, event FROM head", &[])? else {
            bail!("a row is missing from the database");
        };
        self.event = head.get::<_, i64>(1).unsigned_abs();
        match head.get::<_, i64>(0) {
            turn if turn < self.turn => bail!("the database has gone back in time"),
            turn => Ok(turn > self.turn),
        }
    }

    /// Numbers the events, leaving out `missed` before them. Nothing counts until [`Link::commit`].
    pub fn write(&mut self, turn: &Turn, events: &mut [Entry], missed: u64) -> Result<()> {
        self.event += missed;
        for entry in events.iter_mut() {
            self.event += 1;
            entry.number = self.event;
        }
        for (jid, minion, secret) in &turn.secrets {
            let statement = "INSERT INTO secrets VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            self.connection.run(statement, &[&jid.micros(), &minion.as_ref().map_or("", MinionId::as_str), secret])?;
        }
        notes::write(&self.connection, self.run, &turn.notes)?;
        jobs::write(&self.connection, &turn.records)?;
        events::write(&self.connection, events)?;
        if !turn.departed.is_empty() {
            self.connection.run("DELETE FROM masters WHERE run = ANY($1)", &[&turn.departed])?;
        }
        self.turn += 1;
        let written = self.connection.run(
            "WITH moved AS (UPDATE head SET turn = $1, event = $3 RETURNING pg_notify('brine', $2::integer::text))
             INSERT INTO turns (turn, run, event, notes) SELECT $1, $2, $3, $4 FROM moved",
            &[&self.turn, &self.run, &signed(self.event), &msgpack::encode(&turn.notes)?],
        );
        written.map(drop)
    }

    /// If it fails, only [`Link::was_taken_by`] on a later link can tell whether the turn counts.
    pub fn commit(&mut self) -> Result<()> {
        self.connection.script("COMMIT")
    }

    /// `None` if it is too long ago.
    pub fn was_taken_by(&self, turn: i64, run: i32) -> Result<Option<bool>> {
        self.connection.value(
            "SELECT CASE WHEN turn < $1 THEN false ELSE (SELECT run = $2 FROM turns WHERE turn = $1) END FROM head",
            &[&turn, &run],
        )
    }

    /// The runs whose sessions have ended, and that no master has yet seen off.
    pub fn dead_runs(&self) -> Result<Vec<i32>> {
        let statement = "SELECT run FROM masters
                         WHERE CASE WHEN run = $2 THEN false ELSE pg_try_advisory_xact_lock_shared($1, run) END";
        self.connection.column(statement, &[&locks::RUN, &self.run])
    }

    /// The minions that are connected to a run, with the numbers of their connections.
    pub fn sessions_of(&self, run: i32) -> Result<Vec<(MinionId, u64)>> {
        let rows = self.connection.rows("SELECT minion, session FROM contacts WHERE run = $1", &[&run])?;
        rows.iter().map(|row| Ok((row.get::<_, &str>(0).parse()?, row.get::<_, i64>(1).unsigned_abs()))).collect()
    }

    pub fn job(&self, jid: Jid) -> Result<Option<StoredJob>> {
        jobs::job(&self.connection, jid)
    }

    pub fn secret(&self, jid: Jid) -> Result<Option<Vec<u8>>> {
        standing::secret(&self.connection, jid)
    }
}
