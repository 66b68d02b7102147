//! A key that is replaced through one master holds on all.

use nix::sys::signal::Signal;
use serde_json::json;

use super::Database;
use crate::rotation::{accepted, make_next_key, trust};
use crate::support::{Gate, Host};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_minions_key_and_the_masters_are_rotated_once_for_all() {
    let (database, gate) = (Database::new(), Gate::new());
    let (mut first, mut second) = (database.master(&[], ""), database.master(&[], ""));
    let both = format!("id: web1\nmaster: ['127.0.0.1:{}', '127.0.0.1:{}']", first.port, second.port);
    first.minions.entry("web1".to_owned()).or_insert(Host::with_role("minion")).configure(&both);
    first.launch("web1");
    first.wait_for(&["web1"]);
    second.returned(&["web1", "mine.send", "test.echo", "kept"]);
    let (running, before) = (second.submit(&["web1", "cmd.run", &gate.command()]), accepted(&first));
    gate.entered();
    let after = second.returned(&["web1", "key.rotate"])["web1"].take();
    assert_ne!(after, before);
    gate.open();
    first.master.run("run", &["jobs.attach", &running]).success().mentioning("through");
    assert_eq!(accepted(&first), after);
    assert_eq!(first.runner(&["mine.get", "*", "test.echo"]), json!({"web1": "kept"}));

    let new = make_next_key(&first);
    trust(&first, json!([first.fingerprint(), new]));
    first.master.run("key", &["-y", "--set-master-key", "keys/next.pem"]).success();
    for fleet in [&mut first, &mut second] {
        fleet.stop("master", Signal::SIGTERM);
        fleet.launch("master");
        fleet.wait_for(&["web1"]);
    }
    assert_eq!(second.fingerprint(), new);
    assert_eq!(first.returned(&["web1", "key.finger_master"]), json!({"web1": new}));
}
