//! Picking up an edited configuration, so that the daemon and `call` never disagree.

use std::rc::Rc;
use std::sync::Arc;

use brine_config::Config;
use brine_data::{Result, bail};

use super::Agent;
use super::link::Standing;
use crate::masters::Masters;

pub struct Configuration {
    current: Arc<Config>,
    /// One that leads to another master, and waits until the present one has all its returns.
    next: Option<(Config, Masters)>,
    /// Why the files as they stand are not in use.
    complaint: Option<String>,
}

impl Configuration {
    pub fn new(config: Arc<Config>) -> Configuration {
        Configuration { current: config, next: None, complaint: None }
    }
}

impl Agent {
    pub(super) fn config(&self) -> Arc<Config> {
        self.configuration.borrow().current.clone()
    }

    pub(super) fn complaint(&self) -> Option<String> {
        self.configuration.borrow().complaint.clone()
    }

    pub(super) fn reload(self: &Rc<Self>) {
        self.read_configuration();
        self.settle();
    }

    /// Takes an edit into use unless it needs another connection, which is left to [`Agent::settle`].
    pub(super) fn read_configuration(self: &Rc<Self>) {
        let mut configuration = self.configuration.borrow_mut();
        let (config, masters) = match read_again(&configuration.current) {
            Ok(read) => read,
            Err(error) => {
                let complaint = format!("the minion keeps its old configuration: {error}");
                if configuration.complaint.replace(complaint.clone()).as_ref() != Some(&complaint) {
                    tracing::error!("{complaint}");
                }
                return;
            }
        };
        (configuration.complaint, configuration.next) = (None, None);
        if masters != *self.masters.borrow() {
            configuration.next = Some((config, masters));
        } else if config != *configuration.current {
            config.warnings().iter().for_each(|warning| tracing::warn!("{warning}"));
            let only_entries = config.differs_only_in_entries(&configuration.current);
            configuration.current = Arc::new(config);
            drop(configuration);
            self.replan();
            if !only_entries {
                self.report_grains();
                self.doubt_pillar();
            }
        }
    }

    /// Moves to another master if the configuration asks for it and nothing is owed to the present one.
    pub(super) fn settle(self: &Rc<Self>) {
        if self.link().is_some_and(|link| self.owes(&link)) {
            return;
        }
        let mut configuration = self.configuration.borrow_mut();
        let Some((config, masters)) = configuration.next.take() else { return };
        tracing::info!("the configuration has changed: connecting to {masters}");
        configuration.current = Arc::new(config);
        drop(configuration);
        // A longer or shorter list is no reason for the reactions to a minion's start.
        self.announced.set(self.announced.get() && masters.overlap(&self.masters.borrow()));
        self.standing.send_replace(Standing::Down(masters.not_yet_reached()));
        self.masters.send_replace(masters);
        self.replan();
        self.doubt_pillar();
    }
}

fn read_again(current: &Config) -> Result<(Config, Masters)> {
    let config = Config::load(current.origin().clone())?;
    config.check_restrictions()?;
    if (config.state_dir(), config.sock_dir()) != (current.state_dir(), current.sock_dir()) {
        bail!("a change of root_dir, state_dir or sock_dir needs a restart");
    }
    Masters::of(&config).map(|masters| (config, masters))
}
