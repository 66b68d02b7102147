//! Starting the daemons, reaching them, and changing their configuration.

use brine_client::{Args, Client, Job, Target, Update};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Gate, Host, Listener, PATIENCE, eventually};

#[test]
fn a_port_in_use_and_a_second_daemon_are_named() {
    let (first, mut second) = (Fleet::start(&[]), Fleet::start(&[]));
    first.master.run("master", &[]).failure().mentioning("already running");
    second.stop("master", Signal::SIGTERM).success();
    second.master.run("exec", &["*", "test.ping"]).failure().mentioning("check that the master is running");
    second.master.write("etc/master.d/port.conf", &format!("ret_port: {}", first.port));
    second.master.run("master", &[]).failure().mentioning("has the port");
}

#[test]
fn a_call_works_with_the_daemon_without_it_and_offline() {
    let mut fleet = Fleet::start(&["web1"]);
    fleet.master.write("pillar/top.sls", "base: {'*': [site]}").write("pillar/site.sls", "site: north");
    fleet.master.write("states/site.sls", "{{ pillar.site }}: test.succeed_without_changes");
    let mut events = Listener::new(&fleet, &["salt/job/*/ret/web1"]);
    let apply = |fleet: &Fleet, flags: &[&str]| fleet.minions["web1"].call(&[flags, &["state.apply", "site"]].concat());

    apply(&fleet, &[]).success().mentioning("north");
    assert_eq!(events.next().data.get("fun"), Some(&"state.apply".into()));
    fleet.stop("web1", Signal::SIGTERM).success();
    apply(&fleet, &[]).success().mentioning("north");
    assert_eq!(events.next().data.get("tgt"), Some(&"web1".into()));

    fleet.stop("master", Signal::SIGTERM).success();
    apply(&fleet, &["-t", "0.3"]).failure().mentioning("cannot reach the master at 127.0.0.1");
    apply(&fleet, &["--offline"]).success().mentioning("north");
    fleet.launch("web1");
    apply(&fleet, &["-t", "0.3"]).failure().mentioning("cannot reach the master at 127.0.0.1");
}

#[test]
fn the_log_of_a_call_reaches_its_caller() {
    let fleet = Fleet::start(&["web1"]);
    fleet.minions["web1"]
        .call(&["-l", "debug", "log.debug", "from the worker"])
        .success()
        .mentioning("] from the worker");
}

#[test]
fn the_minion_takes_up_an_edit_and_keeps_its_configuration_over_a_broken_one() {
    let fleet = Fleet::start(&["web1"]);
    let minion: &Host = &fleet.minions["web1"];
    minion.write("etc/minion.d/edit.conf", "grains: {rack: one}");
    assert_eq!(fleet.returned(&["web1", "grains.get", "rack"]), json!({"web1": "one"}));
    eventually("the master to know", || (fleet.exec(&["-G", "rack:one", "test.ping"]).code == 0).then_some(()));

    minion.write("etc/minion.d/edit.conf", "grains: {rack: [two");
    let outcome = fleet.exec(&["-t", "60", "web1", "grains.get", "rack"]).success();
    outcome.mentioning("one").mentioning("keeps its old configuration").mentioning("edit.conf");
}

#[test]
fn sighup_moves_a_minion_to_its_new_id() {
    let fleet = Fleet::start(&["old"]);
    let file = fleet.minions["old"].write("etc/minion.d/id.conf", "id: new");
    fleet.daemon("old").signal(Signal::SIGHUP);
    eventually("the new id", || (fleet.runner(&["manage.present"]) == json!(["new"])).then_some(()));
    assert_eq!(file.returned(&["grains.get", "id"]), "new");
    assert_eq!(fleet.runner(&["manage.status", "timeout=1", "tgt=old"]), json!({"up": [], "down": ["old"]}));
}

#[test]
fn sighup_reloads_the_master_unless_the_edit_is_broken() {
    let fleet = Fleet::start(&["web1"]);
    fleet.master.write("etc/master.d/edit.conf", "nodegroups: {front: 'web*'}");
    assert_eq!(fleet.returned(&["-N", "front", "test.ping"]), json!({"web1": true}));
    fleet.master.write("etc/master.d/edit.conf", "publisher_acl_blacklist: {modules: [test.echo]}");
    fleet.daemon("master").signal(Signal::SIGHUP);
    eventually("the blacklist", || (fleet.exec(&["web1", "test.echo", "x"]).stderr.contains("may not")).then_some(()));

    fleet.master.write("etc/master.d/edit.conf", "publisher_acl_blacklist: {moduels: [test.ping]}");
    fleet.daemon("master").signal(Signal::SIGHUP);
    eventually("the complaint", || fleet.daemon("master").stderr().contains("keeps its old").then_some(()));
    fleet.exec(&["web1", "test.echo", "x"]).failure().mentioning("may not");
}

