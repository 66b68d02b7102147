//! `brine key`, and what its changes do to minions.

use std::fs::File;

use insta::assert_snapshot;
use serde_json::json;

use crate::support::{Fleet, Outcome, eventually};

fn with_waiting(ids: &[&str]) -> Fleet {
    let mut fleet = Fleet::with_master("");
    ids.iter().for_each(|id| fleet.add_minion(id, ""));
    eventually("the keys", || (listed(&fleet)["minions_pre"] == json!(ids)).then_some(()));
    fleet
}

fn listed(fleet: &Fleet) -> serde_json::Value {
    fleet.master.run("key", &["--out=json"]).success().json()
}

#[test]
fn keys_are_accepted_rejected_and_deleted() {
    let fleet = with_waiting(&["db1", "web1", "web2"]);
    assert_snapshot!(fleet.master.run("key", &["-y", "-a", "web*"]), @r"
    exit 0
    These keys will be accepted:
    Unaccepted Keys:
    web1
    web2
    Key for minion web1 accepted.
    Key for minion web2 accepted.
    ");
    fleet.master.run("key", &["-y", "-r", "db1"]).success();
    assert_snapshot!(fleet.master.run("key", &["-L"]), @r"
    exit 0
    Accepted Keys:
    web1
    web2
    Denied Keys:
    Unaccepted Keys:
    Rejected Keys:
    db1
    ");
    fleet.wait_for(&["web1", "web2"]);

    fleet.master.run("key", &["-y", "-d", "web2"]).success();
    assert_eq!(fleet.returned(&["*", "test.ping"]), json!({"web1": true}));
    assert_snapshot!(fleet.master.run("key", &["-y", "-a", "db1"]), @r"
    exit 1
    -- stderr --
    error: no unaccepted key matches 'db1'
      hint: add --include-rejected
    ");
    fleet.master.run("key", &["-y", "-a", "db1", "--include-rejected"]).success();
    assert_eq!(listed(&fleet)["minions"], json!(["db1", "web1"]));
}

#[test]
fn nothing_changes_without_consent() {
    let fleet = with_waiting(&["web1"]);
    let answering = |answer: &str, flag: &str| {
        fleet.master.write("answer", answer);
        Outcome::of(fleet.master.command("key", &[flag]).stdin(File::open(fleet.master.path("answer")).unwrap()))
    };
    answering("", "-A").failure();
    answering("no", "-A").failure();
    assert_eq!(listed(&fleet)["minions"], json!([]));
    answering("y", "-A").success();
    answering("\n\n", "-D").failure();
    assert_eq!(listed(&fleet)["minions"], json!(["web1"]));
}

#[test]
fn both_sides_show_the_same_fingerprint() {
    let fleet = with_waiting(&["web1"]);
    let own = fleet.minions["web1"].returned(&["--local", "key.finger"]);
    assert_eq!(fleet.master.run("key", &["--out=json", "-f", "web1"]).json(), json!({"minions_pre": {"web1": own}}));
    fleet.master.run("key", &["-f", "web9"]).failure().mentioning("no key matches 'web9'");
}
