//! Counting what each visitor does in a minute.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const WINDOW: Duration = Duration::from_secs(60);
/// With this many in one window, newcomers count as over the limit until the next.
const MOST_KEYS: usize = 200_000;

pub struct Throttle<K>(Mutex<(Instant, HashMap<K, usize>)>);

impl<K> Default for Throttle<K> {
    fn default() -> Self {
        Throttle(Mutex::new((Instant::now(), HashMap::new())))
    }
}

impl<K: Hash + Eq> Throttle<K> {
    /// A limit of 0 is none.
    pub fn has_reached(&self, key: &K, limit: usize) -> bool {
        limit > 0 && self.with(|counts| counts.get(key).map_or(counts.len() >= MOST_KEYS, |count| *count >= limit))
    }

    pub fn count(&self, key: K) {
        self.with(|counts| {
            if counts.len() < MOST_KEYS || counts.contains_key(&key) {
                *counts.entry(key).or_default() += 1;
            }
        });
    }

    fn with<T>(&self, act: impl FnOnce(&mut HashMap<K, usize>) -> T) -> T {
        let mut window = self.0.lock();
        if window.0.elapsed() >= WINDOW {
            *window = (Instant::now(), HashMap::new());
        }
        act(&mut window.1)
    }
}

/// One IPv6 host has a whole /64 to choose from.
pub fn host_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}
