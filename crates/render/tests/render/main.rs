//! Templates rendered through the crate's interface, in a small world held in memory.

mod probes;
mod support;
