//! What brine's own workings need from Unix. `windows` has the same modules with the same names in them.

pub mod console;
pub mod ipc;
pub mod lock;
pub mod portable;
pub mod signals;
pub mod watch;
