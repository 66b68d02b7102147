//! Templates rendered through the crate's interface, in a small world held in memory.

mod disclosure;
mod errors;
mod fuzz;
mod interface;
mod limits;
mod probes;
mod support;
