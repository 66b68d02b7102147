//! Groups of options that several commands share.

mod arguments;
mod output;
mod setup;

pub use arguments::ArgumentFlags;
pub use output::OutputFlags;
pub use setup::{LogLevelFlag, SetupFlags};

use crate::invocation::Refused;

pub const NO_EXECUTORS: Refused = (&["--module-executors", "--executor-opts"], "jobs run as the minion's user");
pub const NO_RETURNERS: Refused =
    (&["--return", "--return_config", "--return_kwargs"], "returns are kept by the master and published as events");
pub const NO_PROFILER: Refused = (&["--enable-profiling", "--profiling-path"], "each state reports its own duration");
