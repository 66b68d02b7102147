//! Ports for the daemons of tests.

use std::net::TcpStream;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Each is given out once, and lies below the range from which the kernel could hand it to someone else meanwhile.
pub fn free_port() -> u16 {
    const FIRST: u32 = 16_000;
    const COUNT: u32 = 16_000;
    // Test processes that run side by side start in different places.
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(..COUNT).into());
    let mut ports = (0..COUNT).map(|_| (FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT) as u16);
    // Binding to find out could leave the socket open for a moment in a child that another thread has just forked.
    ports.find(|port| TcpStream::connect(("127.0.0.1", *port)).is_err()).expect("every port is taken")
}
