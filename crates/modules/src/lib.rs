//! Grains, execution functions and states.

mod access;
mod declared;
pub mod extensions;
mod families;
pub mod fleet;
pub mod grains;
mod inspection;
mod job;
mod master;
mod plan;
mod platform;
pub mod reference;
pub mod registry;
mod sources;

pub use access::{Reader, Writer};
use brine_macros::{function, state};
pub use declared::{Declared, Effect, Function, Module, StateFunction};
pub use families::state::{JobTree, StateKind};
pub use fleet::{Fleet, RunningJob};
pub use inspection::{CacheStatus, Inspection, RenderNote, Reuse};
pub use job::{Caller, Job, JobInfo, Purpose, RenderRequest, Scope};
pub use master::STARTED_AS;
pub use plan::{Change, Plan};
