//! Runners in the job store. Each stands there as a job whose one target is the master.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Map, Result, msgpack};
use brine_engine::{Call, Return};
use brine_store::{Postgres, Record, StoredJob};
use brine_wire::delivery::Terms;
use brine_wire::local::Target;
use brine_wire::time::calendar_micros;
use brine_wire::{Jid, MinionId, Outcome};
use parking_lot::Mutex;

use crate::Master;
use crate::settings::Settings;

/// No matcher has this name, so no job for minions has it.
const TARGET_TYPE: &str = "runner";

/// The recorded runners that this process is at work on.
#[derive(Default)]
pub struct AtWork(Mutex<BTreeSet<Jid>>);

impl AtWork {
    pub fn all(&self) -> Vec<Jid> {
        self.0.lock().iter().copied().collect()
    }

    pub fn has(&self, jid: Jid) -> bool {
        self.0.lock().contains(&jid)
    }

    /// Tells the other masters, if there can be any.
    pub fn report(&self, master: &Master) -> Result<()> {
        // Held throughout, so that an older list never overtakes a newer.
        let own = self.0.lock();
        master.database().map_or(Ok(()), |database| database.report_runners(&Vec::from_iter(own.iter().copied())))
    }

    /// With those of the other masters.
    pub fn everywhere(&self, master: &Master) -> Result<Vec<Jid>> {
        let others = master.database().map_or(Ok(Vec::new()), Postgres::runners_of_others)?;
        Ok(BTreeSet::from_iter(self.all().into_iter().chain(others)).into_iter().collect())
    }
}

pub fn own_id(settings: &Settings) -> Result<MinionId> {
    settings.config.id().parse()
}

pub fn is_runner(job: &StoredJob) -> bool {
    job.target.tgt_type == TARGET_TYPE
}

/// It is closed from the start, so that no restart takes it for a job to deliver.
pub(super) fn open(master: &Master, jid: Jid, user: &str, call: Call) -> Result<()> {
    if master.surroundings.runners.has(jid) {
        return Ok(());
    }
    let own = own_id(&master.settings())?;
    let job = StoredJob {
        jid,
        user: user.to_owned(),
        target: Target::new(TARGET_TYPE, own.as_str()),
        calls: vec![Call { function: format!("runner.{}", call.function), ..call }],
        minions: vec![own],
        missing: Vec::new(),
        published: calendar_micros(),
        terms: Terms { ttl: Duration::ZERO, timeout: Duration::ZERO, batch: None },
        revision: None,
        schedule: None,
        secret: false,
    };
    master.surroundings.runners.0.lock().insert(jid);
    let reported = master.surroundings.runners.report(master);
    let stored = reported.and_then(|()| master.store.append(&[Record::Job(Arc::new(job)), Record::Closed { jid }]));
    stored.map_err(|error| {
        master.surroundings.runners.0.lock().remove(&jid);
        error.within("the runner was not started, because it cannot be stored")
    })
}

/// As in Salt, what is stored is the data of the `ret` event.
pub(super) fn close(master: &Master, jid: Jid, event: Map, returned: &Return) {
    let Return { retcode, success, warnings, .. } = returned;
    let (retcode, success, warnings) = (*retcode, *success, warnings.clone());
    let outcome = Outcome::Returned(Return { value: event.into(), retcode, success, outputter: None, warnings });
    let stored = msgpack::encode(&outcome).and_then(|packed| {
        let (minion, outcome) = (own_id(&master.settings())?, master.store.stage(packed.into()));
        master.store.append(&[Record::Ended { jid, minion, outcome }])
    });
    stored.unwrap_or_else(|error| tracing::error!("the return of runner {jid} is not stored: {error}"));
    master.surroundings.runners.0.lock().remove(&jid);
    // If this fails, it is made up for when the database is back.
    let _ = master.surroundings.runners.report(master);
}
