//! Telling minions that the pillar has changed, without compiling anyone's.

use std::collections::HashMap;
use std::time::Duration;

use brine_cache::{Digest, FileServer, PinnedFiles, Snapshot};
use brine_data::{Result, Value, msgpack};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::TreeServer;

/// The keys of a pillar that a minion's daemon acts on.
const WORDS: [&str; 3] = ["schedule", "beacons", "mine_functions"];
const COMPILES_A_SECOND: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PillarMark {
    /// Of all pillar files. It outlasts a restart of the master.
    pub digest: Digest,
    /// False if no minion's pillar can hold anything for its daemon.
    pub automates: bool,
    /// The time over which the fleet spreads its questions after a change.
    pub spread: Duration,
}

#[derive(Default)]
pub(super) struct Marking {
    mark: Mutex<Option<PillarMark>>,
    last_scan: Mutex<Scan>,
}

#[derive(Default)]
struct Scan {
    snapshot: Option<Snapshot>,
    /// Whether each file holds one of the words.
    mentions: HashMap<Digest, bool>,
}

impl TreeServer {
    /// As of the last [`TreeServer::mark_pillar`]. It never blocks.
    pub fn pillar_mark(&self) -> Option<PillarMark> {
        *self.marking.mark.lock()
    }

    /// Reads only the files that have changed. `fleet_size` is asked only if any has.
    pub fn mark_pillar(&self, fleet_size: impl FnOnce() -> usize) -> Result<()> {
        let (mut last, snapshot) = (self.marking.last_scan.lock(), self.pillar.snapshot(None));
        if last.snapshot.is_some_and(|earlier| snapshot.continues(&earlier)) {
            return Ok(());
        }
        let files = PinnedFiles::new(self.pillar.clone(), None);
        let (mut contents, mut mentions) = (Vec::new(), HashMap::new());
        for environment in files.environments()? {
            for path in files.list(&environment, "")?.files {
                // One that cannot be read fails the pillars that need it, and no others.
                let Ok(Some(file)) = files.find(&environment, &path) else { continue };
                let read = || {
                    let Ok(Some(bytes)) = files.read(&environment, &path) else { return true };
                    let text = String::from_utf8_lossy(&bytes);
                    WORDS.iter().any(|word| text.contains(word))
                };
                mentions.insert(file.digest, last.mentions.get(&file.digest).copied().unwrap_or_else(read));
                contents.push((environment.clone(), path, file.digest));
            }
        }
        let external: Vec<Value> = self.config.get("ext_pillar")?;
        *self.marking.mark.lock() = Some(PillarMark {
            digest: Digest::of(&msgpack::encode(&(&contents, &external))?),
            automates: !external.is_empty() || mentions.values().any(|mentions| *mentions),
            spread: Duration::from_secs(fleet_size() as u64) / COMPILES_A_SECOND,
        });
        *last = Scan { snapshot: Some(snapshot), mentions };
        Ok(())
    }
}
