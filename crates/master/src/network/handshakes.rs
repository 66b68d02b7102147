//! The cap on connections that have not yet shown an accepted key.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;

const MOST: usize = 2048;
const MOST_FROM_ONE_ADDRESS: usize = 256;
/// When there is no room, a handshake that is older than this gives way. Strangers who only sit on their
/// connections thus keep nobody out.
const PROTECTED: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Handshakes(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    entered: u64,
    /// Oldest first.
    places: BTreeMap<u64, Occupant>,
    by_address: HashMap<IpAddr, usize>,
    /// When a minion was last admitted, and how long that had taken.
    latest: Option<(Instant, Duration)>,
}

impl Waiting {
    /// In a crowd every handshake is slow. Ending them just before they are done would waste all the master's time.
    fn protection(&self) -> Duration {
        let lately = self.latest.filter(|(admitted, _)| admitted.elapsed() < PROTECTED);
        lately.map_or(PROTECTED, |(_, taken)| PROTECTED.max(2 * taken))
    }

    fn remove(&mut self, number: u64) -> Option<Occupant> {
        let occupant = self.places.remove(&number)?;
        if let Entry::Occupied(mut count) = self.by_address.entry(occupant.address) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        Some(occupant)
    }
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
        let rival = if waiting.by_address.get(&address).is_some_and(|count| *count >= MOST_FROM_ONE_ADDRESS) {
            waiting.places.iter().find(|(_, occupant)| occupant.address == address)
        } else {
            waiting.places.first_key_value().filter(|_| waiting.places.len() >= MOST)
        };
        if let Some((&number, occupant)) = rival {
            if occupant.since.elapsed() < waiting.protection() {
                return None;
            }
            occupant.evict.notify_one();
            waiting.remove(number);
        }
        *waiting.by_address.entry(address).or_default() += 1;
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

    /// Only an accepted key counts, so that strangers cannot lengthen their own stay.
    pub fn leave_admitted(self) {
        let mut waiting = self.handshakes.0.lock();
        if let Some(occupant) = waiting.remove(self.number) {
            waiting.latest = Some((Instant::now(), occupant.since.elapsed()));
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.handshakes.0.lock().remove(self.number);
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

        drop((places, others, newcomer));
        assert!(handshakes.0.lock().by_address.is_empty());
    }

    #[test]
    fn a_slow_crowd_is_left_to_finish_while_some_of_it_gets_in() {
        let (handshakes, address) = (Handshakes::new(), IpAddr::from([127, 0, 0, 1]));
        let mut places: Vec<Place> = (0..MOST_FROM_ONE_ADDRESS).filter_map(|_| handshakes.enter(address)).collect();
        handshakes.0.lock().places.values_mut().for_each(|occupant| occupant.since -= 2 * PROTECTED);
        places.remove(0).leave_admitted();
        places.extend(handshakes.enter(address));
        assert!(handshakes.enter(address).is_none());

        handshakes.0.lock().latest.iter_mut().for_each(|(admitted, _)| *admitted -= PROTECTED);
        assert!(handshakes.enter(address).is_some());
    }
}
