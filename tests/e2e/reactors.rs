//! Reactions to events, on the master and on a minion.

use brine_client::{Client, Map, Value, map};
use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Listener, eventually};

const ECHO: &str = "echo:\n  runner.event.send:\n    - tag: echo\n    - data: {n: {{ data['n'] }} }";

fn fleet(config: &str, ids: &[&str]) -> Fleet {
    let mut fleet = Fleet::with_master(&format!("auto_accept: True\naudit_log: $ROOT/audit\n{config}"));
    ids.iter().for_each(|id| fleet.add_minion(id, ""));
    fleet.wait_for(ids);
    fleet
}

fn fire(fleet: &Fleet, tag: &str, data: Map) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(Client::new(fleet.master.path("run")).fire(tag, data)).unwrap();
}

#[track_caller]
fn field(data: &Map, key: &str) -> String {
    data.get(key).unwrap_or_else(|| panic!("no {key} in {data:?}")).to_string()
}

/// The next record, which must have this outcome.
#[track_caller]
fn record(records: &mut Listener, outcome: &str) -> Map {
    let event = records.next();
    assert_eq!(event.tag, format!("brine/reactor/{outcome}"), "{:?}", event.data);
    event.data
}

#[test]
fn local_reactions_take_both_argument_styles_and_are_recorded_in_order() {
    let fleet = fleet("reactor: [{'shop/*': ['$ROOT/react/*.sls', salt://react/tree.sls]}]", &["web1"]);
    fleet.master.write(
        "react/a.sls",
        "
        new:
          local.test.arg:
            - tgt: {{ data['id'] }}
            - args:
              - said: {{ data['data']['said'] | json }}
              - tag: {{ tag }}
        old:
          cmd.test.arg:
            - tgt: [web1]
            - tgt_type: list
            - arg: [one, two=2]
            - kwarg: {three: 3}
        ",
    );
    fleet.master.write(
        "states/react/tree.sls",
        "{% from 'who.jinja' import who %}\nfirst: {local: [test.ping, tgt: {{ who }}, order: 1]}",
    );
    fleet.master.write("states/who.jinja", "{% set who = 'web1' %}");
    let (mut records, mut returns) =
        (Listener::new(&fleet, &["brine/reactor/*"]), Listener::new(&fleet, &["salt/job/*/ret/*"]));
    fleet.minions["web1"].call(&["event.send", "shop/built", r#"{"said": "{{ 7 * 7 }}, it's\n- a: b"}"#]).success();

    let ran = [(); 3].map(|()| record(&mut records, "ran"));
    assert_eq!(ran.each_ref().map(|data| field(data, "reaction")), ["first", "new", "old"]);
    assert_eq!(
        [field(&ran[0], "file"), field(&ran[2], "line"), field(&ran[2], "tag")],
        ["salt://react/tree.sls", "8", "shop/built"]
    );
    std::iter::repeat_with(|| returns.next()).filter(|event| event.data.get("user") == Some(&"Reactor".into())).nth(2);
    let returned = |data: &Map| fleet.runner(&["jobs.lookup_jid", &field(data, "jid")])["web1"].take();
    let (new, old) = (returned(&ran[1]), returned(&ran[2]));
    assert_eq!([&new["kwargs"]["said"], &new["kwargs"]["tag"]], ["{{ 7 * 7 }}, it's\n- a: b", "shop/built"]);
    assert_eq!([&old["args"], &old["kwargs"]["two"], &old["kwargs"]["three"]], [&json!(["one"]), &json!(2), &json!(3)]);
    assert_eq!(fleet.master.read("audit").matches(r#""event": "reaction", "outcome": "ran""#).count(), 3);
}

#[test]
fn runners_wheels_and_callers_run_on_the_master_and_a_slow_one_holds_up_no_other() {
    let fleet = fleet("reactor: [{go: $ROOT/go.sls}]", &["web1"]);
    fleet.master.write(
        "go.sls",
        "
        wait:
          caller.cmd.run:
            - args: [\"sh -c 'until test -e $ROOT/out/open -o ! -d $ROOT; do sleep 0.05; done'\"]
        forget:
          wheel.key.delete:
            - match: {{ data['who'] }}
        tell:
          runner.event.send:
            - arg: [told]
            - kwarg: {data: {a: 1}}
        ",
    );
    let (mut records, mut told) = (Listener::new(&fleet, &["brine/reactor/*"]), Listener::new(&fleet, &["told"]));
    fire(&fleet, "go", map! { "who" => "web1" });
    let mut quick = [(); 2].map(|()| field(&record(&mut records, "ran"), "fun"));
    quick.sort();
    assert_eq!(quick, ["runner.event.send", "wheel.key.delete"]);
    assert_eq!(told.next().data.get("a"), Some(&Value::from(1)));
    fleet.master.write("out/open", "");
    let slow = record(&mut records, "ran");
    assert_eq!(field(&slow, "fun"), "caller.cmd.run");
    assert_eq!(fleet.runner(&["jobs.list_job", &field(&slow, "jid")])["User"], "Reactor");
}

#[test]
fn a_broken_file_is_reported_by_line_the_others_run_and_an_edit_counts_at_once() {
    let fleet = fleet("reactor: [nonsense, {go: [salt://bad.sls, $ROOT/echo.sls]}]", &[]);
    fleet.master.write("echo.sls", ECHO);
    let mut records = Listener::new(&fleet, &["brine/reactor/*"]);
    let cases = [
        (None, "None", "no such reaction file"),
        (Some("a:\n  runner.test.arg:\n    - x: {{ data['nothing'] }}"), "3", "nothing"),
        (Some("{#\n#}\na:\n  runner.test.arg: b: c"), "4", "bad.sls"),
        (Some("a: runner.test.arg\nb:\n  locl.test.ping: []"), "3", "did you mean 'local'?"),
        (Some("a:\n  local.test.ping: []"), "2", "it needs 'tgt'"),
        (Some("a:\n  local.test.ping: [tgt: nobody]"), "2", "no minion matches"),
        (Some("a:\n  runner.test.arg:\n    - x: {{ data['text'] }}"), "3", "would be read as YAML syntax"),
    ];
    for (text, line, complaint) in cases {
        text.into_iter().for_each(|text| _ = fleet.master.write("states/bad.sls", text));
        fire(&fleet, "go", map! { "n" => 1, "text" => "1\nb:\n  runner.test.arg: []" });
        let failed = record(&mut records, "failed");
        assert!(
            field(&failed, "file").ends_with("bad.sls") && field(&failed, "error").contains(complaint),
            "{failed:?}"
        );
        assert_eq!(field(&failed, "line"), line, "{failed:?}");
        assert_eq!(field(&record(&mut records, "ran"), "reaction"), "echo");
    }
    let log = fleet.daemon("master").stderr();
    assert!(log.contains("item 1 of 'reactor'") && log.contains("bad.sls:3"), "{log}");
}

/// How many reactions run before one is stopped.
fn runs_until_stopped(records: &mut Listener) -> usize {
    let outcomes = std::iter::repeat_with(|| records.next()).take_while(|event| event.tag != "brine/reactor/stopped");
    outcomes.take(100).count()
}

#[test]
fn loops_through_runners_returns_and_hosts_are_stopped() {
    let rules = "[{again: $ROOT/again.sls}, {'salt/job/*/ret/*': $ROOT/return.sls}, {'salt/run/*': $ROOT/run.sls}, {host: $ROOT/host.sls}]";
    let fleet = fleet(&format!("reactor_loop_limit: 3\nreactor_rate_limit: 6\nreactor: {rules}"), &["web1"]);
    fleet.master.write("again.sls", "a{{ data['_stamp'] | md5 }}: {runner.event.send: [tag: again]}");
    fleet.master.write("run.sls", "{% if data['user'] == 'Reactor' %}a: runner.test.arg{% endif %}");
    fleet.master.write(
        "return.sls",
        "{% if data['fun'] == 'test.echo' %}a: {local.test.echo: [tgt: web1, arg: [x]]}{% endif %}",
    );
    fleet.master.write("host.sls", "a: {local.event.fire_master: [tgt: web1, arg: [{}, host]]}");
    let mut records = Listener::new(&fleet, &["brine/reactor/ran", "brine/reactor/stopped"]);
    fleet.exec(&["web1", "test.echo", "x"]).success();
    assert_eq!(runs_until_stopped(&mut records), 4);
    fleet.exec(&["web1", "event.fire_master", "{}", "host"]).success();
    assert!((7..100).contains(&runs_until_stopped(&mut records)));

    let mut events = Listener::new(&fleet, &["again", "brine/reactor/stopped"]);
    fire(&fleet, "again", Map::new());
    assert_eq!(std::iter::repeat_with(|| events.next()).take(100).position(|event| event.tag != "again"), Some(5));
}

#[test]
fn a_storm_waits_in_the_log_and_outlasts_a_restart() {
    let mut fleet = fleet("reactor_worker_threads: 1\nreactor_worker_hwm: 1\nreactor: [{go: $ROOT/go.sls}]", &[]);
    let wait = "until test -e $ROOT/out/open -o ! -d $ROOT; do sleep 0.05; done";
    let first = format!("wait: {{caller.cmd.run: [arg: [\"sh -c '{wait}'\"]]}}");
    fleet.master.write("go.sls", &format!("{{% if data['n'] == 0 %}}\n{first}\n{{% else %}}\n{ECHO}\n{{% endif %}}"));
    (0..300).for_each(|n| fire(&fleet, "go", map! { "n" => n }));
    fleet.stop("master", Signal::SIGTERM).success();
    fleet.master.write("out/open", "");
    fleet.launch("master");

    let read = |tag: &str, count: usize| {
        fleet.master.run("run", &["state.event", tag, "after=0", &format!("count={count}")]).success().stdout
    };
    let records = read("brine/reactor/*", 299);
    let skipped = records.matches("brine/reactor/skipped").count();
    assert!(skipped <= 2 && records.matches("brine/reactor/ran").count() == 299 - skipped, "{records}");
    for (line, n) in read("echo", 299 - skipped).lines().zip(1 + skipped..) {
        assert!(line.starts_with(&format!("echo\t{{\"n\": {n},")), "{line}");
    }
}

#[test]
fn rules_change_by_runner_by_reload_and_in_their_own_file() {
    let fleet = fleet("", &[]);
    fleet.master.write("echo.sls", ECHO);
    let mut echoes = Listener::new(&fleet, &["echo"]);
    let mut next_echo = || field(&echoes.next().data, "n");
    fire(&fleet, "a", map! { "n" => 0 });
    assert_eq!(fleet.runner(&["reactor.add", "a", "reactors=$ROOT/echo.sls"])["status"], true);
    fleet.master.run("run", &["reactor.add", "a", "other.sls"]).failure().mentioning("already exists");
    assert_eq!(fleet.runner(&["reactor.list"]), json!([{"a": [fleet.master.path("echo.sls")]}]));
    fire(&fleet, "a", map! { "n" => 1 });
    assert_eq!(next_echo(), "1");
    assert_eq!(fleet.runner(&["reactor.delete", "a"])["status"], true);
    fire(&fleet, "a", map! { "n" => 2 });

    fleet.master.write("rules.yaml", "- b: $ROOT/echo.sls").configure("reactor: $ROOT/rules.yaml");
    fleet.daemon("master").signal(Signal::SIGHUP);
    eventually("the reload", || fleet.runner(&["reactor.list"])[0].get("b").map(drop));
    fire(&fleet, "b", map! { "n" => 3 });
    assert_eq!(next_echo(), "3");
    fleet.master.write("rules.yaml", "- c: $ROOT/echo.sls");
    fire(&fleet, "c", map! { "n" => 4 });
    assert_eq!(next_echo(), "4");
}

#[test]
fn a_minion_reacts_on_its_own_bus_reports_to_the_master_and_stops_a_loop() {
    let mut fleet = fleet("", &[]);
    let rules = "[{go: [$ROOT/bad.sls, salt://go.sls]}, {again: salt://again.sls}]";
    fleet.add_minion("web1", &format!("reactor_rate_limit: 3\nreactor: {rules}"));
    fleet.wait_for(&["web1"]);
    fleet.master.write("states/go.sls", "a: {caller.test.echo: [args: [text: {{ (grains.id ~ data.said) | json }}]]}");
    fleet.master.write("states/again.sls", "a: {caller.event.fire: [arg: [{}, again]]}");
    let (minion, mut returns) = (&fleet.minions["web1"], Listener::new(&fleet, &["salt/job/*/ret/web1"]));
    minion.write("bad.sls", "a:\n  runner.test.arg: []");
    minion.call(&["event.fire", "{said: ' {{ 7 * 7 }}'}", "go"]).success();
    let echoed = std::iter::repeat_with(|| returns.next().data).find(|data| field(data, "fun") == "test.echo").unwrap();
    assert_eq!(field(&echoed, "return"), "web1 {{ 7 * 7 }}");
    let log = fleet.daemon("web1").stderr();
    assert!(log.contains("only 'caller'") && log.contains("bad.sls:2"), "{log}");

    minion.call(&["event.fire", "{}", "again"]).success();
    eventually("the loop to be stopped", || fleet.daemon("web1").stderr().contains("again stopped").then_some(()));
}

#[test]
fn a_reaction_starts_an_orchestration_and_a_loop_through_it_is_stopped() {
    let fleet = fleet("reactor_loop_limit: 1\nreactor: [{'salt/job/*/ret/*': salt://react.sls}]", &["web1"]);
    let start = "a: {runner.state.orchestrate: [args: [mods: steps, pillar: {who: {{ data.id | json }} }]]}";
    fleet.master.write("states/react.sls", &format!("{{% if data.fun == 'test.echo' %}}{start}{{% endif %}}"));
    fleet.master.write("states/steps.sls", "test.echo: {salt.function: [tgt: {{ pillar.who }}, arg: [x]]}");
    let mut records = Listener::new(&fleet, &["brine/reactor/ran", "brine/reactor/stopped"]);
    fleet.exec(&["web1", "test.echo", "x"]).success();
    let mut outcomes = [(); 3].map(|()| records.next().tag);
    outcomes.sort();
    assert_eq!(outcomes, ["brine/reactor/ran", "brine/reactor/ran", "brine/reactor/stopped"]);
}

#[test]
fn requisites_order_reactions_and_a_name_is_only_a_label_for_a_runner_without_one() {
    let fleet = fleet("reactor: [{go: $ROOT/go.sls}]", &["web1"]);
    fleet.master.write(
        "go.sls",
        "
        third: {local.test.ping: [tgt: web1, require: [local: second]]}
        second: {local.test.ping: [tgt: web1]}
        first: {cmd.test.ping: [tgt: web1, require_in: [sec*]]}
        labelled: {runner.event.send: [name: a label, tag: told, data: {{ data['post'] | json }}]}
        ",
    );
    let mut records = Listener::new(&fleet, &["brine/reactor/*"]);
    fire(&fleet, "go", map! { "body" => r#"{"ref": "main"}"#, "post" => map! { "ref" => "main" } });
    let ran = [(); 4].map(|()| field(&record(&mut records, "ran"), "reaction"));
    assert_eq!(ran, ["first", "second", "third", "labelled"]);
}
