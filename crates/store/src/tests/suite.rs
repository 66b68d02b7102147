//! What both back ends must do.

use std::thread;

use brine_data::error;
use brine_engine::fleet::peers::Selection;
use tempfile::TempDir;

use super::*;
use crate::events::{Entry, EventFiles, EventLog};
use crate::keys::{ACCEPTED, KeyFiles, KeyStore};
use crate::mine::MineEntry;
use crate::postgres::tests::Scratch;
use crate::postgres::{SharedEvents, SharedKeys, SharedTokens};
use crate::tokens::{Login, TokenFiles, Tokens};

/// Each call opens it anew, as after a restart.
trait Place: Sync {
    fn new() -> Self;
    fn store(&self) -> impl Store;
    fn keys(&self) -> impl KeyStore;
    fn events(&self) -> impl EventLog;
    fn logins(&self) -> impl Tokens;
}

impl Place for TempDir {
    fn new() -> TempDir {
        tempfile::tempdir().unwrap()
    }

    fn store(&self) -> impl Store {
        Embedded::open(&self.path().join("store")).unwrap()
    }

    fn keys(&self) -> impl KeyStore {
        KeyFiles(self.path().join("keys"))
    }

    fn events(&self) -> impl EventLog {
        EventFiles::open(&self.path().join("events")).unwrap()
    }

    fn logins(&self) -> impl Tokens {
        TokenFiles::new(self.path().join("logins"))
    }
}

impl Place for Scratch {
    fn new() -> Scratch {
        Scratch::create()
    }

    fn store(&self) -> impl Store {
        self.open()
    }

    fn keys(&self) -> impl KeyStore {
        SharedKeys(self.open())
    }

    fn events(&self) -> impl EventLog {
        SharedEvents::open(&self.open()).unwrap()
    }

    fn logins(&self) -> impl Tokens {
        SharedTokens(self.open())
    }
}

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod on_embedded {
            $(#[test] fn $test() { super::$test(&<super::TempDir as super::Place>::new()) })*
        }
        mod on_postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $test() { super::$test(&super::Scratch::create()) })*
        }
    };
}

on_both!(
    jobs_are_read_back_whole_after_a_restart,
    jobs_are_visited_newest_first_until_that_is_enough,
    age_drops_old_jobs_but_not_open_ones,
    size_drops_the_oldest_jobs,
    an_export_is_imported_whole_once_and_closed,
    grains_are_replaced_and_forgotten,
    the_mine_changes_at_one_stroke_or_not_at_all,
    keys_are_kept_by_drawer_in_order,
    edits_of_keys_do_not_overlap,
    logins_are_found_by_digest,
    events_keep_their_numbers_and_the_oldest_go_first,
    the_bookmark_outlasts_a_restart,
);

fn id(name: &str) -> MinionId {
    name.parse().unwrap()
}

fn jobs_are_read_back_whole_after_a_restart(place: &impl Place) {
    let (store, release) = (place.store(), Release { minions: vec![web1()], at: 7 });
    let ended = |name, size| {
        let outcome = store.stage(msgpack::encode(&outcome(size)).unwrap().into());
        Record::Ended { jid: jid(2), minion: id(name), outcome }
    };
    add_finished(&store, 1, 10);
    store.append(&[job(2), Record::Released { jid: jid(2), release: release.clone() }]).unwrap();
    store.append(&[ended("web1", 3 << 20), ended("a-b", 0), ended("Z", 1), ended("ab", 2)]).unwrap();
    store.sync().unwrap();
    drop(store);

    let (store, Record::Job(second)) = (place.store(), job(2)) else { unreachable!() };
    assert_eq!((store.job(jid(2)).unwrap().as_ref(), store.job(jid(3)).unwrap()), (Some(&*second), None));
    assert_eq!(store.open_jobs().unwrap(), [jid(2)]);
    assert_eq!((store.releases(jid(2)).unwrap(), store.releases(jid(1)).unwrap()), (vec![release], vec![]));
    assert_eq!(store.ended(jid(2)).unwrap(), ["Z", "a-b", "ab", "web1"].map(id));
    assert_eq!(store.outcome(jid(2), &web1()).unwrap(), Some(outcome(3 << 20)));
    assert_eq!(store.outcome(jid(2), &id("ab")).unwrap(), Some(outcome(2)));
    assert_eq!(store.outcome(jid(1), &id("ab")).unwrap(), None);
}

