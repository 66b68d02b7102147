//! Keys, dispatch, the file server and the event bus.
//!
//! Connections are tokio tasks. All that decides the fate of a job happens on one thread, in `dispatch`. Whatever
//! reads trees, keys or the store runs on blocking threads.

mod access;
pub mod api;
mod audit;
mod bus;
pub mod cluster;
mod daemon;
mod dispatch;
mod grains;
pub mod keys;
mod local;
mod metrics;
mod network;
mod orchestrate;
mod peers;
mod publish;
mod reactor;
mod roster;
mod runners;
mod salt_sockets;
mod schedule;
mod settings;
mod surroundings;
mod targeting;
mod wheel;

use daemon::Master;
pub use daemon::run;
pub use grains::cached_grains;
