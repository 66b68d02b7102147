//! The cap on connections that have not yet shown an accepted key.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

const MOST: usize = 2048;
const MOST_FROM_ONE_ADDRESS: usize = 256;
/// When there is no room, a handshake that is older than this gives way. Strangers who only sit on their
/// connections thus keep nobody out, while those of a crowd that is making progress are left to finish.
const PROTECTED: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Handshakes(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    entered: u64,
    /// Oldest first.
    places: BTreeMap<u64, Occupant>,
}

struct Occupant {
    address: IpAddr,
    since: Instant,
    evict: Arc<Notify>,
}

pub struct Place {
    number: u64,
    evict: Arc<Notify>,
    handshakes: Handshakes,
}

impl Handshakes {
    pub fn new() -> Handshakes {
        Handshakes(Arc::default())
    }

    pub fn enter(&self, address: IpAddr) -> Option<Place> {
        let mut waiting = self.0.lock();
        let neighbours = || waiting.places.iter().filter(|(_, occupant)| occupant.address == address);
        let rival = if neighbours().count() >= MOST_FROM_ONE_ADDRESS {
            neighbours().next()
        } else {
            waiting.places.first_key_value().filter(|_| waiting.places.len() >= MOST)
        };
        if let Some((&number, occupant)) = rival {
            if occupant.since.elapsed() < PROTECTED {
                return None;
            }
            occupant.evict.notify_one();
            waiting.places.remove(&number);
        }
        waiting.entered += 1;
        let (number, evict) = (waiting.entered, Arc::new(Notify::new()));
        waiting.places.insert(number, Occupant { address, since: Instant::now(), evict: evict.clone() });
        Some(Place { number, evict, handshakes: self.clone() })
    }
}

impl Place {
    pub async fn lost(&self) {
        self.evict.notified().await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.handshakes.0.lock().places.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_address_cannot_take_every_place_and_loiterers_give_way() {
        let (handshakes, crowded) = (Handshakes::new(), IpAddr::from([127, 0, 0, 1]));
        let places: Vec<Place> = (0..MOST).filter_map(|_| handshakes.enter(crowded)).collect();
        assert_eq!(places.len(), MOST_FROM_ONE_ADDRESS);
        let others: Vec<Place> =
            (0..2 * MOST).filter_map(|n| handshakes.enter([127, 1, 0, (n % 200) as u8].into())).collect();
        assert_eq!(places.len() + others.len(), MOST);

        handshakes.0.lock().places.values_mut().for_each(|occupant| occupant.since -= PROTECTED);
        let newcomer = handshakes.enter(crowded);
        assert!(newcomer.is_some());
        assert!(!handshakes.0.lock().places.contains_key(&places[0].number));
        assert_eq!(handshakes.0.lock().places.len(), MOST);
    }
}
