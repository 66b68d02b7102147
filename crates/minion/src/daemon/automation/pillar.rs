//! Keeping up with the part of the pillar that the daemon acts on.
//!
//! Every job that compiles the pillar passes that part on. The daemon starts a worker for it only when the master's
//! mark says that the files have changed, and that they could hold such a part.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use brine_data::Map;
use brine_engine::{PillarMark, Return};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;

use super::{Reminder, plain_call};
use crate::daemon::Agent;
use crate::daemon::link::Standing;
use crate::line;

/// The entries themselves may be secret, and are kept only in the encrypted cache.
const PILLAR_AUTOMATES: Reminder = Reminder("pillar_automates");

#[derive(Default)]
pub struct HeldPillar {
    entries: RefCell<Option<Map>>,
    mark: Cell<Option<PillarMark>>,
    /// The grains or the configuration have changed, and the pillar may follow from them.
    in_doubt: Cell<bool>,
    news: Notify,
}

impl HeldPillar {
    pub fn entries(&self) -> Map {
        self.entries.borrow().clone().unwrap_or_default()
    }

    pub fn look_again(&self) {
        self.news.notify_one();
    }
}

impl Agent {
    pub(in crate::daemon) fn pillar_marked(&self, mark: PillarMark) {
        self.automation.pillar.mark.set(Some(mark));
        self.automation.pillar.look_again();
    }

    pub(in crate::daemon) fn doubt_pillar(&self) {
        self.automation.pillar.in_doubt.set(true);
        self.automation.pillar.look_again();
    }

    pub(super) fn take_pillar(self: &Rc<Self>, entries: Map, masterless: bool) {
        if masterless != line::is_masterless(&self.config()) {
            return;
        }
        let earlier = self.automation.pillar.entries.replace(Some(entries.clone()));
        if earlier.as_ref() == Some(&entries) {
            return;
        }
        PILLAR_AUTOMATES.set(self, !entries.is_empty());
        self.replan();
        if earlier.as_ref().and_then(|earlier| earlier.get("mine_functions")) != entries.get("mine_functions") {
            self.automation.mine.functions_changed();
        }
    }

    pub(super) async fn follow_pillar(self: Rc<Self>, mut standing: watch::Receiver<Standing>) {
        let held = &self.automation.pillar;
        if line::is_masterless(&self.config()) {
            self.doubt_pillar();
        } else if standing.changed().await.is_ok() && self.link().is_none() && PILLAR_AUTOMATES.is_set(&self) {
            self.compile_pillar().await;
        }
        // The digest of the files as they were last looked at, which is `None` for a master that gives no mark.
        let mut seen = None;
        loop {
            held.news.notified().await;
            if line::is_masterless(&self.config()) {
                if held.in_doubt.take() {
                    self.compile_pillar().await;
                }
                continue;
            }
            let digest = || held.mark.get().map(|mark| mark.digest);
            let edited = seen.is_some_and(|seen: Option<_>| seen.is_some() && seen != digest());
            if let Some(mark) = held.mark.get().filter(|_| edited) {
                sleep(mark.spread.mul_f64(fastrand::f64())).await;
            }
            // There is more news once the grains are with the master.
            if self.link().is_none() || self.gathering.is_at_work() || !held.in_doubt.take() && seen == Some(digest()) {
                continue;
            }
            let matters = held.mark.get().is_some_and(|mark| mark.automates) || PILLAR_AUTOMATES.is_set(&self);
            let looked_at = digest();
            if !matters || self.compile_pillar().await {
                seen = Some(looked_at);
            } else {
                held.in_doubt.set(true);
            }
            if edited {
                self.automation.mine.update_soon();
            }
        }
    }

    /// The worker passes the pillar on as any job does. Whether it could.
    async fn compile_pillar(&self) -> bool {
        let cause = match self.run_internal(plain_call("saltutil.refresh_pillar")).await {
            Ok(Return { success: true, .. }) => return true,
            Ok(Return { value, .. }) => value.to_string(),
            Err(error) => error.to_string(),
        };
        tracing::warn!("the schedule and beacons from the pillar stay as they were: {cause}");
        false
    }
}
