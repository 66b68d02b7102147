//! Trees served from git. Files are read from a bare mirror's objects, so there is no checkout that could be
//! half updated or damaged unnoticed.

mod access;
mod commit;
mod mirror;
mod objects;
mod remote;

pub use access::Access;
pub(crate) use commit::{Blob, Mount};
pub(crate) use mirror::Refs;
pub use mirror::{Mirror, Mirrors};
pub use remote::{Layout, Placing, RefKind, Remote, SourceStatus};
