//! What only the shared store has. `tests/tools/postgres run` gives these tests a server.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use brine_data::{ErrorKind, error};
use brine_wire::delivery::Session;

use super::*;
use crate::events::{Entry, EventLog};
use crate::keys::{ACCEPTED, Drawers, KeyStore};
use crate::tests::{jid, job, web1};
use crate::{Record, Store};

const LONG: Duration = Duration::from_secs(60);

/// An empty database, which sorts text as people do and not as brine does.
pub struct Scratch(String);

impl Scratch {
    pub fn create() -> Scratch {
        let server = std::env::var("BRINE_TEST_POSTGRES").expect("run this under tests/tools/postgres");
        let name = format!("test_{:x}", fastrand::u64(..));
        let create = format!("CREATE DATABASE {name} TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'");
        bare(&server).script(&create).unwrap();
        Scratch(format!("{}/{name}", server.rsplit_once('/').unwrap().0))
    }

    pub fn open(&self) -> Postgres {
        Postgres::at(&self.0).unwrap()
    }
}

fn bare(url: &str) -> Connection {
    Connection::open(&Address::parse(url).unwrap(), |_| ()).unwrap()
}

fn join(database: &Postgres) -> Link {
    Link::open(database, "a master", (database.standing().unwrap().turn, 0), |_| ()).unwrap()
}

/// Gives the notes that had to be read first.
fn take_turn(link: &mut Link, turn: &Turn, events: &mut [Entry]) -> Vec<Note> {
    let (mut is_behind, mut heard) = (link.begin().unwrap(), Vec::new());
    while is_behind {
        let (turns, is_all) = link.read().unwrap();
        heard.extend(turns.into_iter().flat_map(|turn| turn.notes));
        is_behind = !is_all;
    }
    link.write(turn, events, 0).unwrap();
    link.commit().unwrap();
    heard
}

fn saying(notes: impl IntoIterator<Item = Note>) -> Turn {
    Turn { notes: notes.into_iter().collect(), ..Turn::default() }
}

