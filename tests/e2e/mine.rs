//! The mine.

use brine_engine::fleet::peers::{MineChange, MineItem, MineRequest};
use brine_wire::message::Question;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Fleet, Host, Peer, eventually};

const IDS: [&str; 3] = ["db1", "web1", "web2"];

fn fleet(master: &str, minions: &str) -> Fleet {
    let mut fleet = Fleet::with_master(&format!("auto_accept: True\n{master}"));
    IDS.iter().for_each(|id| fleet.add_minion(id, &format!("mine_enabled: False\n{minions}")));
    fleet.wait_for(&IDS);
    fleet
}

#[track_caller]
fn get(fleet: &Fleet, reader: &str, words: &[&str]) -> Value {
    fleet.minions[reader].returned(&[&["mine.get"], words].concat())
}

#[track_caller]
fn send_id(fleet: &Fleet, target: &str, name: &str, more: &[&str]) {
    fleet.returned(&[&[target, "mine.send", name, "id", "mine_function=grains.get"], more].concat());
}

#[test]
fn configured_functions_are_kept_in_every_form_until_they_are_withdrawn() {
    let config = "mine_functions: {test.ping: [], both: {mine_function: test.echo, text: config}, no.such: []}";
    let fleet = fleet("", config);
    let pillar = "
        mine_functions:
          both: {mine_function: test.echo, text: pillar}
          name: [{mine_function: grains.get}, id]
          grains.get: {key: id, allow_tgt: 'web*'}";
    fleet.master.write("pillar/top.sls", "base: {'*': [mine]}").write("pillar/mine.sls", pillar);
    fleet.minions["db1"].call(&["mine.update"]).success().mentioning("no.such");
    let names = "test.ping,both,name,grains.get";
    let open = json!({"test.ping": {"db1": true}, "both": {"db1": "config"}, "name": {"db1": "db1"}});
    assert_eq!(get(&fleet, "db1", &["*", names]), open);
    assert_eq!(get(&fleet, "web1", &["*", "[grains.get]"]), json!({"grains.get": {"db1": "db1"}}));
    let valid = fleet.minions["db1"].returned(&["mine.valid"]);
    assert_eq!((&valid["name"], valid.get("no.such")), (&json!({"grains.get": ["id"]}), None));
    assert_eq!(fleet.minions["db1"].returned(&["config.get", "peer", "unset"]), "unset");

    send_id(&fleet, "db1", "sent", &[]);
    fleet.master.write("pillar/mine.sls", "");
    assert_eq!(fleet.runner(&["mine.update", "db1"]), json!({"db1": true}));
    assert_eq!(
        fleet.runner(&["cache.mine", "db1"]),
        json!({"db1": {"both": "config", "sent": "db1", "test.ping": true}})
    );
    fleet.returned(&["db1", "mine.update", "clear=True", "mine_functions=[test.true]"]);
    assert_eq!(fleet.runner(&["cache.mine", "db1"]), json!({"db1": {"test.true": true}}));
}

#[test]
fn a_render_sees_each_change_at_once() {
    let fleet = fleet("", "");
    fleet
        .master
        .write("states/peers.sls", "peers: {test.nop: [name: 'is {{ salt['mine.get']('web*', 'name') | join }}']}");
    let rendered = || fleet.minions["db1"].returned(&["state.show_low_sls", "peers"])[0]["name"].take();
    assert_eq!(rendered(), "is ");
    send_id(&fleet, "*", "name", &[]);
    assert_eq!(rendered(), "is web1web2");
    assert_eq!(get(&fleet, "web1", &["web*", "name", "exclude_minion=True"]), json!({"web2": "web2"}));
    fleet.returned(&["web1", "mine.delete", "name"]);
    assert_eq!(rendered(), "is web2");
    fleet.minions["web2"].call(&["mine.send", "name", "mine_function=test.exception"]).failure();
    assert_eq!(rendered(), "is web2");
    fleet.returned(&["web2", "mine.flush"]);
    assert_eq!(rendered(), "is ");
}

#[test]
fn allow_tgt_and_mine_get_decide_who_reads() {
    let fleet = fleet("mine_get: {'web.*': [token, open], db1: [token]}", "");
    send_id(&fleet, "db1", "token", &["allow_tgt=id:web1", "allow_tgt_type=grain"]);
    send_id(&fleet, "db1", "open", &[]);
    assert_eq!(get(&fleet, "web1", &["*", "token"]), json!({"db1": "db1"}));
    assert_eq!(get(&fleet, "web2", &["*", "token,open"]), json!({"open": {"db1": "db1"}}));
    assert_eq!(get(&fleet, "db1", &["*", "token,open"]), json!({}));
    assert_eq!(fleet.runner(&["mine.get", "*", "token,open"]), json!({"open": {"db1": "db1"}}));
    assert_eq!(fleet.runner(&["cache.mine"])["db1"]["token"]["allow_tgt"], "id:web1");

    let unreadable =
        ["mine.send", "token", "mine_function=test.ping", "allow_tgt=web1 web2", "allow_tgt_type=compound"];
    fleet.minions["db1"].call(&unreadable).failure().mentioning("nobody can read 'token'");
    assert_eq!(get(&fleet, "web1", &["*", "token"]), json!({}));
}

