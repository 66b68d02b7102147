//! From SLS files to low state, a requisite graph and a run. Knows no particular state.

mod outcome;

pub use outcome::{Outcome, Verdict};
