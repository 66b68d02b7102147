//! Losing a master, and losing the database.

use brine_client::map;
use nix::sys::signal::Signal;
use serde_json::json;

use super::{Database, becomes, fire, move_minion};
use crate::support::{Gate, Listener, Running, eventually};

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
        fleet.exec(&["web1", "cmd.run", "touch $ROOT/out/ran"]).failure().mentioning("the database is away");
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
