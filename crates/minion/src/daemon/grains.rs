//! Keeping the master's copy of the grains current, since targeting goes by it.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use brine_config::Config;
use brine_data::{Args, Result};
use brine_engine::Call;
use brine_system::daemon;
use brine_system::watch::FolderWatch;
use brine_wire::message::ToMaster;
use bytes::Bytes;
use tokio::task::spawn_local;

use super::Agent;
use crate::worker::Errand;

const LONGEST_GATHERING: Duration = Duration::from_secs(120);

/// One worker gathers at a time, so that an older report never overtakes a newer one.
pub struct Gathering {
    at_work: Cell<bool>,
    wanted: Cell<bool>,
    file_edited: Cell<Option<SystemTime>>,
}

impl Gathering {
    pub fn new(config: &Config) -> Gathering {
        Gathering { at_work: Cell::new(false), wanted: Cell::new(false), file_edited: Cell::new(file_edited(config)) }
    }

    pub fn is_at_work(&self) -> bool {
        self.at_work.get()
    }
}

impl Agent {
    pub(super) fn report_grains(self: &Rc<Self>) {
        let Some(link) = self.link() else { return };
        link.send(&ToMaster::Gathering, Bytes::new());
        self.gathering.wanted.set(true);
        if self.gathering.at_work.replace(true) {
            return;
        }
        let agent = self.clone();
        spawn_local(async move {
            while agent.gathering.wanted.take() {
                agent.gather().await.unwrap_or_else(|error| tracing::error!("cannot gather the grains: {error}"));
            }
            agent.gathering.at_work.set(false);
            agent.link().iter().for_each(|link| link.send(&ToMaster::Gathered, Bytes::new()));
            agent.grains_reported();
        });
    }

    pub(super) fn check_grains_file(self: &Rc<Self>) {
        let edited = file_edited(&self.config());
        if self.gathering.file_edited.replace(edited) != edited {
            self.report_grains();
            self.doubt_pillar();
        }
    }

    /// Grains come from the file `grains` and from the configuration. Where saving cannot be heard, as behind a
    /// link, the next job or heartbeat finds the edit.
    pub(super) async fn watch_for_edits(self: Rc<Self>) -> std::io::Result<()> {
        let (mut watch, folder) = (FolderWatch::new()?, self.config().origin().dir.clone());
        watch.add(&folder)?;
        let is_configuration = |name: &Path| {
            name.as_os_str() == "minion" || name.extension().is_some_and(|end| end == "conf" || end == "d")
        };
        let mut names = Vec::new();
        loop {
            // It may not exist yet.
            let _ = watch.add(&folder.join("minion.d"));
            if names.iter().map(Path::new).any(is_configuration) {
                self.read_configuration();
            }
            self.check_grains_file();
            names = watch.changed().await?;
        }
    }

    async fn gather(&self) -> Result<()> {
        let call = Call { function: "grains.items".to_owned(), args: Args::default() };
        self.run_unlisted(call, Errand::Grains, LONGEST_GATHERING).await.map(drop)
    }
}

fn file_edited(config: &Config) -> Option<SystemTime> {
    daemon::last_change(&config.origin().dir.join("grains"))
}
