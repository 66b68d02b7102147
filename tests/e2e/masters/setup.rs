//! Naming the database, moving to it, and restoring it.

use std::process::Command;

use brine_client::{Client, Notice};
use nix::sys::signal::Signal;
use serde_json::json;

use super::database::make_certificate;
use super::{Database, becomes, move_minion};
use crate::orchestrate::files_with;
use crate::support::{Fleet, Gate, Host, Listener, Outcome, PATIENCE, Peer};

const PASSWORD: &str = "xyzzy-plugh";

#[track_caller]
fn without_password(outcome: Outcome) -> Outcome {
    assert!(!outcome.to_string().contains("xyzzy"), "{outcome}");
    outcome
}

#[test]
fn a_mistake_in_or_near_the_url_is_shown_without_the_password() {
    for (lines, complaint) in [
        (format!("store: mysql://me:{PASSWORD}@127.0.0.1/x"), "must be 'embedded' or a URL"),
        (format!("store: [postgres://me:{PASSWORD}@127.0.0.1/x]"), "must be 'embedded' or a URL"),
        (format!("store: postgres://me:{PASSWORD}@x@127.0.0.1/x"), "more than one '@'"),
        (format!("store: 'postgres://me:{PASSWORD}@127.0.0.1/x"), "invalid YAML"),
        (format!("store: postgres://me:{PASSWORD}@127.0.0.1/x\n  timeout: 5"), "invalid YAML"),
    ] {
        let host = Host::with_role("master");
        host.configure(&lines);
        for (command, words) in [("master", &[][..]), ("key", &[]), ("migrate", &[]), ("doctor", &["master"])] {
            without_password(host.run(command, words)).failure().mentioning(complaint);
        }
    }
}

