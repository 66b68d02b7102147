//! A key that is replaced through one master holds on all.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Database, move_minion};
use crate::rotation::{accepted, make_next_key, trust};
use crate::support::Gate;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_minions_key_and_the_masters_are_rotated_once_for_all() {
    let (database, gate) = (Database::new(), Gate::new());
    let (mut first, mut second) = (database.master(&["web1"], ""), database.master(&[], ""));
    second.returned(&["web1", "mine.send", "test.echo", "kept"]);
    let (running, before) = (second.submit(&["web1", "cmd.run", &gate.command()]), accepted(&first));
    gate.entered();
    let after = second.returned(&["web1", "key.rotate"])["web1"].take();
    assert_ne!(after, before);
    move_minion("web1", &mut first, &mut second);
    gate.open();
    second.wait_for(&["web1"]);
    first.master.run("run", &["jobs.attach", &running]).success().mentioning("through");
    assert_eq!(accepted(&second), after);
    assert_eq!(first.runner(&["mine.get", "*", "test.echo"]), json!({"web1": "kept"}));

    let new = make_next_key(&first);
    trust(&second, json!([first.fingerprint(), new]));
    first.master.run("key", &["-y", "--set-master-key", "keys/next.pem"]).success();
    second.stop("master", Signal::SIGTERM);
    second.launch("master");
    second.wait_for(&["web1"]);
    assert_eq!(first.returned(&["web1", "key.finger_master"]), json!({"web1": new}));
}
