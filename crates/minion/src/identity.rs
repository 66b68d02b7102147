//! The minion's own key, and the one that is about to take its place.

use std::io::ErrorKind;
use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Context, Result};
use brine_system::private;
use brine_wire::{KeyPair, key_folder};

const PRESENT: &str = "minion";
const NEXT: &str = "minion_next";

#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    folder: PathBuf,
}

impl Identity {
    pub fn of(config: &Config) -> Identity {
        Identity { folder: key_folder(config.pki_dir()) }
    }

    /// It is made if there is none yet.
    pub fn present(&self) -> Result<KeyPair> {
        KeyPair::load_or_create(&self.folder, PRESENT)
    }

    pub fn existing(&self) -> Result<Option<KeyPair>> {
        KeyPair::read(&self.file(PRESENT, "pem"))
    }

    /// What a rotation that was cut short has left. The master may have accepted it already.
    pub fn next(&self) -> Result<Option<KeyPair>> {
        KeyPair::read(&self.file(NEXT, "pem"))
    }

    /// Puts `next` in the present key's place, unless another process has done so.
    pub fn promote(&self, next: &KeyPair) -> Result<()> {
        if self.next()?.is_none_or(|stored| stored.public() != next.public()) {
            return Ok(());
        }
        next.public().write(&self.file(PRESENT, "pub"))?;
        let _ = std::fs::remove_file(self.file(NEXT, "pub"));
        match std::fs::rename(self.file(NEXT, "pem"), self.file(PRESENT, "pem")) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
            renamed => renamed.context(|| format!("cannot replace the key in {}", self.folder.display())),
        }?;
        private::sync_folder(&self.folder)
    }

    /// The master's key, as it was last seen.
    pub fn pin_file(&self) -> PathBuf {
        self.file("minion_master", "pub")
    }

    fn file(&self, name: &str, extension: &str) -> PathBuf {
        self.folder.join(name).with_extension(extension)
    }
}
