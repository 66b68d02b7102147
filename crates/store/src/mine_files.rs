//! The mine of a single master: a file for each minion, all of them also held in memory.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_data::{Context, Result, Value, bail, error, msgpack};
use brine_engine::fleet::peers::Selection;
use brine_system::private::{self, Durability};
use brine_wire::MinionId;
use parking_lot::{Mutex, RwLock};

use crate::mine::{Holdings, Mine, MineEntry};

/// The digit is the format's version. A checksum of the rest follows, and then the rows in MessagePack.
const HEADER: &[u8] = b"brine-mine-1\n";

/// A name, the value's bytes, who may read it, and whether it was configured.
type Row = (String, Value, Option<Selection>, bool);

pub(crate) struct MineFiles {
    folder: PathBuf,
    held: RwLock<BTreeMap<MinionId, Holdings>>,
    /// One minion's edits take turns, while those of different minions mostly wait for the disk together.
    turns: [Mutex<()>; 32],
    hasher: RandomState,
}

impl MineFiles {
    /// A file that cannot be read is passed over: its minion sends the configured functions again.
    pub fn open(folder: &Path) -> Result<MineFiles> {
        private::create_dir(folder)?;
        let mut held = BTreeMap::new();
        for file in fs::read_dir(folder).context(|| format!("cannot list {}", folder.display()))?.flatten() {
            let Some(minion) = file.file_name().to_str().and_then(|name| name.parse::<MinionId>().ok()) else {
                // The draft of a write that was cut short.
                let _ = fs::remove_file(file.path());
                continue;
            };
            match fs::read(file.path()).context(|| "cannot read it").and_then(|bytes| decode(&bytes)) {
                Ok(holdings) => drop(held.insert(minion, holdings)),
                Err(error) => {
                    tracing::warn!("passing over {}: {error}", file.path().display());
                    held.insert(minion, Holdings::new());
                }
            }
        }
        let (turns, hasher) = Default::default();
        Ok(MineFiles { folder: folder.to_owned(), held: RwLock::new(held), turns, hasher })
    }
}

impl Mine for MineFiles {
    fn named(&self, name: &str) -> Result<Vec<(MinionId, Arc<MineEntry>)>> {
        let held = self.held.read();
        Ok(held.iter().filter_map(|(minion, own)| own.get(name).map(|entry| (minion.clone(), entry.clone()))).collect())
    }

    fn of(&self, minion: &MinionId) -> Result<Holdings> {
        Ok(self.held.read().get(minion).cloned().unwrap_or_default())
    }

    fn holders(&self) -> Result<Vec<MinionId>> {
        Ok(self.held.read().keys().cloned().collect())
    }

    fn edit(&self, minion: &MinionId, edit: &dyn Fn(&mut Holdings) -> Result<()>) -> Result<()> {
        let _turn = self.turns[self.hasher.hash_one(minion) as usize % self.turns.len()].lock();
        let (before, path) = (self.held.read().get(minion).cloned(), self.folder.join(minion.as_str()));
        let mut after = before.clone().unwrap_or_default();
        edit(&mut after)?;
        if after.is_empty() && before.is_some() {
            self.held.write().remove(minion);
            fs::remove_file(&path).context(|| format!("cannot remove {}", path.display()))?;
            private::sync_folder(&self.folder)?;
        } else if after != before.unwrap_or_default() {
            private::write(&path, &encode(&after)?, Durability::Synced)?;
            self.held.write().insert(minion.clone(), after);
        }
        Ok(())
    }
}

fn encode(holdings: &Holdings) -> Result<Vec<u8>> {
    let rows = holdings
        .iter()
        .map(|(name, entry)| (name, Value::Bytes(entry.value.clone()), &entry.readers, entry.configured));
    let rows = msgpack::encode(&rows.collect::<Vec<_>>())?;
    Ok([HEADER, &crc32fast::hash(&rows).to_be_bytes(), &rows].concat())
}

fn decode(bytes: &[u8]) -> Result<Holdings> {
    let rest = bytes.strip_prefix(HEADER).ok_or_else(|| error!("it is damaged or of another version"))?;
    let intact = rest.split_first_chunk().filter(|(sum, rows)| u32::from_be_bytes(**sum) == crc32fast::hash(rows));
    let (_, rows) = intact.ok_or_else(|| error!("it is damaged"))?;
    let entry = |(name, value, readers, configured): Row| {
        let Value::Bytes(value) = value else { bail!("it is damaged") };
        Ok((name, Arc::new(MineEntry { value, readers, configured })))
    };
    msgpack::decode::<Vec<Row>>(rows)?.into_iter().map(entry).collect()
}
