//! Temporary hosts and fleets to run the binary on.

mod bus;
mod fleet;
mod gate;
mod host;
mod peer;
mod ports;
mod process;
mod web;

use std::time::{Duration, Instant};

pub use bus::Listener;
pub use fleet::Fleet;
pub use gate::Gate;
pub use host::Host;
pub use peer::Peer;
pub use ports::free_port;
pub use process::{Outcome, Running, brine};
pub use web::Web;

/// Long enough for a loaded machine. A test that passes never waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `probe` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
