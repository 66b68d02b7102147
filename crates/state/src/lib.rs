//! From SLS files to low state, a requisite graph and a run. Knows no particular state, and does no I/O.
//!
//! [`Top`] says which SLS files apply, [`High`] holds what they declare, [`compile`] orders it into a [`Program`],
//! and [`run`] carries that out. Files are reached through [`Tree`], and states through [`States`].

mod compile;
mod high;
mod keywords;
mod named;
mod outcome;
mod run;
mod top;
mod tree;

pub use compile::{Chunk, CompileOptions, Missing, Program, compile};
pub use high::{High, Loader};
pub use keywords::{global_arguments, is_global_argument};
pub use named::{MARK as RESULT_MARK, Register};
pub use outcome::{Outcome, Verdict};
pub use run::{Planned, REGISTERED, Report, RunOptions, States, Step, registered_view, run, run_id};
pub use top::{Merging, Selection, Top, TopOptions};
pub use tree::{Tree, sls_names};

type HashMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
type HashSet<T> = std::collections::HashSet<T, foldhash::fast::RandomState>;
type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
