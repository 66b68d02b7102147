//! What brine needs from Windows. The public modules have twins in `unix`, with the same names in them.

pub(crate) mod accounts;
pub mod console;
pub(crate) mod daemon;
pub(crate) mod ffi;
pub mod ipc;
pub mod lock;
pub mod portable;
pub(crate) mod private;
pub(crate) mod processes;
pub(crate) mod registry;
pub(crate) mod security;
pub(crate) mod service_manager;
pub mod signals;
pub(crate) mod supervised;
pub(crate) mod watch;