fn jobs_are_visited_newest_first_until_that_is_enough(place: &impl Place) {
    let (store, mut numbers, mut visits) = (place.store(), Vec::from_iter(1..=200), 0);
    fastrand::Rng::with_seed(1).shuffle(&mut numbers);
    store.append(&numbers.into_iter().map(job).collect::<Vec<_>>()).unwrap();
    assert_eq!(jids(&store), (1..=200).rev().map(jid).collect::<Vec<_>>());
    let mut count = |_| {
        visits += 1;
        if visits == 70 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    store.each_job(&mut count).unwrap();
    assert_eq!(visits, 70);
}

fn age_drops_old_jobs_but_not_open_ones(place: &impl Place) {
    let (store, at_once) = (place.store(), Retention { age: Some(Duration::ZERO), ..EVERYTHING });
    add_finished(&store, 1, 10);
    store.prune(EVERYTHING).unwrap();
    store.prune(Retention { age: Some(Duration::from_secs(3600)), ..EVERYTHING }).unwrap();
    assert_eq!(jids(&store), [jid(1)]);
    store.prune(at_once).unwrap();
    store.append(&[job(2)]).unwrap();
    store.prune(at_once).unwrap();
    assert_eq!(jids(&store), [jid(2)]);
    assert_eq!(store.outcome(jid(1), &web1()).unwrap(), None);
}

fn size_drops_the_oldest_jobs(place: &impl Place) {
    let store = place.store();
    for number in 1..=6 {
        add_finished(&store, number, 2 << 20);
        store.prune(Retention { bytes: 7 << 20, ..EVERYTHING }).unwrap();
    }
    assert_eq!(jids(&store), [6, 5, 4].map(jid));
    assert_eq!(store.outcome(jid(4), &web1()).unwrap(), Some(outcome(2 << 20)));
    assert_eq!(store.outcome(jid(3), &web1()).unwrap(), None);
}

fn an_export_is_imported_whole_once_and_closed<P: Place>(place: &P) {
    let (other, mut file) = (P::new(), Vec::new());
    let (from, to) = (place.store(), other.store());
    add_finished(&from, 1, 2 << 20);
    from.append(&[job(2)]).unwrap();
    assert_eq!(archive::export(&from, &mut file).unwrap(), archive::Counts { jobs: 2, outcomes: 1 });

    assert!(archive::import(&to, &b"something else"[..]).unwrap_err().to_string().contains("not written by"));
    assert!(archive::import(&to, &file[..file.len() / 2]).unwrap_err().to_string().contains("cut short"));
    assert_eq!(archive::import(&to, &file[..]).unwrap(), archive::Counts { jobs: 0, outcomes: 1 });
    assert_eq!(archive::import(&to, &file[..]).unwrap(), archive::Counts::default());
    assert_eq!(jids(&to), jids(&from));
    assert_eq!(to.outcome(jid(1), &web1()).unwrap(), Some(outcome(2 << 20)));
    assert_eq!(to.open_jobs().unwrap(), []);
}

fn grains_are_replaced_and_forgotten(place: &impl Place) {
    let store = place.store();
    for (name, grains) in [("a", Some("old")), ("b", Some("b")), ("a", Some("new")), ("b", None), ("c", None)] {
        store.set_grains(&id(name), grains.map(str::as_bytes)).unwrap();
    }
    drop(store);
    assert_eq!(place.store().all_grains().unwrap(), [(id("a"), b"new".to_vec())]);
}

fn the_mine_changes_at_one_stroke_or_not_at_all(place: &impl Place) {
    let readers = Some(Selection { tgt: "web*".into(), tgt_type: "glob".into() });
    let entry = |value| Arc::new(MineEntry { value: vec![value], readers: readers.clone(), configured: value == 1 });
    let (store, odd) = (place.store(), "'; \0é".repeat(2000));
    for (minion, name, value) in [("b", "ip", 1), ("a", "ip", 2), ("a", &odd, 3), ("a", "ip", 4), ("c", "ip", 5)] {
        let edited = store.mine().edit(&id(minion), &|held| {
            held.insert(name.to_owned(), entry(value));
            Ok(())
        });
        edited.unwrap();
    }
    let failed = store.mine().edit(&id("a"), &|held| {
        held.clear();
        Err(error!("too much"))
    });
    assert_eq!(failed.unwrap_err().message(), "too much");
    store.mine().forget(&id("c")).unwrap();
    drop(store);

    let store = place.store();
    assert_eq!(store.mine().holders().unwrap(), [id("a"), id("b")]);
    assert_eq!(store.mine().named("ip").unwrap(), [(id("a"), entry(4)), (id("b"), entry(1))]);
    assert_eq!(store.mine().of(&id("a")).unwrap(), [("ip".to_owned(), entry(4)), (odd, entry(3))].into());
}

fn keys_are_kept_by_drawer_in_order(place: &impl Place) {
    let edited = place.keys().edit(&mut |drawers| {
        for (drawer, name) in [(ACCEPTED, "b"), (ACCEPTED, "Z"), (ACCEPTED, "gone"), ("other", "b"), ("other", "gone")]
        {
            drawers.put(drawer, name, b"old")?;
        }
        drawers.put(ACCEPTED, "b", b"new")?;
        [ACCEPTED, "other", "empty"].into_iter().try_for_each(|drawer| drawers.remove(drawer, "gone"))
    });
    edited.unwrap();
    let keys: &dyn KeyStore = &place.keys();
    assert_eq!([ACCEPTED, "other", "empty"].map(|drawer| keys.list(drawer).unwrap().join(" ")), ["Z b", "b", ""]);
    let found = [(ACCEPTED, "b"), ("other", "b"), (ACCEPTED, "gone")].map(|(from, name)| keys.get(from, name).unwrap());
    assert_eq!(found, [Some(b"new".to_vec()), Some(b"old".to_vec()), None]);
}

fn edits_of_keys_do_not_overlap(place: &impl Place) {
    let count_to_ten = || {
        let keys = place.keys();
        for _ in 0..10 {
            let add_one = keys.edit(&mut |drawers| {
                let before = drawers.get("other", "count")?.map_or(0, |count| count[0]);
                drawers.put("other", "count", &[before + 1])
            });
            add_one.unwrap();
        }
    };
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(count_to_ten))));
    assert_eq!((&place.keys() as &dyn KeyStore).get("other", "count").unwrap(), Some(vec![40]));
}

