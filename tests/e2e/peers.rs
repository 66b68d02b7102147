//! Minions that publish jobs and call runners.

use std::time::Duration;

use brine_data::Args;
use brine_engine::fleet::peers::{Publication, Selection};
use brine_wire::message::{Question, ToMaster, ToMinion};
use serde_json::json;

use crate::support::{Fleet, Listener, Peer};

fn fleet(rules: &str) -> Fleet {
    let mut fleet = Fleet::with_master(&format!("auto_accept: True\n{rules}"));
    let ids = ["db1", "web1", "web10"];
    ids.iter().for_each(|id| fleet.add_minion(id, ""));
    fleet.wait_for(&ids);
    fleet
}

#[test]
fn a_peer_runs_what_it_may_under_its_own_name() {
    let fleet = fleet("peer: {'web.*': ['test.*', {'db*': [grains.get]}]}\npeer_run: {web1: [test.arg]}");
    let (web1, mut jobs) = (&fleet.minions["web1"], Listener::new(&fleet, &["salt/job/*/new"]));
    let publish = |words: &[&str]| web1.returned(&[&["publish.publish"], words, &["timeout=60"]].concat());
    assert_eq!(publish(&["db1", "grains.get", "id"]), json!({"db1": "db1"}));
    let job = std::iter::repeat_with(|| jobs.next()).find(|job| job.data.get("fun") == Some(&"grains.get".into()));
    assert_eq!(job.unwrap().data.get("user"), Some(&"peer@web1".into()));
    assert_eq!(publish(&["*", "test.ping"]), json!({"db1": true, "web1": true, "web10": true}));
    assert_eq!(publish(&["nobody", "test.ping"]), json!({}));
    assert_eq!(
        publish(&["id:db1", "grains.get", "arg=['key=none', 'default=7']", "tgt_type=grain"]),
        json!({"db1": 7})
    );
    let several = publish(&["db1", "test.echo,test.ping", "[hello]"]);
    assert_eq!(several, json!({"db1": {"test.echo": "hello", "test.ping": true}}));
    assert_eq!(web1.returned(&["publish.full_data", "db1", "test.ping", "timeout=60"]), json!({"db1": {"ret": true}}));
    assert_eq!(web1.returned(&["publish.publish", "db1", "test.sleep", "30", "timeout=0.2"]), json!({}));
    assert_eq!(web1.returned(&["publish.runner", "test.arg", "[1, a=b]"]), json!({"args": [1], "kwargs": {"a": "b"}}));
    fleet.exec(&["db1", "saltutil.kill_all_jobs"]);
}

#[test]
fn what_the_rules_do_not_cover_is_refused_and_runs_nowhere() {
    let rules = "peer: {web1: ['publish.*', test.version, {'db*': [{file.touch: {args: ['.*/allowed']}}]}]}\n\
                 peer_run: {web1: [mine.update]}\npublisher_acl_blacklist: {modules: [test.version]}";
    let fleet = fleet(rules);
    let [allowed, other] = ["out/allowed", "out/other"].map(|name| fleet.master.path(name).display().to_string());
    let refused: [(&str, &[&str]); 8] = [
        ("web10", &["publish.publish", "db1", "file.touch", &allowed]),
        ("web1", &["publish.publish", "*", "file.touch", &allowed]),
        ("web1", &["publish.publish", "db1", "file.touch", &other]),
        ("web1", &["publish.publish", "db1", "file.touch,test.ping", &allowed]),
        ("web1", &["publish.publish", "db1", "publish.publish"]),
        ("web1", &["publish.publish", "db1", "test.version"]),
        ("web1", &["publish.runner", "config.get", "peer"]),
        ("web10", &["publish.runner", "mine.update", "db1"]),
    ];
    for (minion, words) in refused {
        fleet.minions[minion].call(words).failure().mentioning(&format!("{minion} may not"));
    }
    let smuggled = ["publish.runner", "mine.update", "[db1, glob, False, [test.ping]]"];
    fleet.minions["web1"].call(&smuggled).failure().mentioning("only the master's owner");
    fleet.wait_for(&["db1"]);
    assert_eq!(std::fs::read_dir(fleet.master.path("out")).unwrap().count(), 0);
    fleet.minions["web1"].returned(&["publish.publish", "db1", "file.touch", &allowed, "timeout=60"]);
    assert!(fleet.master.path("out/allowed").exists());
}

#[test]
fn a_peer_learns_nothing_of_sealed_pillar() {
    let fleet = fleet("peer: {web1: [test.ping, pillar.get]}");
    fleet.master.write("pillar/top.sls", "base: {db1: [db]}").write("pillar/db.sls", "password: hunter2");
    let publish =
        |words: &[&str]| fleet.minions["web1"].returned(&[&["publish.publish"], words, &["timeout=60"]].concat());
    assert_eq!(publish(&["password:hunter2", "test.ping", "tgt_type=pillar"]), json!({"db1": true}));
    assert_eq!(publish(&["I@password:h*", "test.ping", "tgt_type=compound"]), json!({}));

    fleet.master.write("pillar/db.sls", "password: [hunter2 {{ salt['test.echo']('') }}");
    fleet.exec(&["db1", "pillar.get", "other"]).failure().mentioning("hunter2");
    let told = publish(&["db1", "pillar.get", "other"]).to_string();
    assert!(told.contains("cannot compile") && !told.contains("hunter2"), "{told}");
}

#[test]
fn waiting_publications_are_bounded_and_hold_up_nothing() {
    let fleet = Fleet::with_master("auto_accept: True\npeer: {'.*': [test.ping]}");
    let (_silent, mut peer) = (Peer::minion(&fleet, "db1"), Peer::minion(&fleet, "web1"));
    let publication = Publication::Job {
        minions: Selection { tgt: "db1".into(), tgt_type: "glob".into() },
        calls: vec![("test.ping".into(), Args::default())],
        timeout: Duration::from_secs(600),
    };
    for id in 100..117 {
        peer.send(
            &ToMaster::Ask { id, question: Question::Publish },
            brine_data::msgpack::encode(&publication).unwrap(),
        );
    }
    let (answer, _): (ToMinion, _) = peer.receive().unwrap();
    assert!(matches!(&answer, ToMinion::Answer { error: Some(error), .. } if error.message().contains("already")));
    peer.ask(Question::Event { tag: "still/served".into() }, &"data").unwrap();
}
