//! Replacing a minion's key and the master's.

use std::fs;

use brine_wire::KeyPair;
use brine_wire::message::{Question, Rekey};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Fleet, Gate, Host, Peer, eventually};

const MINIONS_KEYS: &str = "etc/brine/pki/minion/brine";

/// The fingerprint that the master has for `web1`, which must be its only key on file, and the minion's own.
#[track_caller]
pub fn accepted(fleet: &Fleet) -> Value {
    let filed = fleet.master.run("key", &["-f", "web1", "--out=json"]).success().json();
    let own = fleet.minions["web1"].returned(&["--local", "key.finger"]);
    assert_eq!(filed, json!({"minions": {"web1": own}}));
    own
}

#[test]
fn a_minion_changes_its_key_and_keeps_its_jobs_mine_and_pillar() {
    let (mut fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    fleet.master.write("pillar/top.sls", "base: {'*': [colour]}").write("pillar/colour.sls", "colour: red");
    fleet.returned(&["web1", "pillar.get", "colour"]);
    fleet.returned(&["web1", "mine.send", "test.echo", "kept"]);
    let running = fleet.submit(&["web1", "cmd.run", &gate.command()]);
    gate.entered();
    let (first, old_key) = (accepted(&fleet), fleet.minions["web1"].read(&format!("{MINIONS_KEYS}/minion.pem")));

    let second = fleet.returned(&["web1", "key.rotate"])["web1"].take();
    assert_ne!(second, first);
    assert_eq!(accepted(&fleet), second);
    gate.open();
    fleet.master.run("run", &["jobs.attach", &running]).success();
    assert_eq!(fleet.returned(&["web1", "mine.get", "*", "test.echo"]), json!({"web1": {"web1": "kept"}}));
    assert_eq!(fleet.returned(&["web1", "pillar.get", "colour", "unmask=True"]), json!({"web1": "red"}));

    fleet.stop("web1", Signal::SIGTERM);
    let third = fleet.minions["web1"].returned(&["key.rotate"]);
    assert_ne!(third, second);
    assert_eq!(accepted(&fleet), third);

    let minion = fleet.minions["web1"].write(&format!("{MINIONS_KEYS}/minion.pem"), &old_key);
    minion.call(&["test.ping"]).failure().mentioning("has denied");
    fleet.stop("master", Signal::SIGTERM);
    assert_eq!(fleet.master.read("var/log/brine/audit").matches(r#""act": "rotated""#).count(), 2);
}

#[test]
fn a_rotation_that_is_cut_short_leaves_the_minion_with_the_key_that_the_master_has() {
    let mut fleet = Fleet::start(&["web1"]);
    fleet.stop("web1", Signal::SIGKILL);
    let first = accepted(&fleet);
    let next = KeyPair::load_or_create(&fleet.minions["web1"].path(MINIONS_KEYS), "minion_next").unwrap();
    fleet.minions["web1"].call(&["test.ping"]).success();
    assert_eq!(accepted(&fleet), first);

    next.public().write(&fleet.master.path("etc/brine/pki/master/brine/minions/web1")).unwrap();
    fleet.launch("web1");
    fleet.wait_for(&["web1"]);
    assert_eq!(accepted(&fleet), next.public().fingerprint());
}

#[test]
fn a_key_stays_if_the_change_could_lock_the_minion_out() {
    let mut fleet = Fleet::start(&["web1"]);
    fleet.stop("web1", Signal::SIGTERM);
    let (first, minion) = (accepted(&fleet), &fleet.minions["web1"]);
    minion.call(&["--local", "key.rotate"]).failure().mentioning("has a master");
    minion.write("etc/minion.d/several.conf", "master: [127.0.0.1, localhost]");
    minion.call(&["key.rotate"]).failure().mentioning("other masters would deny");
    minion.call(&["test.ping"]).success();
    assert_eq!(accepted(&fleet), first);
}

#[test]
fn a_minion_can_replace_only_the_key_that_it_has_shown() {
    let fleet = Fleet::start(&["web1"]);
    let (first, mut other) = (accepted(&fleet), Peer::minion(&fleet, "web2"));
    let from = KeyPair::load_or_create(&fleet.minions["web1"].path(MINIONS_KEYS), "minion").unwrap().public();
    let rekey = Rekey { from, to: KeyPair::generate().unwrap().public(), has_several_masters: false };
    assert!(other.ask(Question::Rekey, &rekey).unwrap_err().to_string().contains("changed meanwhile"));
    assert!(other.ask(Question::Rekey, &"nonsense").is_err());
    assert_eq!(accepted(&fleet), first);
}

#[test]
fn the_master_changes_its_key_once_its_minions_trust_both() {
    let mut fleet = Fleet::start(&["web1", "away"]);
    fleet.stop("away", Signal::SIGTERM);
    let old = fleet.fingerprint();
    let new = make_next_key(&fleet);
    trust(&fleet, json!([old, new]));

    fleet.master.run("key", &["-y", "--set-master-key", "keys/next.pem"]).success();
    assert_eq!(fleet.fingerprint(), new);
    fleet.stop("master", Signal::SIGTERM);
    fleet.launch("master");
    fleet.wait_for(&["web1"]);
    trust(&fleet, json!(new));
    assert_eq!(fleet.returned(&["web1", "key.finger_master"]), json!({"web1": new}));
    fleet.minions["away"].call(&["test.ping"]).failure().mentioning("another key");
}

/// Makes `keys/next.pem` on the master, and gives its fingerprint.
pub fn make_next_key(fleet: &Fleet) -> String {
    let made = fleet.master.run("key", &["--gen-keys", "next", "--gen-keys-dir", "keys"]).success().stdout;
    made.trim().strip_prefix("next.pub: ").unwrap().to_owned()
}

/// Sets `master_finger` on `web1`, through the master.
pub fn trust(fleet: &Fleet, fingers: Value) {
    let file = fleet.minions["web1"].path("etc/minion.d/trust.conf");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let line = format!("args=['master_finger: {}']", fingers.to_string().replace('"', ""));
    fleet.returned(&["web1", "file.write", file.to_str().unwrap(), &line]);
    let is_in_use = || fleet.returned(&["web1", "config.get", "master_finger"])["web1"] == fingers;
    eventually("the new configuration", || is_in_use().then_some(()));
}

#[test]
fn the_masters_key_is_replaced_only_by_a_private_key_and_with_consent() {
    let master = Host::with_role("master");
    let shown = || master.run("key", &["-f", "master.pub"]).success().stdout;
    let before = shown();
    master.run("key", &["--gen-keys", "next"]).success();
    master.run("key", &["-y", "--set-master-key", "next.pub"]).failure().mentioning("not an Ed25519 private key");
    master.run("key", &["-y", "--set-master-key", "missing.pem"]).failure().mentioning("does not exist");
    master.run("key", &["--set-master-key", "next.pem"]).failure().mentioning("keeps its key");
    assert_eq!(shown(), before);
}
