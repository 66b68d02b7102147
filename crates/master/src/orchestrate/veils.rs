//! Keeping secret results out of the job store and off the bus. A return is masked as it comes in, and the true one
//! waits here, in memory alone, for the step that started the job.

use std::collections::HashMap;
use std::sync::Arc;

use brine_data::Result;
use brine_engine::Veil;
use brine_store::Store;
use brine_wire::{Jid, MinionId, Outcome};
use parking_lot::Mutex;

use crate::Master;

#[derive(Default)]
pub struct Veils(Mutex<HashMap<Jid, Veiled>>);

struct Veiled {
    veil: Arc<Veil>,
    /// A place for each target whose return the step has not taken yet. `None` once the step is over.
    truths: Option<HashMap<MinionId, Option<Outcome>>>,
}

impl Veils {
    pub fn draw(&self, jid: Jid, veil: Veil, targets: &[MinionId]) {
        let truths = targets.iter().map(|minion| (minion.clone(), None)).collect();
        self.0.lock().insert(jid, Veiled { veil: Arc::new(veil), truths: Some(truths) });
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

    pub fn lift(&self, jid: Jid, minion: &MinionId) -> Option<Outcome> {
        self.0.lock().get_mut(&jid)?.truths.as_mut()?.remove(minion)?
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

/// After a restart the secrets are gone. So a job that had any starts on no further target, which would get masks in
/// their place, and its late returns are hidden whole. It blocks, and must be over before minions connect.
pub fn take_up(master: &Master) -> Result<()> {
    for active in master.dispatcher.active()?.into_iter().filter(|active| active.job.secret) {
        let veil = Arc::new(Veil::without_secrets());
        master.surroundings.veils.0.lock().insert(active.job.jid, Veiled { veil, truths: None });
        master
            .dispatcher
            .withdraw(active.job.jid, "the master has restarted, and keeps no secret results".to_owned())?;
    }
    Ok(())
}
