//! The reactor among several masters. One of those that have rules runs it for all, and the next goes on from the
//! last event that was claimed.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::Result;
use brine_store::Postgres;

use crate::Master;
use crate::cluster::LOOK_AGAIN;

const DUTY: &str = "reactor";
/// If no master has had rules for this long, a later reactor does not go back to the events since.
const ABANDONED: Duration = Duration::from_secs(600);
/// The same, once the rules have been taken from the master that ran the reactor.
const NOT_TAKEN_OVER: Duration = Duration::from_secs(5);

pub(super) async fn stand_by(master: Arc<Master>, database: Postgres) {
    let mut abandoned_at = Instant::now() + ABANDONED;
    while !master.reactor.is_stopping() {
        let (own, is_abandoned) = (database.clone(), Instant::now() > abandoned_at);
        match master.blocking(move |master| apply(master, &own, is_abandoned)).await {
            Ok(Part::Lead { after }) => {
                super::follow(master.clone(), master.bus.reader(vec!["*".to_owned()], Some(after))).await;
                let has_rules = master.blocking(|master| Ok(has_rules(master))).await.unwrap_or(true);
                abandoned_at = Instant::now() + if has_rules { ABANDONED } else { NOT_TAKEN_OVER };
            }
            Ok(Part::Vacant) => {}
            Ok(Part::StandBy) | Err(_) => abandoned_at = Instant::now() + ABANDONED,
        }
        tokio::time::sleep(LOOK_AGAIN).await;
    }
}

enum Part {
    Lead {
        after: u64,
    },
    StandBy,
    /// Neither this master nor any other runs a reactor.
    Vacant,
}

fn apply(master: &Master, database: &Postgres, is_abandoned: bool) -> Result<Part> {
    if begin(master, database, master.bus.head())? {
        let mark = if database.has_duty(DUTY)? { database.reactor_mark()? } else { None };
        return Ok(mark.map_or(Part::StandBy, |after| Part::Lead { after }));
    } else if database.reactor_mark()?.is_none() {
        return Ok(Part::Vacant);
    }
    let is_vacant = database.has_duty(DUTY)?;
    if is_vacant && is_abandoned {
        master.bus.log.set_bookmark(None)?;
    }
    database.give_up_duties(|duty| duty == DUTY);
    Ok(if is_vacant { Part::Vacant } else { Part::StandBy })
}

/// Whether this master has rules. If no master had any before, they count for the events after a number.
pub(super) fn begin(master: &Master, database: &Postgres, after: u64) -> Result<bool> {
    let is_wanted = has_rules(master);
    if is_wanted && database.reactor_mark()?.is_none() {
        database.claim_events(after)?;
    }
    Ok(is_wanted)
}

fn has_rules(master: &Master) -> bool {
    master.reactor.rules.lock().current(master).is_some()
}

/// Whether the reactor is still this master's to run.
pub(super) fn leads(master: &Master) -> bool {
    master.database().is_none_or(|database| database.has_duty(DUTY).unwrap_or(false))
}
