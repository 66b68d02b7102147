//! The host: files, processes, packages, services and accounts. Code for particular systems lives only here.
//!
//! Whatever changes the managed host takes a [`Permit`], which planning code is never given.

pub mod accounts;
pub mod daemon;
pub mod descriptors;
pub mod facts;
pub mod firewall;
pub mod fs;
pub mod heap;
mod host;
pub mod locale;
pub mod notify;
mod os;
pub mod owner;
pub mod packages;
pub mod private;
pub mod process;
pub mod registry;
pub mod services;
pub mod settings;
#[cfg(unix)]
mod unix;
pub mod watch;
#[cfg(windows)]
mod windows;

pub use host::{Foreseen, Host, Permit};
pub use native::{console, ipc, lock, portable, signals};
pub use os::{LINE_ENDING, Signal, Stamp, WINDOWS, not_on_windows, with_line_endings};
#[cfg(unix)]
use unix as native;
#[cfg(windows)]
use windows as native;
