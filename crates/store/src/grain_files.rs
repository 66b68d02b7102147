//! The grains of a single master, a file for each minion. They are a cache, so no write is synced and damage is a
//! miss. In sled, values of this size would cost more memory than the connections do.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use brine_data::{Context, Result};
use brine_system::private::{self, Durability};
use brine_wire::MinionId;

/// The digit is the format's version. A checksum of the rest follows, and then the grains in MessagePack.
const HEADER: &[u8] = b"brine-grains-1\n";

pub(crate) struct GrainFiles(PathBuf);

impl GrainFiles {
    pub fn open(folder: &Path) -> Result<GrainFiles> {
        private::create_dir(folder).map(|()| GrainFiles(folder.to_owned()))
    }

    pub fn set(&self, minion: &MinionId, grains: Option<&[u8]>) -> Result<()> {
        let path = self.0.join(minion.as_str());
        // First, so that a full disk leaves none in the place of newer ones, and because ext4 syncs a replacement.
        match fs::remove_file(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => removed.context(|| format!("cannot remove {}", path.display()))?,
        }
        let Some(grains) = grains else { return Ok(()) };
        private::write(&path, &[HEADER, &crc32fast::hash(grains).to_be_bytes(), grains].concat(), Durability::Cached)
    }

    pub fn all(&self) -> Result<Vec<(MinionId, Vec<u8>)>> {
        let read = |file: fs::DirEntry| {
            let (minion, bytes) = (file.file_name().to_str()?.parse().ok()?, fs::read(file.path()).ok()?);
            let (sum, grains) = bytes.strip_prefix(HEADER)?.split_first_chunk()?;
            (u32::from_be_bytes(*sum) == crc32fast::hash(grains)).then(|| (minion, grains.to_vec()))
        };
        let files = fs::read_dir(&self.0).context(|| format!("cannot list {}", self.0.display()))?;
        Ok(files.flatten().filter_map(read).collect())
    }
}
