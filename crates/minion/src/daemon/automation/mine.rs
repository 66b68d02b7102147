//! Running `mine.update`, on a minion that has mine functions.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use brine_data::Value;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::{Reminder, plain_call};
use crate::daemon::Agent;

/// The master may hold returns of functions that are no longer configured.
const MINE_IN_USE: Reminder = Reminder("mine_in_use");

#[derive(Default)]
pub struct Mine {
    wanted: Notify,
    at_work: Cell<bool>,
}

impl Mine {
    pub fn update_soon(&self) {
        self.wanted.notify_one();
    }

    /// An update compiles the pillar itself, and one that differs each time must not keep the mine busy.
    pub fn functions_changed(&self) {
        if !self.at_work.get() {
            self.update_soon();
        }
    }
}

impl Agent {
    pub(super) async fn keep_mine(self: Rc<Self>) {
        let mine = &self.automation.mine;
        loop {
            let minutes = self.config().get::<u64>("mine_interval").ok().filter(|minutes| *minutes > 0);
            let interval = minutes.map(|minutes| Duration::from_secs(minutes.saturating_mul(60)));
            let pause = interval.filter(|_| MINE_IN_USE.is_set(&self)).unwrap_or(Duration::MAX);
            let _ = timeout(pause, mine.wanted.notified()).await;
            let enabled = self.config().get("mine_enabled").unwrap_or(true);
            if !enabled || self.link().is_none() || !self.has_mine_functions() && !MINE_IN_USE.is_set(&self) {
                continue;
            }
            MINE_IN_USE.set(&self, true);
            mine.at_work.set(true);
            let updated = self.run_internal(plain_call("mine.update")).await;
            mine.at_work.set(false);
            match updated {
                Ok(returned) if returned.success => {
                    returned.warnings.iter().for_each(|warning| tracing::warn!("mine.update: {warning}"));
                    MINE_IN_USE.set(&self, self.has_mine_functions());
                }
                Ok(returned) => tracing::error!("cannot update the mine: {}", returned.value),
                Err(error) => tracing::error!("cannot update the mine: {error}"),
            }
        }
    }

    fn has_mine_functions(&self) -> bool {
        let (config, pillar) = (self.config(), self.automation.pillar.entries());
        [config.values(), &pillar].iter().any(|source| source.get("mine_functions").is_some_and(Value::is_truthy))
    }
}
