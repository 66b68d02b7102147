//! What the two daemons and their workers need from the operating system.

use std::time::Duration;

use nix::time::{ClockId, clock_gettime};

/// A clock that is never set, and that keeps counting while the host sleeps.
pub fn steady_time() -> Duration {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from).unwrap_or_default()
}
