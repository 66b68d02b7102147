//! One job's dealings with its master.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::SystemTime;

use brine_cache::git::SourceStatus;
use brine_cache::{Answer, Edition, Origin, Query, Revision, Snapshot};
use brine_data::Result;
use parking_lot::Mutex;

use crate::uplink::unexpected_reply;
use crate::{TreeReply, TreeRequest, Uplink};

pub(crate) struct MasterLink {
    pub uplink: Arc<dyn Uplink>,
    pub revision: Option<Revision>,
    notices: Mutex<BTreeSet<String>>,
}

impl MasterLink {
    pub fn new(uplink: Arc<dyn Uplink>, revision: Option<Revision>) -> MasterLink {
        MasterLink { uplink, revision, notices: Mutex::default() }
    }

    pub fn is_offline(&self) -> bool {
        self.uplink.is_offline()
    }

    pub fn sources(&self) -> Result<Vec<SourceStatus>> {
        match self.uplink.ask(TreeRequest::Sources)? {
            TreeReply::Sources(sources) => Ok(sources),
            _ => Err(unexpected_reply()),
        }
    }

    pub fn note(&self, notices: Vec<String>) {
        self.notices.lock().extend(notices);
    }

    /// Says how old the kept copy of `what` is that an offline job uses.
    pub fn note_age(&self, what: &str, confirmed: Option<SystemTime>) {
        let Some(confirmed) = confirmed else { return };
        let age = match confirmed.elapsed().unwrap_or_default().as_secs() {
            seconds @ ..120 => format!("{seconds} seconds"),
            seconds @ ..7200 => format!("{} minutes", seconds / 60),
            seconds @ ..172_800 => format!("{} hours", seconds / 3600),
            seconds => format!("{} days", seconds / 86_400),
        };
        self.note(vec![format!("offline: the {what} is as the master served it {age} ago")]);
    }

    pub fn notices(&self) -> Vec<String> {
        self.notices.lock().iter().cloned().collect()
    }
}

impl Origin for MasterLink {
    fn edition(&self, held: Option<&Edition>) -> Result<Edition> {
        if let Some(held) = held.filter(|_| self.is_offline()) {
            return Ok(held.clone());
        }
        match self.uplink.ask(TreeRequest::Snapshot { revision: self.revision })? {
            TreeReply::Snapshot { snapshot, notices, options } => {
                self.note(notices);
                Ok(Edition { snapshot, options })
            }
            _ => Err(unexpected_reply()),
        }
    }

    fn answer(&self, snapshot: Snapshot, queries: Vec<Query>) -> Result<Vec<Result<Answer>>> {
        match self.uplink.ask(TreeRequest::Answers { snapshot, queries })? {
            TreeReply::Answers(answers) => Ok(answers),
            _ => Err(unexpected_reply()),
        }
    }

    fn read_piece(&self, environment: &str, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let (environment, path) = (environment.to_owned(), path.to_owned());
        match self.uplink.ask(TreeRequest::Piece { environment, path, offset, length: Some(length) })? {
            TreeReply::Piece(bytes) => Ok(bytes),
            _ => Err(unexpected_reply()),
        }
    }
}
