//! The small files that a job has read. One template or macro file often serves hundreds of renders.

use std::collections::HashMap;

use brine_cache::{Digest, FileServer};
use brine_data::Result;
use parking_lot::Mutex;

const LARGEST: u64 = 256 << 10;
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Sources(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    contents: HashMap<Digest, Vec<u8>>,
    bytes: usize,
}

impl Sources {
    pub fn read(&self, tree: &dyn FileServer, environment: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(info) = tree.find(environment, path)? else { return Ok(None) };
        if let Some(known) = self.0.lock().contents.get(&info.digest) {
            return Ok(Some(known.clone()));
        }
        let read = tree.read(environment, path)?;
        let mut kept = self.0.lock();
        if let Some(contents) = read.as_ref().filter(|_| info.size <= LARGEST && kept.bytes < MOST_BYTES) {
            kept.bytes += contents.len();
            kept.contents.insert(info.digest, contents.clone());
        }
        Ok(read)
    }
}
