//! Being one of several masters that share a database. Jobs and events are the business of `dispatch::shared`.

mod migrate;
pub mod trees;

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::{ErrorKind, Result};
use brine_store::Postgres;
use tokio::sync::Notify;
use tokio::time::timeout;

pub use self::migrate::migrate;
use crate::Master;
use crate::daemon::store_folder;
use crate::keys::{KeyState, Keys};

/// How often the tables are read in case a notification was missed, and how often a start is tried again.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_secs(1);
const SCHEDULE: &str = "schedule: ";

pub(crate) struct Cluster {
    pub database: Postgres,
    /// For people. Nothing depends on its being unique.
    pub name: String,
    pub keys_changed: Notify,
    /// Tells this process's claims from others'.
    claimant: i64,
}

/// The shared database, if the configuration names one. It has not been connected to.
pub fn database(config: &Config) -> Result<Option<Postgres>> {
    config.database_url().map(Postgres::at).transpose()
}

impl Cluster {
    /// Waits for a database that is away, but not for one that refuses.
    pub fn reach(config: &Config) -> Result<Option<Arc<Cluster>>> {
        let Some(database) = database(config)? else { return Ok(None) };
        let mut last_said = None;
        let accepted = loop {
            match database.accepted_since(0) {
                Err(error) if error.kind() == ErrorKind::Unavailable => {
                    if last_said.replace(error.clone()).as_ref() != Some(&error) {
                        tracing::error!("the master waits to start: {error}");
                    }
                    std::thread::sleep(LOOK_AGAIN);
                }
                reached => break reached?.0,
            }
        };
        let has_own = || Keys::within(config, None).list(KeyState::Accepted).is_ok_and(|own| !own.is_empty());
        if accepted.is_empty() && store_folder(config).exists() && has_own() {
            tracing::warn!("the database has no keys, and this master's own are not used; 'brine migrate' moves them");
        }
        let name = format!("{}:{}", config.id(), config.get::<u16>("ret_port")?);
        Ok(Some(Arc::new(Cluster { database, name, keys_changed: Notify::new(), claimant: fastrand::i64(..) })))
    }

    /// Whether it falls to this master to run an entry of the schedule that is due. Masters' timetables are not in
    /// step, so a master that takes an entry over leaves out an occasion that is nearer to the other's last run than
    /// to its own occasion before. It may block.
    pub fn is_to_run(&self, entry: &str, since_last_due: Duration) -> Result<bool> {
        let duty = format!("{SCHEDULE}{}", entry.escape_debug());
        Ok(self.database.has_duty(&duty)? && self.database.claim_occasion(&duty, self.claimant, since_last_due / 2)?)
    }

    /// For when the schedule may have changed. It may block.
    pub fn give_up_schedule(&self) {
        self.database.give_up_duties(|duty| duty.starts_with(SCHEDULE));
    }
}

/// Starts what a master does only because there are others.
pub(crate) fn attend(master: &Arc<Master>, cluster: &Arc<Cluster>) {
    tokio::spawn(keep_up(master.clone(), cluster.clone()));
    tokio::spawn(trees::watch(master.clone(), cluster.database.clone()));
}

/// Disconnects minions whose keys have gone, and keeps this master's duties and its list of runners.
async fn keep_up(master: Arc<Master>, cluster: Arc<Cluster>) {
    /// A fleet that enrols changes a key every moment.
    const LINGER: Duration = Duration::from_millis(100);
    loop {
        let database = cluster.database.clone();
        let kept = master.blocking(move |master| {
            master.roster.accepted()?;
            master.roster.grains.doubt();
            master.roster.grains.catch_up();
            master.surroundings.runners.report(master)?;
            database.has_duty("pruning")
        });
        if let Err(error) = kept.await {
            tracing::debug!("cannot keep up with the other masters: {error}");
        }
        tokio::time::sleep(LINGER).await;
        let _ = timeout(LOOK_AGAIN, cluster.keys_changed.notified()).await;
    }
}
