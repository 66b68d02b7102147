//! What masters do by themselves, one does for all.

use brine_client::map;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Database, becomes, fire};
use crate::support::{Fleet, Gate, Host, Listener, Running, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_reaction_fires_once_whichever_masters_are_left() {
    let (database, rules) = (Database::new(), Host::new());
    rules.write("echo.sls", "echo: {runner.event.send: [tag: echo, data: {n: {{ data['n'] }} }]}");
    let config = format!("reactor_worker_threads: 1\nreactor: [go: {}]", rules.path("echo.sls").display());
    let mut fleets: Vec<Fleet> = (0..3).map(|_| database.master(&[], &config)).collect();
    let (mut echoes, mut count) = (Listener::new(&fleets[2], &["echo"]), 0);
    // The first to start runs the reactor. A second echo would be heard in place of a later one.
    while !fleets.is_empty() {
        for fleet in &fleets {
            count += 1;
            fire(fleet, "go", map! { "n" => count });
            assert_eq!(echoes.next().data.get("n"), Some(&count.into()));
        }
        fleets.remove(0).stop("master", Signal::SIGKILL);
    }
    let last = database.master(&[], &config);
    let mut echoes = Listener::new(&last, &["echo"]);
    fire(&last, "go", map! { "n" => 0 });
    assert_eq!(echoes.next().data.get("n"), Some(&0.into()));

    let other = database.master(&[], &config);
    other.runner(&["reactor.add", "added", &format!("reactors={}", rules.path("echo.sls").display())]);
    fire(&other, "added", map! { "n" => -1 });
    assert_eq!(echoes.next().data.get("n"), Some(&(-1).into()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_scheduled_job_is_run_by_one_master_and_then_by_the_next() {
    let database = Database::new();
    let config = |name| format!("schedule: {{tick: {{function: event.send, args: [tick/{name}], seconds: 1}}}}");
    let mut first = database.master(&[], &config("first"));
    Listener::new(&first, &["tick/*"]).next();
    let second = database.master(&[], &config("second"));
    let mut ticks = Listener::new(&second, &["tick/*"]);
    assert_eq!([(); 3].map(|()| ticks.next().tag), ["tick/first"; 3]);
    first.stop("master", Signal::SIGKILL);
    while ticks.next().tag == "tick/first" {}
    first.launch("master");
    assert_eq!([(); 2].map(|()| ticks.next().tag), ["tick/second"; 2]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_secret_passes_between_the_minions_of_other_masters_and_is_not_stored() {
    let database = Database::new();
    let (first, second) = (database.master(&[], ""), database.master(&["web1"], ""));
    first.master.write("out/source", "hush-hush").write(
        "states/o.sls",
        "
        make: {salt.function: [name: file.read, tgt: web1, arg: [$ROOT/out/source], register: {name: t, secret: True}]}
        use: {salt.function: [name: cmd.run, tgt: web1, arg: ['echo __result__(t:web1|quote) | tee $ROOT/out/used']]}
        ",
    );
    let shown = first.master.run("run", &["state.orch", "o"]).success().stdout;
    assert_eq!(first.master.read("out/used").trim(), "hush-hush");
    becomes(&second, &["jobs.active"], "", &json!({}));
    let in_hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    let dump = database.dump();
    assert!(dump.contains(&in_hex("file.read")) && !dump.contains(&in_hex("hush")) && !shown.contains("hush"));
    assert_eq!(database.sql("SELECT count(*) FROM brine.secrets"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_master_that_loses_its_rules_leaves_every_event_to_one_that_has_them() {
    let (database, rules) = (Database::new(), Host::new());
    rules.write("echo.sls", "echo: {runner.event.send: [tag: echo, data: {n: {{ data['n'] }} }]}");
    let config = format!("reactor: [go: {}]", rules.path("echo.sls").display());
    let first = database.master(&[], &config);
    let mut echoes = Listener::new(&first, &["echo"]);
    let mut react = |number: i64| {
        fire(&first, "go", map! { "n" => number });
        assert_eq!(echoes.next().data.get("n"), Some(&number.into()));
    };
    react(0);
    let _second = database.master(&[], &config);
    first.master.write("etc/master.d/rules.conf", "reactor: []");
    first.daemon("master").signal(Signal::SIGHUP);
    // These go on until well after the first master has read its files again.
    (1..20).for_each(react);
    becomes(&first, &["reactor.list"], "", &json!([]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_long_secret_that_is_returned_again_after_a_failover_is_not_stored() {
    let (database, gate) = (Database::new(), Gate::new());
    let (mut first, mut second) = (database.master(&[], ""), database.master(&[], ""));
    let both = format!("id: web1\nmaster: ['127.0.0.1:{}', '127.0.0.1:{}']", first.port, second.port);
    second.minions.entry("web1".to_owned()).or_insert(Host::with_role("minion")).configure(&both);
    second.launch("web1");
    second.wait_for(&["web1"]);
    let command = format!("{}; seq 300000", gate.command());
    let step = format!("name: cmd.run, tgt: web1, arg: ['{command}'], register: {{name: t, secret: True}}");
    second.master.write("states/o.sls", &format!("make: {{salt.function: [{step}]}}"));
    let run = Running::start(&mut second.master.command("run", &["state.orch", "o"]));
    gate.entered();
    first.stop("master", Signal::SIGKILL);
    gate.open();
    run.finish().success();

    first.launch("master");
    let journal = second.minions["web1"].path("var/lib/brine/minion/jobs");
    eventually("the minion to bring its copy", || journal.read_dir().unwrap().next().is_none().then_some(()));
    assert_eq!(database.sql("SELECT count(*) FROM brine.large_outcomes"), "0");
}
