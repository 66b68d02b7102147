//! The one executor: a job and its setting in, a return out. Also the master's end of it, [`TreeServer`].

pub mod check;
mod context;
mod execute;
mod gpg;
mod job;
mod pillar;
pub mod reactor;
mod secrets;
mod server;
mod trees;
mod uplink;
mod veil;

pub use brine_cache::Revision;
pub use brine_modules::{Fleet, RunningJob, fleet};
pub use execute::{execute, prepare_process};
pub use job::{Call, JobSpec, Return, Scheduled, Setting};
pub use server::{KnownGrains, OnMasterCall, PillarMark, Served, TreeServer};
pub use uplink::{DefinitionsRequest, Offline, PillarReply, PillarRequest, TreeReply, TreeRequest, Uplink};
pub use veil::Veil;
