//! Files on Windows. They have no mode and no numbered owner, so [`Attributes`] say nothing here: whoever takes them
//! from a user refuses them first. A new file gets the access list of its folder, and a replaced one keeps its own.
//!
//! [`Attributes`]: super::Attributes

pub mod entries;
pub mod look;
pub mod replace;
pub mod tree;

use std::io;
use std::path::{Path, PathBuf};

/// Has `create` make an entry beside `path`, which then takes its place.
fn swap_in(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let passing: PathBuf = path.with_file_name(super::passing_name());
    let outcome = create(&passing).and_then(|()| crate::windows::private::rename_patiently(&passing, path));
    if outcome.is_err() {
        let _ = std::fs::remove_file(&passing).or_else(|_| std::fs::remove_dir(&passing));
    }
    outcome
}