fn logins_are_found_by_digest(place: &impl Place) {
    let login = |user: &str| Login { user: user.into(), eauth: "pam".into(), started: 1, expires: 2, mark: "m".into() };
    place.logins().add("aa", &login("ann")).unwrap();
    place.logins().add("bb", &login("bob")).unwrap();
    let logins = place.logins();
    assert_eq!((logins.get("aa").unwrap(), logins.get("cc").unwrap()), (Some(login("ann")), None));
    assert_eq!([logins.remove("aa").unwrap(), logins.remove("aa").unwrap()], [true, false]);
    assert_eq!(logins.all().unwrap(), [("bb".to_owned(), login("bob"))]);
}

fn events_keep_their_numbers_and_the_oldest_go_first(place: &impl Place) {
    let (log, small) = (place.events(), Retention { age: None, bytes: 8000 });
    let entry = |number| Entry { number, cause: number % 3, tag: format!("a/{number}"), data: vec![7; 40].into() };
    let written: Vec<Entry> = (1..=500).map(|count| entry(log.opened_after() + count)).collect();
    written.chunks(10).for_each(|some| log.append(some, small).unwrap());
    log.close(written[499].number).unwrap();
    drop(log);

    let (log, mut kept) = (place.events(), Vec::<Entry>::new());
    while let more = log.read(kept.last().map_or(0, |last| last.number)).unwrap()
        && !more.is_empty()
    {
        kept.extend(more);
    }
    assert!((70..150).contains(&kept.len()) && written.ends_with(&kept), "{}", kept.len());
    assert_eq!((log.floor() + 1, log.opened_after()), (kept[0].number, written[499].number));
    assert_eq!(log.read(written[494].number).unwrap()[0], written[495]);
    log.prune(Retention { age: Some(Duration::ZERO), ..small }).unwrap();
    assert_eq!((log.read(0).unwrap(), log.floor()), (Vec::new(), written[499].number));
}

fn the_bookmark_outlasts_a_restart(place: &impl Place) {
    for number in [Some(5), Some(3), None] {
        place.events().set_bookmark(number).unwrap();
        assert_eq!(place.events().bookmark(), number);
    }
}