#[test]
fn store_is_nothing_special_to_a_minion() {
    let host = Host::new();
    host.configure("grains: {store: 42}");
    assert_eq!(host.returned(&["config.get", "store"]), 42);
    host.configure("store: {town: Leeds}");
    assert_eq!(host.returned(&["config.get", "store:town"]), "Leeds");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_password_and_a_certificate_are_checked_and_the_password_is_shown_nowhere() {
    let (database, host) = (Database::new(), Host::with_role("master"));
    let certificate = database.secure(PASSWORD);
    let url = |login: &str, more: &str| format!("{}?{more}", database.url.replace("brine@", &format!("{login}@")));
    let (login, trusting) = (format!("fleet:{PASSWORD}"), format!("sslrootcert={}", certificate.display()));
    make_certificate(host.root());
    host.write("password", PASSWORD);
    let listing =
        |url: String| without_password(host.write("etc/master.d/store.conf", &format!("store: {url}")).run("key", &[]));
    listing(url(&format!("{login}x"), "")).failure().mentioning("password authentication failed");
    without_password(host.run("master", &[])).failure().mentioning("password authentication failed");
    listing(url(&login, "sslmode=disable")).failure().mentioning("pg_hba.conf");
    listing(url(&login, "sslmode=verify-ca&sslrootcert=$ROOT/server.crt")).failure().mentioning("certificate");
    let by_name = url(&login, &format!("sslmode=verify-full&hostaddr=127.0.0.1&{trusting}"));
    listing(by_name.replace("@127.0.0.1", "@other.invalid")).failure().mentioning("not valid for name");
    listing(url("fleet", "password_file=$ROOT/password")).success();

    let store = url(&login, &format!("sslmode=verify-full&{trusting}"));
    let mut fleet = Fleet::with_master(&format!("store: {store}\nauto_accept: True\nlog_level: trace"));
    fleet.master.write("pillar/top.sls", "base: {'*': [a]}");
    fleet.master.write("pillar/a.sls", "seen: \"{{ opts.store }} {{ salt['config.get']('store') }}\"");
    fleet.add_minion("web1", "");
    fleet.wait_for(&["web1"]);
    for (command, words) in [
        ("exec", &["--config-dump"][..]),
        ("run", &["config.get", "store"]),
        ("exec", &["-t", "60", "web1", "pillar.items", "unmask=True"]),
    ] {
        without_password(fleet.master.run(command, words)).success().mentioning("postgres://*****");
    }
    let report = without_password(fleet.master.run("doctor", &["master"])).success();
    report.mentioning("answers; masters: 1").mentioning("any user can read the database's password");
    database.crash();
    without_password(fleet.exec(&["web1", "test.ping"])).failure();
    without_password(fleet.stop("master", Signal::SIGTERM)).mentioning("the database is away");
    assert_eq!(files_with(fleet.master.root(), "xyzzy"), [fleet.master.path("etc/master")]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn one_command_moves_a_master_to_the_database_with_a_job_still_running() {
    let (database, gate, mut old) = (Database::new(), Gate::new(), Fleet::start(&["web1"]));
    let (fingerprint, mut events) = (old.fingerprint(), Listener::new(&old, &["before/*"]));
    old.minions["web1"].call(&["mine.send", "name", "id", "mine_function=grains.get"]).success();
    ["before/1", "before/2"].iter().for_each(|tag| drop(old.runner(&["event.send", tag])));
    let (heard, token) = (events.next().number, old.master.run("key", &["--gen-token"]).success().stdout);
    let done = old.submit(&["web1", "test.echo", "kept"]);
    becomes(&old, &["jobs.lookup_jid", &done], "/web1", &json!("kept"));
    let running = old.submit(&["-b", "1", "web1", "cmd.run", &gate.command()]);
    gate.entered();

    old.master.run("migrate", &[]).failure().mentioning("names no database");
    old.master.configure(&format!("store: {}", database.url));
    old.master.run("migrate", &[]).failure().mentioning("stop the master first");
    old.stop("master", Signal::SIGTERM).success();
    let moved = old.master.run("migrate", &["--out=json"]).success().json();
    assert_eq!([&moved["accepted keys"], &moved["minions with grains"], &moved["minions in the mine"]], [1; 3]);
    old.master.run("migrate", &[]).failure().mentioning("nothing was moved");

    let mut new = Fleet::with_master(&format!("store: {}", database.url));
    assert_eq!(new.fingerprint(), fingerprint);
    assert_eq!(new.runner(&["jobs.lookup_jid", &done]), json!({"web1": "kept"}));
    assert_eq!(new.runner(&["mine.get", "id:web1", "name", "tgt_type=grain"]), json!({"web1": "web1"}));
    assert_eq!(Peer::enrol(&new, "db1", Some(token.trim())).1, brine_wire::message::Admission::Accepted);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let mut resumed = runtime.block_on(Client::new(new.master.path("run")).subscribe(&["*/?"], Some(heard))).unwrap();
    new.runner(&["event.send", "after/3"]);
    for tag in ["before/2", "after/3"] {
        let notice = runtime.block_on(async { tokio::time::timeout(PATIENCE, resumed.next()).await }).unwrap().unwrap();
        assert!(matches!(&notice, Notice::Event(event) if event.tag == tag), "{notice:?}");
    }
    move_minion("web1", &mut old, &mut new);
    gate.open();
    becomes(&new, &["jobs.lookup_jid", &running], "/web1", &json!("through"));
    assert_eq!(gate.runs().len(), 1);

    old.master.write("etc/master.d/back.conf", "store: embedded");
    old.launch("master");
    becomes(&old, &["jobs.lookup_jid", &done], "/web1", &json!("kept"));
    assert_eq!(old.runner(&["batch.list_active"]), json!([]));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_dump_that_is_restored_as_the_manual_says_brings_the_fleet_back_and_repeats_no_job() {
    let (database, gate) = (Database::new(), Gate::new());
    let mut fleet = database.master(&["a", "b"], "");
    let jid = fleet.submit(&["-b", "1", "*", "cmd.run", &gate.command()]);
    gate.entered();
    std::fs::write(fleet.master.path("dump"), database.dump()).unwrap();
    gate.open();
    becomes(&fleet, &["jobs.lookup_jid", &jid], "", &json!({"a": "through", "b": "through"}));
    fleet.stop("master", Signal::SIGTERM).success();

    database.sql("DROP SCHEMA brine CASCADE");
    Outcome::of(Command::new("psql").args(["-X1f", "dump", &database.url]).current_dir(fleet.master.root())).success();
    database.sql("CALL brine.after_restore()");
    fleet.launch("master");
    fleet.wait_for(&["a", "b"]);
    assert_eq!(fleet.runner(&["jobs.list_job", &jid])["Function"], "cmd.run");
    assert_eq!((fleet.runner(&["jobs.active"]), gate.runs().len()), (json!({}), 2));
}
