//! Which minions are accepted and which are connected. The stored keys have the last word.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use brine_cache::Digest;
use brine_data::{Result, bail};
use brine_store::postgres::{Note, Presence};
use brine_store::{Postgres, Store};
use brine_system::daemon;
use brine_wire::delivery::Session;
use brine_wire::message::{self, ToMinion};
use brine_wire::{MinionId, Outbox, PublicKey};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::dispatch::Dispatcher;
use crate::grains::GrainCache;
use crate::keys::{KeyState, Keys};

/// The daemon's, and those of calls that go round it.
const MOST_CONNECTIONS_OF_ONE: usize = 32;
/// A folder that changed more recently may change again without its time showing it.
const SETTLED: Duration = Duration::from_secs(2);

pub struct Roster {
    pub keys: Keys,
    pub grains: GrainCache,
    dispatcher: Dispatcher,
    store: Arc<dyn Store>,
    database: Option<Postgres>,
    admitted: AtomicU64,
    listing: Mutex<Listing>,
    grain_modules: Mutex<Option<Vec<(String, Digest)>>>,
    peers: Mutex<HashMap<MinionId, Vec<Peer>>>,
}

#[derive(Default)]
struct Listing {
    ids: Arc<Vec<MinionId>>,
    /// The folder's time of change, for as long as which the listing holds.
    holds_for: Option<SystemTime>,
    /// The database's version of the keys.
    version: i64,
}

#[derive(Clone)]
pub struct Peer {
    pub number: u64,
    pub key: PublicKey,
    pub outbox: Arc<Outbox>,
    pub address: IpAddr,
    pub version: String,
    /// It has said `Hello`.
    pub takes_jobs: bool,
}

impl Peer {
    fn presence(&self) -> Presence {
        Presence { address: self.address.to_string(), version: self.version.clone() }
    }
}

impl Roster {
    pub fn new(
        keys: Keys,
        store: Arc<dyn Store>,
        database: Option<Postgres>,
        dispatcher: Dispatcher,
    ) -> Result<Roster> {
        let grains = GrainCache::load(store.clone(), database.clone())?;
        let (admitted, listing, grain_modules, peers) = Default::default();
        let roster = Roster { keys, grains, dispatcher, store, database, admitted, listing, grain_modules, peers };
        // In this order, since another master may be accepting a key.
        let (holders, accepted) = (roster.store.mine().holders()?, roster.accepted()?);
        roster.grains.retain(|minion| accepted.binary_search(minion).is_ok());
        holders.iter().filter(|minion| accepted.binary_search(minion).is_err()).for_each(|gone| roster.drop_mine(gone));
        Ok(roster)
    }

    /// In order of id. Minions whose keys have gone are disconnected on the way. It may block.
    pub fn accepted(&self) -> Result<Arc<Vec<MinionId>>> {
        let mut listing = self.listing.lock();
        if let Some(database) = &self.database {
            return self.follow_changes(database, &mut listing).map(|()| listing.ids.clone());
        }
        let changed = daemon::last_change(&self.keys.folder_of(KeyState::Accepted));
        if changed.is_none() || changed != listing.holds_for {
            let holds_for = changed.filter(|changed| changed.elapsed().is_ok_and(|age| age > SETTLED));
            let ids = Arc::new(self.keys.list(KeyState::Accepted)?);
            let mut suspects: Vec<MinionId> = self.peers.lock().keys().chain(listing.ids.iter()).cloned().collect();
            suspects.retain(|minion| ids.binary_search(minion).is_err());
            suspects.iter().try_for_each(|minion| self.verify(minion))?;
            *listing = Listing { ids, holds_for, version: 0 };
        }
        Ok(listing.ids.clone())
    }

    fn follow_changes(&self, database: &Postgres, listing: &mut Listing) -> Result<()> {
        let (changes, version) = database.accepted_since(listing.version)?;
        if changes.is_empty() {
            return Ok(());
        }
        let mut ids: BTreeSet<MinionId> = listing.ids.iter().cloned().collect();
        for (minion, is_accepted) in changes {
            let was_accepted = if is_accepted { !ids.insert(minion.clone()) } else { ids.remove(&minion) };
            if was_accepted || self.peers.lock().contains_key(&minion) {
                self.verify(&minion)?;
            }
        }
        (listing.ids, listing.version) = (Arc::new(Vec::from_iter(ids)), version);
        Ok(())
    }

    /// For a connection that is being admitted. It may block.
    pub fn next_number(&self) -> Result<u64> {
        self.database
            .as_ref()
            .map_or_else(|| Ok(self.admitted.fetch_add(1, Ordering::Relaxed) + 1), Postgres::next_session)
    }

