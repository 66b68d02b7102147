//! The pillar: its top file, includes and merging, and where each part may be rendered. Nothing here does I/O.
//!
//! Whoever holds the pillar tree calls [`assign`], which gives one minion's [`Assignment`]. The minion calls
//! [`Assignment::assemble`] on it. A masterless run takes the same two steps, and so does a master that needs a
//! whole pillar for targeting.

mod assignment;
mod bundle;
mod compile;
mod origins;
mod settings;
mod sls;
mod top;

pub use assignment::{Assignment, Contents, Unit};
use brine_data::{Args, Map, Result};
use brine_render::{Disclosure, Rendered};
use brine_target::Target;
pub use bundle::Bundle;
pub use compile::{assign, explain};
pub use origins::{Definition, Source};
pub use settings::{Placement, Settings, Shared};

/// One file of the pillar tree.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub environment: &'a str,
    pub path: &'a str,
    pub source: &'a [u8],
    pub variables: &'a Map,
}

/// The pillar tree, and the minion that it is compiled for. Where a method takes `pillar`, that is what templates
/// and matchers see under the name: only what external pillars have given before.
pub trait Tree {
    fn environments(&self) -> Result<Vec<String>>;
    fn read(&self, environment: &str, path: &str) -> Result<Option<Vec<u8>>>;
    /// The paths of all files at any depth below `folder`.
    fn list(&self, environment: &str, folder: &str) -> Result<Vec<String>>;
    fn render(&self, file: File<'_>, pillar: &Map) -> Result<Rendered>;
    fn disclosure(&self, file: File<'_>) -> Disclosure;
    /// The paths that a file may import, or why they cannot be known.
    fn imports(&self, file: File<'_>, is_imported: bool) -> Result<Vec<String>, &'static str>;
    fn matches(&self, target: &Target, pillar: &Map) -> Result<bool>;
    fn external(&self, name: &str, args: Args, pillar: &Map) -> Result<External<'_>>;
    /// The URL of the git repository that this tree is in.
    fn repository(&self) -> Option<String>;
}

/// What an external pillar gives.
pub enum External<'a> {
    Values(Map),
    /// Further trees, each to be compiled for one environment with its own top file.
    Trees(Vec<(String, Box<dyn Tree + 'a>)>),
}
