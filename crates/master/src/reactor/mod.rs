//! The master's reactor. It reads the event log like any listener, so a backlog waits there and outlasts a restart.
//!
//! Events are rendered, and their jobs published, one after another and in order. What may take long goes to workers.

mod act;
mod causes;
mod records;
mod rules;
mod shared;
mod workers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use brine_data::{Error, Result};
use brine_engine::reactor::{Loops, files_for};
use parking_lot::Mutex;

use self::records::Source;
use self::rules::RuleBook;
use self::workers::Workers;
use crate::Master;
use crate::bus::{Heard, Reader};

/// How long a stop waits for the event in hand.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Reactor {
    rules: Mutex<RuleBook>,
    loops: Mutex<Loops>,
    workers: Workers,
    /// Held while an event is dealt with.
    busy: Mutex<()>,
    is_stopping: AtomicBool,
}

/// Goes on from where the last run of the master stopped.
pub fn start(master: &Arc<Master>) -> Result<()> {
    let log = &master.bus.log;
    if let Some(database) = master.database() {
        rules::forget_edits_if_alone(database)?;
        tokio::spawn(shared::stand_by(master.clone(), database.clone()));
        return shared::begin(master, database, log.opened_after()).map(drop);
    }
    listen(master, log.bookmark().unwrap_or(log.opened_after()))
}

/// For when there may be rules now, and there were none.
pub fn wake(master: &Arc<Master>) -> Result<()> {
    match master.database() {
        // It stands by, and begins once it can.
        Some(database) if database.outage().is_some() => Ok(()),
        Some(database) => shared::begin(master, database, database.last_event()?).map(drop),
        None => listen(master, master.bus.head()),
    }
}

/// Leaves further events to the next run. It blocks.
pub fn stop(master: &Master) {
    master.reactor.is_stopping.store(true, Ordering::Relaxed);
    master.reactor.workers.abandon(master);
    drop(master.reactor.busy.try_lock_for(PATIENCE));
}

/// Without rules nothing listens, so that events cost nothing.
fn listen(master: &Arc<Master>, after: u64) -> Result<()> {
    let mut book = master.reactor.rules.lock();
    let is_wanted = book.current(master).is_some();
    if book.is_listening {
        return Ok(());
    }
    master.bus.log.set_bookmark(is_wanted.then_some(after))?;
    if is_wanted {
        book.is_listening = true;
        tokio::spawn(follow(master.clone(), master.bus.reader(vec!["*".to_owned()], Some(after))));
    }
    Ok(())
}

async fn follow(master: Arc<Master>, mut reader: Reader) {
    loop {
        let (batch, own) = (reader.next().await, master.clone());
        let position = reader.position();
        match master.blocking(move |_| Ok(take(&own, batch, position))).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => records::skipped(&master, format!("some events up to number {position}: {error}")),
        }
    }
}

/// False if the reactor is to end.
fn take(master: &Arc<Master>, batch: Vec<Heard>, position: u64) -> bool {
    let reactor = &master.reactor;
    if !shared::leads(master) {
        return false;
    }
    let mut book = reactor.rules.lock();
    let Some(rules) = book.current(master) else {
        book.is_listening = false;
        drop(book);
        // Another master may still have rules, and goes on from the mark.
        if !master.database().is_some_and(|database| database.has_company().unwrap_or(true)) {
            master.bus.log.set_bookmark(None).unwrap_or_else(complain);
        }
        return false;
    };
    drop(book);
    for heard in batch {
        let _busy = reactor.busy.lock();
        if reactor.is_stopping() {
            return false;
        }
        match heard {
            Heard::Gap(gap) => records::skipped(master, gap.to_string()),
            Heard::Event(event) => {
                let files = files_for(&rules, &event.tag);
                if !files.is_empty() {
                    // First, so that a master that is killed never reacts twice.
                    if !claim(master, event.number) {
                        return false;
                    }
                    let source = Source { tag: event.tag.clone(), number: event.number };
                    act::react(master, &source, &event, &files)
                        .unwrap_or_else(|error| records::broken(master, Some(&source), &error));
                }
            }
        }
    }
    claim(master, position);
    true
}

/// False if the event is not this master's: another has claimed it, or the database cannot tell.
fn claim(master: &Master, number: u64) -> bool {
    let Some(database) = master.database() else {
        master.bus.log.set_bookmark(Some(number)).unwrap_or_else(complain);
        return true;
    };
    database.claim_events(number).unwrap_or(false)
}

fn complain(error: Error) {
    tracing::error!("the reactor may repeat itself after a restart: {error}");
}

impl Reactor {
    fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }
}
