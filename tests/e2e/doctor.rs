//! `brine doctor`.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use brine_wire::KeyPair;
use brine_wire::message::{Admission, Inquiry, KeyReport};
use brine_wire::time::calendar_micros;
use nix::sys::signal::Signal;

use crate::support::{Fleet, Host, Outcome, Peer, Running, eventually};

fn doctor(host: &Host) -> Outcome {
    host.run("doctor", &["--out=json"])
}

/// Asserts that there is such a finding, and gives its fix.
#[track_caller]
fn fix(outcome: &Outcome, status: &str, check: &str, words: &str) -> String {
    let fits = |finding: &&serde_json::Value| {
        finding["status"] == status && finding["check"] == check && finding["message"].as_str().unwrap().contains(words)
    };
    let findings = outcome.json();
    let found = findings.as_array().unwrap().iter().find(fits).unwrap_or_else(|| panic!("no {words:?} in {outcome}"));
    assert_eq!(found["fix"].is_null(), status == "ok", "{outcome}");
    found["fix"].as_str().unwrap_or_default().to_owned()
}

fn minion_of(port: u16) -> Host {
    let host = Host::with_role("minion");
    host.configure(&format!("id: web1\nmaster: 127.0.0.1\nmaster_port: {port}"));
    host
}

/// Every path, with when it last changed in any way.
fn snapshot(path: &Path) -> Vec<(PathBuf, i64, i64)> {
    let found = path.symlink_metadata().unwrap();
    let below = fs::read_dir(path).into_iter().flatten().flat_map(|entry| snapshot(&entry.unwrap().path()));
    below.chain([(path.to_owned(), found.ctime(), found.ctime_nsec())]).collect()
}

#[test]
fn a_healthy_fleet_has_no_problems() {
    let fleet = Fleet::start(&["web1"]);
    let (master, minion) = (doctor(&fleet.master).success(), doctor(&fleet.minions["web1"]).success());
    fix(&master, "ok", "key", "accepted minions: 1");
    fix(&master, "warning", "config", "auto_accept");
    fix(&minion, "ok", "key", "accepted by");
    fix(&minion, "ok", "clock", "of the master");
    fleet.master.run("doctor", &[]).success().mentioning("Problems: 0.");
}

#[test]
fn it_changes_nothing_on_either_side() {
    let fleet = Fleet::with_master("auto_accept: True");
    let (minion, idle) = (minion_of(fleet.port), Host::with_role("master"));
    idle.configure(&format!("interface: 127.0.0.1\nret_port: {}", fleet.port));
    let look = || [minion.root(), idle.root(), &fleet.master.path("etc")].map(snapshot);
    let before = look();

    let outcome = doctor(&minion).failure();
    fix(&outcome, "problem", "daemon", "not running");
    fix(&outcome, "problem", "key", "no key yet");
    assert!(fix(&outcome, "warning", "master", "would trust any").contains(&fleet.fingerprint()));
    fix(&doctor(&idle).failure(), "problem", "port", "another program");
    doctor(&fleet.master).success();
    assert_eq!(before, look());
}

#[test]
fn it_follows_a_key_through_its_states() {
    let mut fleet = Fleet::with_master("");
    fleet.add_minion("web1", "");
    eventually("the key", || fleet.master.run("key", &["-l", "pre"]).stdout.contains("web1").then_some(()));
    fleet.stop("web1", Signal::SIGTERM);
    let minion = &fleet.minions["web1"];
    assert!(fix(&doctor(minion), "problem", "key", "not yet accepted").contains("key -a web1"));
    fix(&doctor(&fleet.master), "warning", "key", "waiting: 1");
    fleet.master.run("key", &["-y", "-r", "web1"]).success();
    fix(&doctor(minion), "problem", "key", "has rejected");
    fleet.master.run("key", &["-y", "-d", "web1"]).success();
    fix(&doctor(minion), "problem", "key", "has not seen");
    minion.configure("master_finger: 'aa:bb'");
    fix(&doctor(minion), "problem", "master", "not master_finger");
}

#[test]
fn a_stranger_learns_nothing_of_an_id() {
    let fleet = Fleet::start(&["web1"]);
    let mut peer = Peer::connect(&fleet, &KeyPair::generate().unwrap());
    peer.send(&Inquiry { inquire: "web1".parse().unwrap() }, Vec::new());
    assert_eq!(peer.receive::<KeyReport>().unwrap().0.admission, None);
    peer.assert_dropped();
}

#[test]
fn it_names_faults_in_files_and_on_the_way() {
    let unused = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let minion = minion_of(unused);
    minion.call(&["test.ping", "-t", "0.1"]).failure();
    let key = minion.path("etc/brine/pki/minion/brine/minion.pem");
    fs::set_permissions(&key, Permissions::from_mode(0o644)).unwrap();
    minion.configure("log_levle: info");
    let outcome = doctor(&minion).failure();
    assert_eq!(fix(&outcome, "problem", "permissions", "minion.pem"), format!("chmod go= {}", key.display()));
    fix(&outcome, "warning", "config", "did you mean 'log_level'");
    fix(&outcome, "problem", "master", "cannot reach");

    // The resolver refuses a name with an empty label without asking a server.
    minion.write("etc/minion.d/master.conf", "master: a..invalid");
    fix(&doctor(&minion), "problem", "name", "cannot resolve 'a..invalid'");
    minion.write("etc/minion.d/master.conf", "master_port: many");
    fix(&doctor(&minion).failure(), "problem", "config", "master.conf:1");
}

#[test]
fn it_compares_the_clock_with_the_masters() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let minion = minion_of(listener.local_addr().unwrap().port());
    let running = Running::start(&mut minion.command("doctor", &["--out=json"]));
    let mut master = Peer::accept(&listener, &KeyPair::generate().unwrap());
    master.receive::<Inquiry>().unwrap();
    let later = calendar_micros() + 7230 * 1_000_000;
    master.send(&KeyReport { admission: Some(Admission::Accepted), calendar_micros: later }, Vec::new());
    assert!(fix(&running.finish(), "warning", "clock", "2 h 0 min behind").contains("NTP"));
}
