//! The minion daemon's schedule, beacons and bus.

pub trait Automation: Send + Sync {}
