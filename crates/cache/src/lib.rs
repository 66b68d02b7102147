//! Revisions, content-addressed blobs, and renders keyed by what they read.

mod digest;
mod files;

pub use digest::Digest;
pub use files::{FileInfo, FileServer, Listing, Revision};
