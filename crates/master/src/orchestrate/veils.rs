//! Keeping secret results out of the job store and off the bus. A return is masked as it comes in, and the true one
//! waits here, in memory alone, for the step that started the job. Only between masters does it pass through the
//! database's table of secrets.

use std::collections::HashMap;
use std::sync::Arc;

use brine_data::{Result, msgpack};
use brine_engine::Veil;
use brine_engine::fleet::conductor::Secrecy;
use brine_store::{Postgres, Store};
use brine_wire::{Jid, MinionId, Outcome};
use parking_lot::Mutex;

use crate::Master;

#[derive(Default)]
pub struct Veils(Mutex<HashMap<Jid, Veiled>>);

struct Veiled {
    veil: Arc<Veil>,
    /// `None` if the step is not one of this process.
    secrecy: Option<Secrecy>,
    /// A place for each target whose return the step has not taken yet. `None` once the step is over.
    truths: Option<HashMap<MinionId, Option<Outcome>>>,
}

impl Veils {
    pub fn draw(&self, jid: Jid, secrecy: &Secrecy, targets: &[MinionId]) {
        let (veil, secrecy) = (Arc::new(Veil::new(secrecy)), Some(secrecy.clone()));
        self.0.lock().insert(jid, Veiled { veil, secrecy, truths: Some(places(targets)) });
    }

    pub fn secrecy(&self, jid: Jid) -> Option<Secrecy> {
        self.0.lock().get(&jid)?.secrecy.clone()
    }

    /// For a job whose step runs on another master. Without its secrecy, returns are hidden whole.
    pub fn adopt(&self, jid: Jid, secrecy: Option<&Secrecy>, targets: &[MinionId]) {
        let veil = Arc::new(secrecy.map_or_else(Veil::without_secrets, Veil::new));
        self.0.lock().entry(jid).or_insert(Veiled { veil, secrecy: None, truths: secrecy.map(|_| places(targets)) });
    }

    /// The true outcome, if another master's step waits for it.
    pub fn hand_over(&self, jid: Jid, minion: &MinionId) -> Option<Outcome> {
        self.0.lock().get_mut(&jid).filter(|veiled| veiled.secrecy.is_none())?.truths.as_mut()?.remove(minion)?
    }

    /// Drops the adopted veils of the jobs that are over.
    pub fn release(&self, is_over: impl Fn(Jid) -> bool) {
        self.0.lock().retain(|jid, veiled| veiled.secrecy.is_some() || !is_over(*jid));
    }

    /// What may be stored and announced of an outcome.
    pub fn cover(&self, jid: Jid, minion: &MinionId, outcome: Outcome) -> Outcome {
        let veil = self.0.lock().get(&jid).map(|veiled| veiled.veil.clone());
        let (Some(veil), Outcome::Returned(returned)) = (veil, &outcome) else { return outcome };
        let masked = Outcome::Returned(veil.returned(returned.clone()));
        if let Some(place) = self.0.lock().get_mut(&jid).and_then(|veiled| veiled.truths.as_mut()?.get_mut(minion)) {
            place.get_or_insert(outcome);
        }
        masked
    }

    /// The true outcome, if it has been covered. It may block.
    pub fn lift(&self, jid: Jid, minion: &MinionId, database: Option<&Postgres>) -> Result<Option<Outcome>> {
        let place = self.0.lock().get_mut(&jid).and_then(|veiled| veiled.truths.as_mut()?.remove(minion));
        match (place, database) {
            (Some(None), Some(database)) => {
                database.take_secret(jid, minion)?.map(|truth| msgpack::decode(&truth)).transpose()
            }
            (place, _) => Ok(place.flatten()),
        }
    }

    /// The step is over. Its veil stays for as long as a late return may come.
    pub fn abandon(&self, jid: Jid, store: &dyn Store) {
        match self.0.lock().get_mut(&jid) {
            Some(veiled) => veiled.truths = None,
            None => return,
        }
        let over: Vec<Jid> =
            self.0.lock().iter().filter(|(_, veiled)| veiled.truths.is_none()).map(|(jid, _)| *jid).collect();
        if let Ok(open) = store.open_jobs() {
            self.0.lock().retain(|jid, _| open.contains(jid) || !over.contains(jid));
        }
    }
}

fn places(targets: &[MinionId]) -> HashMap<MinionId, Option<Outcome>> {
    targets.iter().map(|minion| (minion.clone(), None)).collect()
}

/// After a restart the secrets are gone. So a job that had any starts on no further target, which would get masks in
/// their place, and its late returns are hidden whole. It blocks, and must be over before minions connect.
pub fn take_up(master: &Master) -> Result<()> {
    for active in master.dispatcher.active()?.into_iter().filter(|active| active.job.secret) {
        master.surroundings.veils.adopt(active.job.jid, None, &[]);
        master
            .dispatcher
            .withdraw(active.job.jid, "the master has restarted, and keeps no secret results".to_owned())?;
    }
    Ok(())
}
