//! Revisions, content-addressed blobs, and renders keyed by what they read.
//!
//! A job reads a tree through a [`FileServer`]: [`LocalFiles`] without a master, [`RemoteFiles`] with one, whose
//! other end is a [`WatchedTree`]. Everything kept on disk sits in a [`Folder`] and may vanish at any moment.

mod blobs;
mod census;
mod digest;
mod download;
pub mod exact;
mod files;
mod folder;
pub mod git;
mod listing;
mod local;
mod probe;
mod remote;
mod roots;
mod vault;
mod watched;

pub use census::Census;
pub use digest::Digest;
pub use files::{Answer, FileInfo, FileServer, Listing, Query};
pub use folder::{Folder, Usage};
pub use listing::Ignored;
pub use local::LocalFiles;
pub use remote::{Edition, LARGEST_KEPT, Origin, RemoteFiles, Shelf};
pub use roots::{Backend, Folders, Roots};
pub use vault::Vault;
pub use watched::{PinnedFiles, Revision, Snapshot, WatchedTree};