#[test]
fn pillar_targets_match_whole_values_and_sealed_pillar_reads_as_its_minion() {
    let fleet = fleet("nodegroups: {keepers: 'I@password:hunt*'}", "");
    let reading = "
        tokens: {{ salt['mine.get']('*', 'token') | json }}
        by_pillar: {{ salt['mine.get']('password:hunter2', 'name', 'pillar') | json }}
        by_runner: {{ salt['saltutil.runner']('mine.get', tgt='I@password:hunter2', fun='name', tgt_type='compound') | json }}";
    fleet.master.write("pillar/db.sls", "password: hunter2").write("pillar/all.sls", reading);
    fleet.master.write("pillar/top.sls", "base: {db1: [db], '*': [all]}");
    send_id(&fleet, "*", "name", &[]);
    send_id(&fleet, "db1", "token", &["allow_tgt=web1"]);
    let db1 = json!({"db1": "db1"});
    for (target, kind) in [("password:hunter2", "pillar"), ("I@password:hunter2", "compound"), ("keepers", "nodegroup")]
    {
        assert_eq!(get(&fleet, "web2", &[target, "name", kind]), db1, "{target}");
    }
    for (target, kind) in [("password:h*", "pillar"), ("password:h.*", "pillar_pcre"), ("J@password:h.*", "compound")] {
        assert_eq!(get(&fleet, "web2", &[target, "name", kind]), json!({}), "{target}");
    }
    let pillar = |id: &str| fleet.runner(&["pillar.show_pillar", id]);
    assert_eq!(pillar("web1"), json!({"tokens": db1, "by_pillar": db1, "by_runner": db1}));
    assert_eq!(pillar("web2")["tokens"], json!({}));

    fleet.master.write("pillar/db.sls", "password: [hunter2 {{ salt['test.echo']('') }}");
    let failed = fleet.minions["web2"].call(&["mine.get", "password:x", "name", "pillar"]).failure();
    assert!(!format!("{}{}", failed.stdout, failed.stderr).contains("hunter2"));
}

#[test]
fn the_mine_outlives_the_master_but_not_a_key() {
    let mut fleet = fleet("", "");
    send_id(&fleet, "*", "name", &[]);
    send_id(&fleet, "db1", "other", &[]);
    IDS.iter().for_each(|id| drop(fleet.stop(id, Signal::SIGKILL)));
    fleet.stop("master", Signal::SIGKILL);
    fleet.master.run("key", &["-y", "-d", "web1"]).success();
    fleet.launch("master");
    assert_eq!(fleet.runner(&["mine.get", "*", "name"]), json!({"db1": "db1", "web2": "web2"}));
    fleet.master.run("key", &["-y", "-d", "web2"]).success();
    let files = || std::fs::read_dir(fleet.master.path("var/lib/brine/master/store/mine")).unwrap().count();
    eventually("the deleted keys' data to go", || (files() == 1).then_some(()));

    fleet.runner(&["cache.clear_mine_func", "*", "clear_mine_func_flag=name"]);
    assert_eq!(fleet.runner(&["cache.mine"]), json!({"db1": {"other": "db1"}}));
    fleet.runner(&["cache.clear_mine", "db1"]);
    assert_eq!(files(), 0);
}

#[test]
fn a_minion_keeps_no_more_than_its_share() {
    let fleet = Fleet::with_master("auto_accept: True\nmax_mine_size: 1000");
    let mut peer = Peer::minion(&fleet, "web1");
    assert!(peer.ask(Question::Mine, &"nonsense").is_err());
    let mut put = |name: &str| {
        let put = vec![MineItem { name: name.into(), value: "x".repeat(600).into(), readers: None }];
        peer.ask(Question::Mine, &MineRequest::Change(MineChange { put, ..MineChange::default() }))
    };
    put("first").and(put("first")).unwrap();
    assert!(put("second").unwrap_err().to_string().contains("max_mine_size"));
    assert_eq!(fleet.runner(&["cache.mine"]), json!({"web1": {"first": "x".repeat(600)}}));
}

#[test]
fn without_a_master_a_minion_has_a_mine_of_its_own() {
    let host = Host::new();
    assert_eq!(host.returned(&["mine.update"]), Value::Null);
    host.configure("mine_functions: {test.ping: }").returned(&["mine.update"]);
    host.returned(&["mine.send", "test.echo", "hello"]);
    let both = json!({"test.echo": {"web1": "hello"}, "test.ping": {"web1": true}});
    assert_eq!(host.returned(&["mine.get", "web*", "test.ping,test.echo"]), both);
    assert_eq!(host.returned(&["mine.get", "db*", "test.ping"]), json!({}));
    host.returned(&["mine.flush"]);
    assert_eq!(host.returned(&["mine.get", "*", "test.ping"]), json!({}));
}
