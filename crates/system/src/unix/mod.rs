//! What brine's own workings need from Unix. `windows` has the same modules with the same names in them.

mod absent;
pub(crate) mod accounts;
pub mod console;
pub(crate) mod daemon;
pub mod ipc;
pub mod lock;
pub mod portable;
pub(crate) mod private;
pub mod signals;
pub(crate) mod watch;

pub(crate) use absent::{registry, service_manager};
