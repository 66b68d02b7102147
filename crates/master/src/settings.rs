//! All that follows from the configuration. SIGHUP replaces it as a whole.

use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::{Result, bail};
use brine_engine::TreeServer;
use brine_store::Retention;
use brine_store::postgres::SharedTokens;

use crate::access::{Logins, PeerRules, Rules};
use crate::audit::Audit;
use crate::daemon::token_files;
use crate::keys::Policy;
use crate::surroundings::OnMaster;

/// A running daemon cannot take a change of these.
const FIXED: [&str; 7] =
    ["interface", "ret_port", "pki_dir", "state_dir", "sock_dir", "metrics_port", "metrics_interface"];

pub struct Settings {
    pub config: Arc<Config>,
    pub trees: TreeServer,
    pub rules: Rules,
    pub peers: PeerRules,
    /// Its counts of failed logins start anew with the settings.
    pub logins: Logins,
    pub audit: Audit,
    pub policy: Policy,
    pub retention: Retention,
    pub max_return_size: usize,
    pub max_event_size: usize,
}

impl Settings {
    pub fn new(config: Config, surroundings: &Arc<OnMaster>) -> Result<Settings> {
        const SMALLEST_LIMIT: usize = 64 << 10;
        // PostgreSQL takes no value of a gigabyte.
        let largest: usize = if surroundings.cluster.is_some() { 512 << 20 } else { 2 << 30 };
        let config = Arc::new(config);
        let limit = |key| match config.get(key)? {
            limit if (SMALLEST_LIMIT..=largest).contains(&limit) => Ok(limit),
            _ => bail!("'{key}' must be from {SMALLEST_LIMIT} to {largest} bytes"),
        };
        let in_hours = config.get::<Option<Duration>>("keep_jobs")?.map(|hours| hours.saturating_mul(3600));
        let age = in_hours.or(config.get("keep_jobs_seconds")?).filter(|age| !age.is_zero());
        Ok(Settings {
            trees: TreeServer::new(config.clone(), surroundings.clone())?,
            rules: Rules::new(&config)?,
            peers: PeerRules::new(&config)?,
            logins: Logins::new(match &surroundings.cluster {
                Some(cluster) => Box::new(SharedTokens(cluster.database.clone())),
                None => Box::new(token_files(&config)),
            }),
            audit: Audit::new(&config),
            policy: Policy { auto_accept: config.get("auto_accept")?, most_pending: config.get("max_pending_keys")? },
            retention: Retention { age, bytes: config.get("job_store_size_limit")? },
            max_return_size: limit("max_return_size")?,
            max_event_size: limit("max_event_size")?,
            config,
        })
    }

    pub fn read_again(&self, surroundings: &Arc<OnMaster>) -> Result<Settings> {
        let config = Config::load(self.config.origin().clone())?;
        config.check_restrictions()?;
        let changed = FIXED.into_iter().find(|key| config.values().get(*key) != self.config.values().get(*key));
        if let Some(key) = changed.or((config.database_url() != self.config.database_url()).then_some("store")) {
            bail!("a change of '{key}' needs a restart");
        }
        config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
        Settings::new(config, surroundings)
    }
}
