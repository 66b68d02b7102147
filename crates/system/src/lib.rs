//! The host: files, processes, packages, services and accounts. Code for particular systems lives only here.
//!
//! Whatever changes the managed host takes a [`Permit`], which planning code is never given.

pub mod accounts;
pub mod daemon;
pub mod facts;
pub mod firewall;
pub mod fs;
pub mod heap;
mod host;
pub mod locale;
pub mod notify;
pub mod owner;
pub mod packages;
pub mod private;
pub mod process;
pub mod services;
pub mod settings;
pub mod watch;

pub use host::{Foreseen, Host, Permit};
