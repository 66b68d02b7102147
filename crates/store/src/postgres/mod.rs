//! The store that several masters share, in PostgreSQL. Every method may block.
//!
//! Tables are the truth. A notification only says that it is time to read them.

mod address;
mod checkup;
mod connection;
mod duties;
mod events;
mod grains;
mod jobs;
mod keys;
mod link;
mod members;
mod mine;
mod moving;
mod notes;
mod pruning;
mod schema;
mod standing;
#[cfg(test)]
pub(crate) mod tests;
mod tls;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};

use brine_data::{Error, Result, error};
use brine_wire::{Jid, MinionId};
use parking_lot::{Condvar, Mutex};

use self::address::Address;
pub use self::checkup::Checkup;
use self::connection::{Connection, PATIENCE};
pub use self::events::SharedEvents;
pub use self::keys::SharedKeys;
pub use self::link::{Link, Taken, Turn, Wake};
pub use self::members::{Member, Presence, Trees};
pub use self::moving::{Belongings, Moved};
pub use self::notes::Note;
pub use self::standing::{OpenJob, Standing};
pub use self::tokens::SharedTokens;

/// Besides these, a master has one connection for its turns and one for its duties.
const MOST_CONNECTIONS: usize = 8;

/// The first halves of advisory locks' keys.
mod locks {
    const BRINE: i32 = i32::from_be_bytes(*b"bri\0");
    pub const SCHEMA: i32 = BRINE;
    pub const TURN: i32 = BRINE + 1;
    /// With the number of a run, which is alive for as long as this is held.
    pub const RUN: i32 = BRINE + 2;
    pub const DUTY: i32 = BRINE + 3;
    pub const MINE: i32 = BRINE + 4;
}

/// Copies share their connections.
#[derive(Clone)]
pub struct Postgres(Arc<Shared>);

struct Shared {
    address: Address,
    pool: Mutex<Pool>,
    freed: Condvar,
    is_migrated: AtomicBool,
    /// This master's present run, or 0.
    run: AtomicI32,
    duties: Mutex<Option<duties::Held>>,
    pruning: Mutex<pruning::Pace>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    lent: usize,
    outage: Option<Error>,
}

/// A place in the pool.
struct Loan<'a>(&'a Shared);

impl Postgres {
    /// It connects when it is first used, and then brings the tables up to date.
    pub fn at(url: &str) -> Result<Postgres> {
        let (pool, freed, is_migrated, run, duties, pruning) = Default::default();
        Ok(Postgres(Arc::new(Shared { address: Address::parse(url)?, pool, freed, is_migrated, run, duties, pruning })))
    }

    /// While there is an outage, all fails with it at once, so that no thread waits for a server that is silent.
    pub fn set_outage(&self, outage: Option<Error>) {
        let mut pool = self.0.pool.lock();
        pool.outage = outage;
        pool.idle.clear();
        self.0.freed.notify_all();
    }

    pub fn outage(&self) -> Option<Error> {
        self.0.pool.lock().outage.clone()
    }

    fn connect(&self, hear: impl Fn(&str) + Send + 'static) -> Result<Connection> {
        let connection = Connection::open(&self.0.address, hear)?;
        if !self.0.is_migrated.load(Ordering::Relaxed) {
            schema::migrate(&connection)?;
            connection.patience.set(PATIENCE);
            self.0.is_migrated.store(true, Ordering::Relaxed);
        }
        Ok(connection)
    }

    /// `work` must not ask for a second connection.
    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let mut pool = self.0.pool.lock();
        let is_full = |pool: &mut Pool| pool.lent >= MOST_CONNECTIONS && pool.outage.is_none();
        if self.0.freed.wait_while_for(&mut pool, is_full, 3 * PATIENCE).timed_out() {
            return Err(error!("all connections to the database are busy"));
        } else if let Some(outage) = &pool.outage {
            return Err(outage.clone());
        }
        pool.lent += 1;
        pool.idle.retain(Connection::is_sound);
        let (idle, _loan) = (pool.idle.pop(), Loan(&self.0));
        drop(pool);
        let connection = idle.map_or_else(|| self.connect(|_| ()), Ok)?;
        let done = work(&connection);
        if connection.is_sound() {
            connection.patience.set(PATIENCE);
            self.0.pool.lock().idle.push(connection);
        }
        done
    }

    fn run(&self) -> i32 {
        self.0.run.load(Ordering::Relaxed)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.pool.lock().lent -= 1;
        self.0.freed.notify_one();
    }
}

fn jids(micros: Vec<i64>) -> Vec<Jid> {
    micros.into_iter().map(Jid::from_micros).collect()
}

fn minions(ids: Vec<String>) -> Result<Vec<MinionId>> {
    ids.iter().map(|id| id.parse()).collect()
}

/// For parameters. What is too large to count is as good as endless.
fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