#[track_caller]
fn wait_until(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + LONG;
    while !holds() {
        assert!(Instant::now() < deadline);
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_note_of_a_later_version_is_skipped() {
    let later = vec![
        brine_data::map! { "is" => "unheard_of", "what" => 1 },
        brine_data::map! { "is" => "gathered", "minion" => "web1", "more" => true },
    ];
    let read: Vec<Note> = brine_data::msgpack::decode(&brine_data::msgpack::encode(&later).unwrap()).unwrap();
    assert_eq!(read, [Note::Unknown, Note::Gathered { minion: web1() }]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn migrations_are_applied_once_and_all_or_none_and_a_newer_schema_is_refused() {
    let scratch = Scratch::create();
    assert!(scratch.open().checkup().unwrap().masters.is_none());
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| scratch.open().open_jobs().unwrap()))));
    scratch.open().append(&[job(1)]).unwrap();

    let next = [schema::MIGRATIONS, &["ALTER TABLE jobs ADD colour text"]].concat();
    assert!(schema::apply(&bare(&scratch.0), &[&next[..], &["nonsense"]].concat()).is_err());
    assert_eq!(scratch.open().open_jobs().unwrap(), [jid(1)]);
    (0..2).for_each(|_| schema::apply(&bare(&scratch.0), &next).unwrap());
    assert_eq!(bare(&scratch.0).rows("SELECT colour FROM jobs", &[]).unwrap().len(), 1);
    assert!(scratch.open().open_jobs().unwrap_err().message().contains("newer version"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn masters_that_race_for_turns_agree_on_one_order_and_number_events_without_a_gap() {
    let scratch = Scratch::create();
    let before = scratch.open().last_event().unwrap();
    let links: Vec<Link> = (0..3).map(|_| join(&scratch.open())).collect();
    let race = |mut link: Link| {
        let mut known = Vec::new();
        for count in 0..40 {
            let own = Note::Closed { jid: jid(i64::from(link.run()) * 100 + count) };
            let event = Entry { number: 0, cause: 0, tag: format!("{own:?}"), data: Default::default() };
            known.extend(take_turn(&mut link, &saying([own.clone()]), &mut [event]));
            known.push(own);
        }
        known
    };
    let views: Vec<Vec<Note>> = thread::scope(|scope| {
        let racers: Vec<_> = links.into_iter().map(|link| scope.spawn(|| race(link))).collect();
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    let whole = views.iter().max_by_key(|view| view.len()).unwrap();
    assert!(whole.len() == 120 && views.iter().all(|view| whole.starts_with(view)));
    let logged = SharedEvents::open(&scratch.open()).unwrap().read(before).unwrap();
    let expected = (before + 1..).zip(whole.iter().map(|note| format!("{note:?}")));
    assert!(logged.into_iter().map(|event| (event.number, event.tag)).eq(expected));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_master_that_dies_in_its_turn_leaves_nothing_of_it_and_is_seen_to_be_dead() {
    let (scratch, (wake, woken)) = (Scratch::create(), mpsc::channel());
    let mut watcher = Link::open(&scratch.open(), "watcher", (0, 0), move |_| wake.send(()).unwrap_or(())).unwrap();
    let (mut doomed, session) = (join(&scratch.open()), Session { minion: web1(), number: 9 });
    let arrived = Note::Arrived { minion: web1(), session: 9, address: "::1".into(), version: "1".into() };
    let notes = [arrived, Note::Started { jid: jid(1), minion: web1(), pid: 42 }];
    take_turn(&mut doomed, &Turn { records: vec![job(1)], ..saying(notes.clone()) }, &mut []);
    woken.recv_timeout(LONG).unwrap();
    assert_eq!(watcher.dead_runs().unwrap(), Vec::<i32>::new());

    let run = doomed.run();
    doomed.begin().unwrap();
    doomed
        .write(&Turn { records: vec![job(2), Record::Closed { jid: jid(1) }], ..Turn::default() }, &mut [], 0)
        .unwrap();
    drop(doomed);
    wait_until(|| watcher.dead_runs().unwrap() == [run]);
    assert_eq!([1, 2].map(|turn| watcher.was_taken_by(turn, run).unwrap()), [Some(true), Some(false)]);
    let stranded = saying([Note::Stranded { sessions: watcher.sessions_of(run).unwrap() }]);
    assert_eq!(take_turn(&mut watcher, &Turn { departed: vec![run], ..stranded }, &mut []), notes);

    let Standing { turn, contacts, jobs } = scratch.open().standing().unwrap();
    assert_eq!((turn, contacts, jobs.len()), (2, vec![(session, false)], 1));
    assert_eq!((jobs[0].job.jid, &jobs[0].started), (jid(1), &vec![(web1(), 42)]));
    assert_eq!((scratch.open().members().unwrap().len(), watcher.dead_runs().unwrap().len()), (1, 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_duty_is_one_masters_until_it_goes_and_each_act_is_claimed_once() {
    let scratch = Scratch::create();
    let [first, second] = [scratch.open(), scratch.open()];
    let asked = [(&first, "a"), (&second, "a"), (&first, "a"), (&second, "b")];
    assert_eq!(asked.map(|(master, duty)| master.has_duty(duty).unwrap()), [true, false, true, true]);
    second.give_up_duties(|duty| duty == "b");
    assert!(first.has_duty("b").unwrap());
    let claims = [(&first, 5), (&second, 5), (&second, 4), (&second, 6)];
    assert_eq!(claims.map(|(master, number)| master.claim_events(number).unwrap()), [true, false, false, true]);
    let claims = [(1, LONG), (1, LONG), (2, LONG), (2, Duration::ZERO)];
    assert_eq!(claims.map(|(who, lately)| first.claim_occasion("a", who, lately).unwrap()), [true, true, false, true]);
    drop(first);
    wait_until(|| second.has_duty("a").unwrap());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn changes_of_keys_can_be_followed_and_an_edit_that_fails_is_undone() {
    let database = Scratch::create().open();
    let keys = SharedKeys(database.clone());
    keys.edit(&mut |drawers| drawers.put(ACCEPTED, "web1", b"key").and(drawers.put("other", "db1", b"key"))).unwrap();
    let (changes, version) = database.accepted_since(0).unwrap();
    assert_eq!(changes, [(web1(), true)]);
    assert!(keys.edit(&mut |drawers| drawers.remove(ACCEPTED, "web1").and(Err(error!("no")))).is_err());
    assert_eq!((database.accepted_since(version).unwrap().0, keys.list(ACCEPTED).unwrap().len()), (vec![], 1));
    keys.edit(&mut |drawers| drawers.remove(ACCEPTED, "web1")).unwrap();
    assert_eq!(database.accepted_since(version).unwrap().0, [(web1(), false)]);
}

#[test]
fn a_server_that_is_absent_or_silent_is_away() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let database = Postgres::at(&format!("postgres://me@{}/x?connect_timeout=1", listener.local_addr().unwrap()));
    let database = database.unwrap();
    assert_eq!(database.open_jobs().unwrap_err().kind(), ErrorKind::Unavailable);
    drop(listener);
    assert_eq!(database.open_jobs().unwrap_err().kind(), ErrorKind::Unavailable);
}