    /// Someone says that a key has changed. It may block.
    pub fn key_changed(&self, minion: Option<&MinionId>) -> Result<()> {
        minion.map_or(Ok(()), |minion| self.verify(minion))
    }

    /// It may block.
    pub fn join(&self, minion: &MinionId, peer: Peer) -> Result<()> {
        let (key, outbox) = (peer.key, peer.outbox.clone());
        let mut peers = self.peers.lock();
        let own = peers.entry(minion.clone()).or_insert_with(|| Vec::with_capacity(1));
        own.retain(|peer| peer.outbox.closed().is_none());
        if own.len() >= MOST_CONNECTIONS_OF_ONE {
            bail!("{minion} has {MOST_CONNECTIONS_OF_ONE} connections already");
        }
        own.push(peer);
        drop(peers);
        // A key that went after it was checked and before this point would be missed by `verify`.
        if !self.keys.is_accepted(minion, key) {
            outbox.close("its key is no longer accepted");
        }
        Ok(())
    }

    /// Jobs now go to this connection, in place of any earlier one.
    pub fn greet(&self, session: &Session) {
        self.grains.expect(&session.minion);
        for peer in self.peers.lock().get_mut(&session.minion).into_iter().flatten() {
            peer.takes_jobs |= peer.number == session.number;
            if peer.takes_jobs && peer.number < session.number {
                tracing::warn!(
                    "{} has connected again; if this keeps happening, two hosts share a key",
                    session.minion
                );
                peer.outbox.close("a newer connection has taken its place");
            }
        }
    }

    pub fn leave(&self, session: &Session) {
        let mut peers = self.peers.lock();
        let Some(own) = peers.get_mut(&session.minion) else { return };
        own.retain(|peer| peer.number != session.number);
        if !own.iter().any(|peer| peer.takes_jobs) {
            self.grains.stop_expecting(&session.minion);
        }
        if own.is_empty() {
            peers.remove(&session.minion);
        }
    }

    /// Has every connected minion gather its grains again, if the tree's grain modules are not as they last were.
    pub fn note_grain_modules(&self, modules: Vec<(String, Digest)>) {
        let mut known = self.grain_modules.lock();
        if known.as_ref().is_some_and(|known| *known != modules) {
            self.everywhere().unwrap_or_default().keys().for_each(|minion| self.grains.expect(minion));
            self.ask_for_grains();
            self.dispatcher.tell(|| Note::GatherGrains);
        }
        *known = Some(modules);
    }

    pub fn ask_for_grains(&self) {
        for (minion, peer) in self.present() {
            self.grains.expect(&minion);
            peer.outbox.push(message::pack(&ToMinion::GatherGrains, Bytes::new()));
        }
    }

    /// Says that a minion is gathering its grains, or has sent all that it is going to.
    pub fn gathering(&self, minion: &MinionId, has_begun: bool) {
        if has_begun {
            self.grains.expect(minion);
            self.dispatcher.tell(|| Note::Gathering { minion: minion.clone() });
        } else {
            self.grains.stop_expecting(minion);
            self.dispatcher.tell(|| Note::Gathered { minion: minion.clone() });
        }
    }

    /// The minions that take jobs from this master or any other. It may block.
    pub fn everywhere(&self) -> Result<BTreeMap<MinionId, Presence>> {
        let own = || Ok(self.present().into_iter().map(|(minion, peer)| (minion, peer.presence())).collect());
        self.database.as_ref().map_or_else(own, Postgres::present)
    }

    pub fn presence(&self, session: &Session) -> Option<Presence> {
        self.peers.lock().get(&session.minion)?.iter().find(|peer| peer.number == session.number).map(Peer::presence)
    }

    /// This master's connections that take jobs.
    pub fn present(&self) -> BTreeMap<MinionId, Peer> {
        let peers = self.peers.lock();
        let present =
            |own: &[Peer]| own.iter().rfind(|peer| peer.takes_jobs && peer.outbox.closed().is_none()).cloned();
        peers.iter().filter_map(|(minion, own)| Some((minion.clone(), present(own)?))).collect()
    }

    fn verify(&self, minion: &MinionId) -> Result<()> {
        let accepted = self.keys.get(KeyState::Accepted, minion)?;
        let mut ousted = accepted.is_none();
        for peer in self.peers.lock().get(minion).into_iter().flatten().filter(|peer| Some(peer.key) != accepted) {
            peer.outbox.close("its key is no longer accepted");
            ousted = true;
        }
        if ousted {
            self.dispatcher.dismiss(minion);
            self.grains.forget(minion);
            self.drop_mine(minion);
        }
        Ok(())
    }

    fn drop_mine(&self, minion: &MinionId) {
        self.store.mine().forget(minion).unwrap_or_else(|error| tracing::warn!("the mine of {minion}: {error}"));
    }
}
