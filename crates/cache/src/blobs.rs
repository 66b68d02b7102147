//! File contents from the master, kept under their hash and checked whenever they are used.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use brine_data::Result;

use crate::download::{Pieces, download};
use crate::{Digest, FileInfo, Folder};

const SHELF: &str = "blobs";

pub(crate) struct Blobs {
    folder: Arc<Folder>,
}

impl Blobs {
    pub fn new(folder: Arc<Folder>) -> Blobs {
        Blobs { folder }
    }

    pub fn verified_path(&self, digest: Digest) -> Option<PathBuf> {
        let path = self.folder.path(SHELF, digest);
        (File::open(&path).and_then(Digest::of_reader).ok()? == digest).then_some(path)
    }

    pub fn unverified_path(&self, digest: Digest) -> Option<PathBuf> {
        Some(self.folder.path(SHELF, digest)).filter(|path| path.exists())
    }

    pub fn has_folder(&self) -> bool {
        self.folder.root().join(SHELF).is_dir()
    }

    pub fn store_with(&self, digest: Digest, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<PathBuf> {
        self.folder.write_with(SHELF, digest, fill)
    }

    /// Downloads a file in constant memory.
    pub fn store(&self, name: &str, info: FileInfo, piece: Pieces<'_>) -> Result<PathBuf> {
        self.store_with(info.digest, |file| download(name, info, piece, file))
    }

    /// Works even if the cache cannot be written.
    pub fn read_or_store(&self, name: &str, info: FileInfo, piece: Pieces<'_>) -> Result<Vec<u8>> {
        let stored = std::fs::read(self.folder.path(SHELF, info.digest)).ok();
        if let Some(contents) = stored.filter(|contents| Digest::of(contents) == info.digest) {
            return Ok(contents);
        }
        let mut contents = Vec::new();
        download(name, info, piece, &mut contents)?;
        self.folder.keep(SHELF, info.digest, &contents);
        Ok(contents)
    }
}
