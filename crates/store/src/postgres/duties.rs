//! Work that one master does for all. An advisory lock says which. A master may have lost it without knowing yet, so
//! each single act is also claimed in a table.

use std::collections::HashSet;
use std::time::Duration;

use brine_data::Result;

use super::connection::Connection;
use super::events::REACTOR;
use super::link::SIGN_OF_LIFE;
use super::{Postgres, locks, signed};

pub(super) struct Held {
    connection: Connection,
    duties: HashSet<String>,
}

impl Postgres {
    /// Takes the duty on if no master has it. A master keeps its duties for as long as it keeps asking about any.
    pub fn has_duty(&self, duty: &str) -> Result<bool> {
        let mut slot = self.0.duties.lock();
        let held = slot.take().filter(|held| held.connection.is_sound());
        let mut held = match (self.outage(), held) {
            (Some(outage), _) => return Err(outage),
            (None, Some(held)) => held,
            (None, None) => {
                let connection = self.connect(|_| ())?;
                connection.script(SIGN_OF_LIFE)?;
                Held { connection, duties: HashSet::new() }
            }
        };
        let statement = "SELECT CASE WHEN $3 THEN true ELSE pg_try_advisory_lock($1, hashtext($2)) END";
        let has_it = held.connection.value(statement, &[&locks::DUTY, &duty, &held.duties.contains(duty)])?;
        if has_it {
            held.duties.insert(duty.to_owned());
        }
        *slot = Some(held);
        Ok(has_it)
    }

    /// Leaves the duties that fit to other masters.
    pub fn give_up_duties(&self, fits: impl Fn(&str) -> bool) {
        let Some(Held { connection, duties }) = &mut *self.0.duties.lock() else { return };
        for duty in duties.extract_if(|duty| fits(duty)) {
            // If this fails, the session is ended, and its locks with it.
            let _ = connection.run("SELECT pg_advisory_unlock($1, hashtext($2))", &[&locks::DUTY, &duty]);
        }
    }

    /// The number up to which events have been claimed.
    pub fn reactor_mark(&self) -> Result<Option<u64>> {
        let marks = self.with(|connection| connection.column("SELECT mark FROM claims WHERE duty = $1", &[&REACTOR]));
        Ok(marks?.pop().map(i64::unsigned_abs))
    }

    /// Claims the events up to a number for this master's reactor. False if that one has been claimed already.
    pub fn claim_events(&self, number: u64) -> Result<bool> {
        let statement = "INSERT INTO claims VALUES ($1, $2)
                         ON CONFLICT (duty) DO UPDATE SET mark = excluded.mark WHERE claims.mark < excluded.mark";
        self.with(|connection| Ok(connection.run(statement, &[&REACTOR, &signed(number)])? > 0))
    }

    /// False if anybody but `claimant` has claimed the duty within `lately`.
    pub fn claim_occasion(&self, duty: &str, claimant: i64, lately: Duration) -> Result<bool> {
        let statement = "INSERT INTO claims VALUES ($1, $2)
                         ON CONFLICT (duty) DO UPDATE SET mark = excluded.mark, made = excluded.made
                         WHERE claims.mark = excluded.mark OR extract(epoch FROM excluded.made - claims.made) >= $3::float8";
        self.with(|connection| Ok(connection.run(statement, &[&duty, &claimant, &lately.as_secs_f64()])? > 0))
    }
}
