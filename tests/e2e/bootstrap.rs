//! `brine bootstrap`. tests/packages covers the service that it starts.

use serde_json::json;

use crate::support::{Fleet, Host, Outcome};

fn token(fleet: &Fleet, ids: &str) -> String {
    fleet.master.run("key", &["--gen-token", ids]).success().stdout.trim().to_owned()
}

fn bootstrap(fleet: &Fleet, host: &Host, fingerprint: &str, token: &str) -> Outcome {
    let words = ["--master", &format!("127.0.0.1:{}", fleet.port), "--fingerprint", fingerprint, "--id", "web1"];
    Outcome::of(host.command("bootstrap", &words).env("BRINE_TOKEN", token))
}

#[test]
fn one_command_makes_an_accepted_minion_and_may_be_repeated() {
    let (mut fleet, host) = (Fleet::with_master(""), Host::with_role("minion"));
    let token = token(&fleet, "web*");
    for _ in 0..2 {
        bootstrap(&fleet, &host, &fleet.fingerprint(), &token).success().mentioning("has accepted web1");
    }
    assert!(!host.read("etc/minion.d/bootstrap.conf").contains(&token));
    fleet.minions.insert("web1".to_owned(), host);
    fleet.launch("web1");
    assert_eq!(fleet.returned(&["web1", "key.finger_master"]), json!({"web1": fleet.fingerprint()}));
}

#[test]
fn a_wrong_fingerprint_or_token_configures_nothing() {
    let (fleet, host) = (Fleet::with_master(""), Host::with_role("minion"));
    let good = token(&fleet, "web1");
    bootstrap(&fleet, &host, "aa:bb", &good).failure().mentioning("32 pairs");
    bootstrap(&fleet, &host, &["00"; 32].join(":"), &good).failure().mentioning("has the fingerprint");
    bootstrap(&fleet, &host, &fleet.fingerprint(), &token(&fleet, "db*")).failure().mentioning("for another id");
    assert!(!host.path("etc/minion.d").exists());
    bootstrap(&fleet, &host, &fleet.fingerprint(), &good).success();
}

#[test]
fn a_file_that_would_lead_elsewhere_is_reported() {
    let (fleet, host) = (Fleet::with_master(""), Host::with_role("minion"));
    host.write("etc/minion.d/older.conf", "master: 127.0.0.2");
    bootstrap(&fleet, &host, &fleet.fingerprint(), &token(&fleet, "*")).failure().mentioning("overrides 'master'");
}

#[test]
fn a_failure_leaves_a_minion_with_the_master_that_it_had() {
    let (mut own, other) = (Fleet::start(&["web1"]), Fleet::with_master(""));
    own.stop("web1", nix::sys::signal::Signal::SIGTERM);
    let host = &own.minions["web1"];
    bootstrap(&other, host, &other.fingerprint(), &token(&other, "db*")).failure().mentioning("for another id");
    host.write("etc/minion.d/older.conf", "master: 127.0.0.1");
    bootstrap(&other, host, &other.fingerprint(), &token(&other, "*")).failure().mentioning("overrides 'master'");
    own.launch("web1");
    own.wait_for(&["web1"]);
}
