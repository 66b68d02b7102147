//! Losing a master, and losing the database.

use brine_client::{Client, Notice, map};
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Database, becomes, fire, move_minion};
use crate::api::{Site, local};
use crate::support::{Gate, Listener, PATIENCE, Running, eventually};

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_outlives_the_master_that_published_it_and_the_one_that_delivered_it() {
    let (database, gate) = (Database::new(), Gate::new());
    let (mut first, mut second) = (database.master(&["a"], ""), database.master(&["b"], ""));
    let jid = first.submit(&["-b", "1", "*", "cmd.run", &gate.command()]);
    gate.entered();
    first.stop("master", Signal::SIGKILL);
    becomes(&second, &["manage.present"], "", &json!(["b"]));
    assert_eq!(second.runner(&["manage.masters"])["masters"].as_array().unwrap().len(), 1);
    gate.open();
    gate.left();
    assert_eq!(gate.runs().len(), 1);

    move_minion("a", &mut first, &mut second);
    becomes(&second, &["jobs.lookup_jid", &jid], "", &json!({"a": "through", "b": "through"}));
    assert_eq!(gate.runs().len(), 2);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_the_database_jobs_are_refused_and_returns_are_kept_until_it_is_back() {
    let (database, gate) = (Database::new(), Gate::new());
    let (mut first, second) = (database.master(&[], ""), database.master(&["web1"], ""));
    let third = database.master(&[], "");
    let mut events = Listener::new(&third, &["while/away", "salt/job/*/ret/*"]);
    let follower = Running::start(&mut third.master.command("exec", &["-t", "60", "web1", "cmd.run", &gate.command()]));
    gate.entered();

    database.crash();
    for fleet in [&first, &second] {
        let refused = fleet.exec(&["web1", "cmd.run", "touch $ROOT/out/ran"]).mentioning("the database is away");
        assert_eq!(refused.code, 1, "2 would say that no minion matched");
    }
    first.master.run("key", &[]).failure().mentioning("the database is away");
    first.master.run("doctor", &["master"]).failure().mentioning("start PostgreSQL");
    fire(&second, "while/away", map! {});
    gate.open();
    gate.left();
    first.stop("master", Signal::SIGTERM).success();
    let waiting = Running::start(&mut first.master.command("master", &[]));
    eventually("the master to wait", || waiting.stderr().contains("waits to start").then_some(()));

    database.start_again();
    follower.finish().success().mentioning("through");
    assert_eq!(events.next().tag, "while/away");
    assert_eq!(events.next().data.get("return"), Some(&"through".into()));
    first.wait_for(&["web1"]);
    assert_eq!(events.next().data.get("fun"), Some(&"test.ping".into()));
    assert_eq!(gate.runs().len(), 1);
    assert!([&first, &second].iter().all(|fleet| !fleet.master.path("out/ran").exists()));
    eventually("three masters", || second.runner(&["manage.masters"])["masters"].get(2).cloned());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_master_that_freezes_is_given_up_and_joins_again_when_it_thaws() {
    let database = Database::new();
    let (first, second) = (database.master(&["a"], ""), database.master(&["b"], ""));
    first.daemon("master").signal(Signal::SIGSTOP);
    assert_eq!(second.returned(&["b", "test.ping"]), json!({"b": true}));
    let jid = second.submit(&["a", "cmd.run", "echo once >>$ROOT/out/runs"]);
    eventually("the master to be given up", || {
        std::thread::sleep(std::time::Duration::from_millis(500));
        (second.runner(&["manage.present"]) == json!(["b"])).then_some(())
    });
    first.daemon("master").signal(Signal::SIGCONT);
    becomes(&second, &["jobs.list_job", &jid], "/Outcomes", &json!({"a": "returned"}));
    assert_eq!(second.master.read("out/runs"), "once\n");
    first.wait_for(&["a", "b"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn without_the_database_the_api_says_so_and_a_stream_and_a_reaction_wait() {
    let (database, gate) = (Database::new(), Gate::new());
    let site = Site::start(&[], "", &format!("store: {}\nreactor: [go: $ROOT/go.sls]", database.url));
    let held = format!("{{% do salt['cmd.run']('{}') %}}\necho: {{runner.event.send: [tag: echo]}}", gate.command());
    site.fleet.master.write("go.sls", &held);
    let token = site.login("admin");
    let mut stream = site.get("/events?tag=echo", &token);
    fire(&site.fleet, "go", map! {});
    gate.entered();

    database.crash();
    eventually("the outage", || site.fleet.daemon("master").stderr().contains("jobs are refused").then_some(()));
    gate.open();
    gate.left();
    let mut with_password = local("*", "test.ping", json!([]));
    (with_password["username"], with_password["password"]) = (json!("admin"), json!("secret"));
    with_password["eauth"] = json!("file");
    let answers = [site.get("/jobs", &token), site.try_login("admin", "secret"), site.post("/run", "", with_password)];
    assert_eq!(answers.map(|answer| answer.status), [503; 3]);
    // The master looks at a listener's token again after five seconds.
    std::thread::sleep(std::time::Duration::from_secs(5));

    database.start_again();
    assert_eq!(stream.event().unwrap().1["tag"], "echo");
    assert_eq!((site.get("/jobs", &token).status, gate.runs().len()), (200, 1));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn events_that_a_master_takes_with_it_in_an_outage_leave_a_gap() {
    let database = Database::new();
    let mut fleet = database.master(&[], "");
    let mut before = Listener::new(&fleet, &["go/*"]);
    fire(&fleet, "go/1", map! {});
    let heard = before.next().number;
    database.crash();
    fire(&fleet, "go/2", map! {});
    fleet.stop("master", Signal::SIGTERM).success();
    database.start_again();
    fleet.launch("master");
    becomes(&fleet, &["jobs.active"], "", &json!({}));
    fire(&fleet, "go/3", map! {});

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut resumed =
        runtime.block_on(Client::new(fleet.master.path("run")).subscribe(&["go/*"], Some(heard))).unwrap();
    let mut next =
        || runtime.block_on(async { tokio::time::timeout(PATIENCE, resumed.next()).await }).unwrap().unwrap();
    assert!(matches!(next(), Notice::Gap(_)));
    assert!(matches!(next(), Notice::Event(event) if event.tag == "go/3"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_job_that_could_not_be_read_again_is_refused() {
    let database = Database::new();
    let (first, second) = (database.master(&["web1"], ""), database.master(&[], ""));
    let nested = |levels, core| format!("{}{core}{}", "[".repeat(levels), "]".repeat(levels));
    let steps = format!(
        "make: {{salt.function: [name: test.arg, tgt: web1, arg: {}, register: t]}}\n\
         use: {{salt.function: [name: test.arg, tgt: web1, arg: {}]}}",
        nested(150, "1"),
        nested(105, "'__result__(t:web1)'"),
    );
    first.master.write("states/o.sls", &steps);
    first.master.run("run", &["state.orch", "o"]).failure().mentioning("arguments are nested too deeply");
    second.wait_for(&["web1"]);
}
