//! Large outcomes, a file each. The segment holds only a note of the file, which is dropped with it.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result, bail, msgpack};
use brine_system::private::{self, Durability};
use brine_wire::Jid;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub const LARGE: usize = 1 << 20;
/// Starts a note. No MessagePack value starts with it.
pub const NOTE: u8 = 0xc1;

pub struct Large {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Note {
    segment: u64,
    serial: i64,
    checksum: u32,
}

impl Large {
    pub fn within(store: &Path) -> Large {
        Large { folder: store.join("large") }
    }

    /// What to write in the segment. If the file cannot be written, that is the outcome itself.
    pub fn put_aside(&self, outcome: Bytes, current_segment: impl FnOnce() -> u64) -> Bytes {
        if outcome.len() <= LARGE {
            return outcome;
        }
        let serial = Jid::for_master().micros();
        let note = Note { segment: current_segment(), serial, checksum: crc32fast::hash(&outcome) };
        match private::write(&self.path(&note), &outcome, Durability::Synced).and_then(|()| msgpack::encode(&note)) {
            Ok(note) => [&[NOTE], &note[..]].concat().into(),
            Err(error) => {
                tracing::warn!("{error}");
                outcome
            }
        }
    }

    /// The outcome that a segment's value stands for. `None` if its file has been dropped.
    pub fn resolve(&self, value: &[u8]) -> Result<Option<Bytes>> {
        let Some(note) = value.strip_prefix(&[NOTE]) else { return Ok(Some(Bytes::copy_from_slice(value))) };
        let note: Note = msgpack::decode(note)?;
        let path = self.path(&note);
        let outcome = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context(|| format!("cannot read {}", path.display()))?,
        };
        if crc32fast::hash(&outcome) != note.checksum {
            bail!("{} is damaged", path.display());
        }
        Ok(Some(outcome.into()))
    }

    /// The bytes that belong to each segment.
    pub fn sizes(&self) -> HashMap<u64, u64> {
        let mut sizes = HashMap::new();
        for (segment, file) in self.files() {
            *sizes.entry(segment).or_default() += file.metadata().map_or(0, |metadata| metadata.len());
        }
        sizes
    }

    pub fn drop_up_to(&self, last: u64) {
        for (_, file) in self.files().filter(|(segment, _)| *segment <= last) {
            if let Err(error) = fs::remove_file(file.path()) {
                tracing::warn!("cannot remove {}: {error}", file.path().display());
            }
        }
    }

    fn files(&self) -> impl Iterator<Item = (u64, fs::DirEntry)> {
        let segment_of = |file: &fs::DirEntry| file.file_name().to_str()?.split_once('-')?.0.parse().ok();
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        files.filter_map(move |file| Some((segment_of(&file)?, file)))
    }

    fn path(&self, note: &Note) -> PathBuf {
        self.folder.join(format!("{:010}-{}", note.segment, note.serial))
    }
}