#[test]
fn states_and_functions_send_events() {
    let fleet = Fleet::start(&["web1"]);
    let mut events = Listener::new(&fleet, &["shop/*"]);
    fleet.master.write(
        "states/tell.sls",
        "
        changed: test.succeed_with_changes
        shop/unwatched: event.wait
        shop/watched:
          event.wait: [data: {n: 1}, with_grains: [id], watch: [changed]]
        shop/sent: event.send
        shop/fired: event.fire_master
        ",
    );
    fleet.returned(&["web1", "state.apply", "tell", "test=True"]);
    fleet.returned(&["web1", "event.fire_master", "text", "shop/first"]);
    fleet.returned(&["web1", "state.apply", "tell"]);
    assert_eq!(events.next().data.get("data"), Some(&"text".into()));
    let event = events.next();
    assert_eq!(event.tag, "shop/watched");
    assert_eq!(event.data.get("data").unwrap().to_string(), "{'grains': {'id': 'web1'}, 'n': 1}");
    assert_eq!([events.next().tag, events.next().tag], ["shop/sent", "shop/fired"]);
    assert_eq!(Host::new().returned(&["event.send", "shop/alone"]), false);
}

#[test]
fn fire_event_announces_a_states_result() {
    let fleet = Fleet::start(&["web1"]);
    let mut events = Listener::new(&fleet, &["salt/state_result/*"]);
    fleet.master.write("states/t.sls", "quiet: test.nop\nloud: {test.succeed_with_changes: [fire_event: shop/done]}");
    fleet.returned(&["web1", "state.apply", "t"]);
    let event = events.next();
    assert!(event.tag.ends_with("/web1/shop/done"), "{}", event.tag);
    assert_eq!(brine_data::path::get_in(&event.data, "data:ret:__id__", ":"), Some(&"loud".into()));
}

#[test]
fn a_check_can_use_the_grains_that_a_minion_sent() {
    let mut fleet = Fleet::with_master("auto_accept: True");
    fleet.add_minion("web1", "grains: {kind: nonsense}");
    fleet.wait_for(&["web1"]);
    fleet.returned(&["-G", "kind:nonsense", "test.ping"]);
    fleet.master.write("states/t.sls", "a: test.{{ grains['kind'] }}");
    fleet.master.run("check", &["$ROOT/states", "--minion", "web1"]).failure().mentioning("test.nonsense");
}

#[test]
fn a_tree_can_add_runners() {
    let fleet = Fleet::start(&[]);
    fleet.master.write("states/_runners/sums.py", "def add(a, b):\n    return a + b");
    assert_eq!(fleet.runner(&["sums.add", "2", "3"]), 5);
    fleet.master.run("run", &["jobs.actve"]).failure().mentioning("jobs.active");
    fleet.master.run("run", &["-d", "jobs.lookup"]).success().mentioning("missing=False");
}

#[test]
fn targeting_sees_every_source_of_grains_without_a_refresh() {
    let mut fleet = Fleet::start(&["web1"]);
    let matches = |fleet: &Fleet, grain: &str| fleet.exec(&["--preview-target", "-G", grain]).stdout.contains("web1");
    assert!(matches(&fleet, "id:web1"));
    fleet.returned(&["web1", "saltutil.sync_all"]);
    fleet.master.write("states/_grains/shelf.py", "def shelf():\n    return {'shelf': 'top'}");
    assert!(matches(&fleet, "shelf:top"));

    // The master hears of an edit on the minion as soon as the network lets it, which a ping bounds.
    for (file, text, grain) in
        [("etc/grains", "rack: one", "rack:one"), ("etc/minion.d/g.conf", "grains: {row: b}", "row:b")]
    {
        fleet.minions["web1"].write(file, text);
        fleet.wait_for(&["web1"]);
        assert!(matches(&fleet, grain));
    }
    fleet.stop("web1", Signal::SIGTERM);
    fleet.minions["web1"].write("etc/grains", "rack: two");
    fleet.launch("web1");
    fleet.wait_for(&["web1"]);
    assert!(matches(&fleet, "rack:two"));
}

#[test]
fn a_follower_hears_of_each_state_while_the_run_goes_on() {
    let (fleet, gate) = (Fleet::start(&["web1"]), Gate::new());
    fleet.master.write("states/slow.sls", &format!("first: test.nop\n{}: cmd.run", gate.command()));
    let mut job = Job::new(Target::glob("web1"), "state.apply", Args::positional(["slow"]));
    (job.progress, job.timeout) = (true, Some(60.0));
    let following = async {
        let mut run = Client::new(fleet.master.path("run")).publish(job).await.unwrap();
        let update = run.next().await.unwrap();
        assert!(matches!(&update, Some(Update::Progress { key, .. }) if key.contains("first")), "{update:?}");
        gate.open();
        while !matches!(run.next().await.unwrap().unwrap(), Update::Ended { .. }) {}
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE, following).await }).unwrap();
}

#[test]
fn a_held_state_run_uses_the_tree_of_a_restarted_master() {
    let mut fleet = Fleet::start(&["web1"]);
    fleet.master.write("states/held.sls", "was held: test.nop");
    fleet.stop("web1", Signal::SIGTERM);
    let jid = fleet.submit(&["--ttl", "1h", "web1", "state.apply", "held"]);
    fleet.stop("master", Signal::SIGTERM);
    fleet.launch("master");
    fleet.launch("web1");
    fleet.master.run("run", &["jobs.attach", &jid]).success().mentioning("was held");
}
