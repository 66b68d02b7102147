//! Who gets in.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use brine_data::{Args, map, msgpack};
use brine_engine::{Call, JobSpec, TreeRequest};
use brine_wire::message::{Admission, Question, ToMaster, ToMinion, Verdict};
use brine_wire::time::Moment;
use brine_wire::zmtp::{self, Role};
use brine_wire::{Jid, KeyPair};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Gate, Host, Listener, Peer, Running, eventually};

fn token(fleet: &Fleet, words: &[&str]) -> String {
    fleet.master.run("key", &[&["--gen-token"], words].concat()).success().stdout.trim().to_owned()
}

#[test]
fn rule_01_an_unaccepted_peer_can_only_enrol() {
    let fleet = Fleet::with_master("");
    let question = ToMaster::Ask { id: 1, question: Question::Tree };
    let request = msgpack::encode(&TreeRequest::Snapshot { revision: None }).unwrap();
    let (pending, admission) = Peer::enrol(&fleet, "stranger", None);
    assert_eq!(admission, Admission::Pending);
    for mut peer in [pending, Peer::connect(&fleet, &KeyPair::generate().unwrap())] {
        peer.send(&question, request.clone());
        peer.assert_dropped();
    }
}

#[test]
fn rule_02_every_request_passes_the_gate() {
    let mut fleet = Fleet::start(&["web1"]);
    let jid = fleet.submit(&["web1", "test.ping"]);
    fleet.master.configure("publisher_acl_blacklist: {users: ['*']}");
    fleet.daemon("master").signal(Signal::SIGHUP);
    eventually("the blacklist", || (fleet.exec(&["web1", "test.ping"]).code != 0).then_some(()));
    fleet.exec(&["web1", "test.ping"]).failure().mentioning("may not");
    fleet.exec(&["--preview-target", "*"]).failure().mentioning("may not");
    for words in [&["jobs.active"][..], &["jobs.attach", &jid], &["state.event"], &["event.send", "a/b"]] {
        fleet.master.run("run", words).failure().mentioning("may not");
    }
    fleet.stop("master", Signal::SIGTERM);
    assert!(fleet.master.read("var/log/brine/audit").matches(r#""event": "refused""#).count() >= 6);
}

#[test]
fn rule_05_a_minion_keeps_to_the_master_that_it_knows() {
    let (mut first, second) = (Fleet::start(&["web1"]), Fleet::start(&[]));
    first.stop("web1", Signal::SIGTERM);
    let minion = first.minions["web1"].write("etc/minion.d/move.conf", &format!("master_port: {}", second.port));
    minion.call(&["test.ping"]).failure().mentioning("another key");
    minion.write("etc/minion.d/pin.conf", "master_finger: 'aa:bb'");
    minion.call(&["test.ping"]).failure().mentioning("not master_finger");
    assert_eq!(second.master.run("key", &["--out=json"]).json()["minions"], json!([]));

    let finger = second.master.run("key", &["--out=json", "-f", "master.pub"]).json()["local"]["master.pub"].take();
    minion.write("etc/minion.d/pin.conf", &format!("master_finger: {finger}"));
    assert_eq!(minion.returned(&["key.finger_master"]), finger);
}

#[test]
fn rule_05_a_repeated_job_runs_once_and_a_late_one_never() {
    let (port, keys) = (TcpListener::bind("127.0.0.1:0").unwrap(), KeyPair::generate().unwrap());
    let (host, gate, late) = (Host::new(), Gate::new(), Gate::new());
    gate.open();
    late.open();
    host.configure(&format!("master: {}", port.local_addr().unwrap()));
    let _minion = Running::start(&mut host.command("minion", &[]));
    let mut master = Peer::master(&port, &keys);
    let Ok((ToMaster::Ping { sent }, _)) = master.receive() else { panic!("a connection starts with a ping") };
    master.send(&ToMinion::Pong { sent, now: Moment(1000) }, Vec::new());
    master.send(&ToMinion::Welcome, Vec::new());

    let mut offer = |jid: Jid, gate: &Gate, deadline: u64, until_finished: bool| {
        let calls = vec![Call { function: "cmd.run".into(), args: Args::positional([gate.command()]) }];
        let (target, target_type, user, revision) = Default::default();
        let spec = JobSpec {
            jid: jid.to_string(),
            calls,
            target,
            target_type,
            user,
            revision,
            schedule: None,
            secrecy: Default::default(),
        };
        master
            .send(&ToMinion::Job { jid, deadline: Moment(deadline), progress: false }, msgpack::encode(&spec).unwrap());
        while until_finished && master.receive::<ToMaster>().unwrap().0 != (ToMaster::Finished { jid }) {}
    };
    let jid = Jid::for_master();
    offer(jid, &gate, u64::MAX, false);
    offer(jid, &gate, u64::MAX, true);
    offer(jid, &gate, u64::MAX, false);
    offer(Jid::for_master(), &late, 999, true);
    offer(Jid::for_master(), &gate, u64::MAX, true);
    assert_eq!((gate.runs().len(), late.runs().len()), (2, 0));
}

#[test]
fn rule_08_there_is_no_older_protocol_to_ask_for() {
    let fleet = Fleet::start(&[]);
    let mut peer = Peer::connect(&fleet, &KeyPair::generate().unwrap());
    peer.send(&map! { "protocol" => 0, "version" => "0", "id" => "old", "token" => () }, Vec::new());
    assert_eq!(peer.receive::<Verdict>().unwrap().0.admission, Admission::Refused);

    let clear =
        msgpack::encode(&map! { "enc" => "clear", "load" => map! { "cmd" => "_auth", "id" => "old" } }).unwrap();
    let mut bytes = Role::Dealer.opening();
    zmtp::write_header(&mut bytes, clear.len(), false);
    assert_hung_up(&fleet, &[bytes, clear].concat());
    assert_eq!(fleet.master.run("key", &["--out=json"]).json()["minions"], json!([]));
}

#[test]
fn rule_09_a_token_is_good_once_for_its_ids_and_until_it_expires() {
    let mut fleet = Fleet::with_master("");
    let admission = |fleet: &Fleet, id, token: &str| Peer::enrol(fleet, id, Some(token)).1;
    let for_web = token(&fleet, &["web*"]);
    assert_eq!(admission(&fleet, "db1", &for_web), Admission::Pending);
    assert_eq!(admission(&fleet, "web1", "a guess"), Admission::Pending);
    fleet.add_minion("web1", &format!("enrolment_token: {for_web}"));
    fleet.wait_for(&["web1"]);
    assert_eq!(admission(&fleet, "web2", &for_web), Admission::Pending);
    assert_eq!(admission(&fleet, "web3", &token(&fleet, &["--ttl", "0"])), Admission::Pending);

    let spare = token(&fleet, &[]);
    assert_eq!(admission(&fleet, "web1", &spare), Admission::Denied);
    fleet.master.run("key", &["--revoke-tokens"]).success().mentioning("withdrawn: 1");
    assert_eq!(admission(&fleet, "web4", &spare), Admission::Pending);
}

#[test]
fn rule_09_a_deleted_key_is_disconnected_and_disturbs_no_other() {
    let fleet = Fleet::start(&["web1"]);
    let (by_command, by_hand) = (Peer::minion(&fleet, "one"), Peer::minion(&fleet, "two"));
    let mut events = Listener::new(&fleet, &["salt/auth", "fence"]);
    fleet.master.run("key", &["-y", "-d", "one"]).success();
    by_command.assert_dropped();
    std::fs::remove_file(fleet.master.path("etc/brine/pki/master/brine/minions/two")).unwrap();
    assert_eq!(fleet.returned(&["*", "test.ping"]), json!({"web1": true}));
    by_hand.assert_dropped();
    fleet.runner(&["event.send", "fence"]);
    assert_eq!(events.next().tag, "fence");
}

#[test]
fn rule_15_pending_keys_are_capped() {
    let fleet = Fleet::with_master("max_pending_keys: 2");
    let admissions = ["a", "b", "c", "a"].map(|id| Peer::enrol(&fleet, id, None).1);
    assert_eq!(admissions, [Admission::Pending, Admission::Pending, Admission::Full, Admission::Denied]);
    assert_eq!(Peer::enrol(&fleet, "d", Some(&token(&fleet, &[]))).1, Admission::Accepted);
}

#[test]
fn rule_15_an_oversized_message_ends_only_its_connection() {
    let mut fleet = Fleet::with_master("auto_accept: True\nmax_return_size: 100000");
    fleet.add_minion("web1", "");
    let mut header = Role::Dealer.opening();
    zmtp::write_header(&mut header, 8 << 30, false);
    assert_hung_up(&fleet, &header);
    let mut peer = Peer::minion(&fleet, "greedy");
    peer.send(&ToMaster::Finished { jid: Jid::for_master() }, vec![0; 2 << 20]);
    peer.assert_dropped();
    fleet.wait_for(&["web1"]);
}

/// Well before the handshake's own deadline.
#[track_caller]
fn assert_hung_up(fleet: &Fleet, bytes: &[u8]) {
    let mut socket = TcpStream::connect(("127.0.0.1", fleet.port)).unwrap();
    socket.set_read_timeout(Some(std::time::Duration::from_secs(9))).unwrap();
    socket.write_all(bytes).unwrap();
    let ending = socket.read_to_end(&mut Vec::new()).map_err(|error| error.kind());
    assert!(matches!(ending, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "{ending:?}");
}
