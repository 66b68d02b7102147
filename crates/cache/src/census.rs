//! One digest for all that is in a tree's folders, by which masters tell whether they serve the same.

use std::sync::Arc;
use std::time::Instant;

use brine_data::{Result, msgpack};
use parking_lot::Mutex;

use crate::{Digest, FileServer, PinnedFiles, Roots, Snapshot, WatchedTree};

/// It watches the tree apart from jobs, whose sweeps look only at the files in use.
pub struct Census {
    tree: Arc<WatchedTree>,
    last: Mutex<Option<(Snapshot, Digest)>>,
}

impl Census {
    /// Git is left out: every master fetches it for each job.
    pub fn of(roots: &Roots) -> Census {
        Census { tree: Arc::new(WatchedTree::new(roots.without_git(), 0, Instant::now())), last: Mutex::default() }
    }

    /// It reads only the files that have changed.
    pub fn digest(&self) -> Result<Digest> {
        let (mut last, snapshot) = (self.last.lock(), self.tree.snapshot(None));
        if let Some((_, digest)) = last.filter(|(earlier, _)| snapshot.continues(earlier)) {
            return Ok(digest);
        }
        let (files, mut contents) = (PinnedFiles::new(self.tree.clone(), None), Vec::new());
        for environment in files.environments()? {
            // Two clones of one commit differ in there.
            let is_content = |path: &String| !path.split('/').any(|step| step == ".git");
            for path in files.list(&environment, "")?.files.into_iter().filter(is_content) {
                let digest = files.find(&environment, &path).ok().flatten().map(|file| file.digest);
                contents.push((environment.clone(), path, digest));
            }
        }
        contents.sort_by(|one, other| (&one.0, &one.1).cmp(&(&other.0, &other.1)));
        Ok(last.insert((snapshot, Digest::of(&msgpack::encode(&contents)?))).1)
    }
}
