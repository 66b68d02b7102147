//! A minion that lists several masters. These have a store each, which is the harder case for the minion;
//! `tests/fleet/chaos --masters 3` covers masters that share one.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::{Fleet, Gate, Host, Listener, Running, eventually};

const KEYS: &str = "etc/brine/pki/master/brine";
const JOURNAL: &str = "var/lib/brine/minion/jobs";
/// Any flag that overrides the configuration takes a call past the daemon.
const PAST_THE_DAEMON: &str = "--id=web1";

/// Two masters with one key. The minion `web1` belongs to the first fleet, and is not started.
struct Pair {
    first: Fleet,
    second: Fleet,
}

impl Pair {
    fn new(settings: &str) -> Pair {
        let mut pair = Pair::with_two_keys(settings);
        pair.second.stop("master", Signal::SIGTERM);
        for file in ["master.pem", "master.pub"] {
            let file = format!("{KEYS}/{file}");
            fs::copy(pair.first.master.path(&file), pair.second.master.path(&file)).unwrap();
        }
        pair.second.launch("master");
        pair
    }

    fn with_two_keys(settings: &str) -> Pair {
        let (mut first, second, minion) = (Fleet::start(&[]), Fleet::start(&[]), Host::with_role("minion"));
        minion.configure(&format!("id: web1\nmaster: [127.0.0.1:{}, 127.0.0.1:{}]", first.port, second.port));
        minion.configure(settings);
        first.minions.insert("web1".to_owned(), minion);
        Pair { first, second }
    }

    fn connected(settings: &str) -> Pair {
        let mut pair = Pair::new(settings);
        pair.first.launch("web1");
        holds_the_minion(&pair.first);
        pair
    }

    fn minion(&self) -> &Host {
        &self.first.minions["web1"]
    }

    fn journal(&self) -> Vec<String> {
        let entries = self.minion().path(JOURNAL).read_dir().unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// Leaves the minion with the second master, which has acknowledged a job of the dead first one.
    fn strand_a_return(&mut self, gate: &Gate) -> String {
        let jid = self.first.submit(&["--ttl", "1h", "web1", "cmd.run", &gate.command()]);
        gate.entered();
        self.first.stop("master", Signal::SIGKILL);
        holds_the_minion(&self.second);
        gate.open();
        let has_ended = || self.second.returned(&["web1", "saltutil.find_job", &jid]) == json!({"web1": {}});
        eventually("the job to end", || has_ended().then_some(()));
        // Acknowledgements come in order, so that of the stranded job is past once this one's is.
        self.second.returned(&["web1", "test.echo", "later"]);
        eventually("only the stranded job to be left", || (self.journal() == [jid.clone()]).then_some(()));
        jid
    }
}

#[track_caller]
fn holds_the_minion(fleet: &Fleet) {
    eventually("the minion to arrive", || (fleet.runner(&["manage.present"]) == json!(["web1"])).then_some(()));
}

#[test]
fn a_minion_fails_over_and_goes_back_once_its_job_has_ended() {
    let (mut pair, gate) = (Pair::connected("master_failback: True\nmaster_failback_interval: 1"), Gate::new());
    assert_eq!(pair.second.runner(&["manage.present"]), json!([]));
    pair.first.stop("master", Signal::SIGKILL);
    holds_the_minion(&pair.second);
    let job = Running::start(&mut pair.second.master.command("exec", &["web1", "cmd.run", &gate.command()]));
    gate.entered();
    pair.first.launch("master");
    pair.first.exec(&["-t", "2", "web1", "test.ping"]).failure().mentioning("out of contact");
    gate.open();
    job.finish().success().mentioning("through");
    holds_the_minion(&pair.first);
    assert_eq!(pair.first.returned(&["web1", "test.echo", "back"]), json!({"web1": "back"}));
    assert_eq!(gate.runs().len(), 1);
}

#[test]
fn a_return_is_kept_for_the_master_that_sent_the_job() {
    let (mut pair, gate) = (Pair::connected(""), Gate::new());
    let jid = pair.strand_a_return(&gate);
    pair.first.stop("web1", Signal::SIGKILL);
    pair.first.launch("web1");
    pair.second.wait_for(&["web1"]);
    pair.first.launch("master");
    let stored = || pair.first.runner(&["jobs.lookup_jid", &jid]) == json!({"web1": "through"});
    eventually("the minion to bring the return", || stored().then_some(()));
    eventually("the journal to empty", || pair.journal().is_empty().then_some(()));
    assert_eq!(gate.runs().len(), 1);
}

#[test]
fn a_master_that_is_taken_off_the_list_is_owed_nothing() {
    let (mut pair, gate) = (Pair::connected(""), Gate::new());
    pair.strand_a_return(&gate);
    let mut events = Listener::new(&pair.second, &["salt/minion/web1/start", "fence"]);
    pair.minion().write("etc/minion.d/list.conf", &format!("master: [127.0.0.1:{}]", pair.second.port));
    pair.first.daemon("web1").signal(Signal::SIGHUP);
    eventually("the journal to empty", || pair.journal().is_empty().then_some(()));
    // A target of grains waits for the report with which a start would be announced.
    pair.second.returned(&["-G", "id:web1", "event.send", "fence"]);
    assert_eq!(events.next().tag, "fence");
}

#[test]
fn a_frozen_master_is_left_by_the_daemon_and_passed_over_by_a_call() {
    let pair = Pair::connected("master_alive_interval: 1");
    pair.first.daemon("master").signal(Signal::SIGSTOP);
    assert_eq!(pair.minion().returned(&[PAST_THE_DAEMON, "-t", "9", "test.echo", "hello"]), "hello");
    holds_the_minion(&pair.second);
    assert!(pair.first.daemon("web1").stderr().contains("missed 3 heartbeats"));
}

/// Applies a state that reads a file and the pillar only after the first master has been killed.
fn apply_across_a_crash(flags: &[&str], second_comment: &str) -> (Pair, crate::support::Outcome) {
    let (mut pair, gate) = (Pair::connected(""), Gate::new());
    for (fleet, comment) in [(&pair.first, ""), (&pair.second, second_comment)] {
        let written = pair.minion().path("out/motd");
        let file = format!("{}: {{file.managed: [source: salt://motd, template: jinja]}}", written.display());
        fleet.master.write("states/site.sls", &format!("{}: cmd.run\n{file}\n{comment}", gate.command()));
        fleet.master.write("states/motd", "{{ pillar['word'] }} {{ salt['pillar.items']()['word'] }}");
        fleet.master.write("pillar/top.sls", "base: {'*': [words]}").write("pillar/words.sls", "word: hello");
    }
    let call = Running::start(&mut pair.minion().command("call", &[flags, &["state.apply", "site"]].concat()));
    gate.entered();
    pair.first.stop("master", Signal::SIGKILL);
    gate.open();
    let outcome = call.finish();
    assert_eq!(gate.runs().len(), 1);
    (pair, outcome)
}

#[test]
fn a_state_run_goes_on_with_the_next_masters_files() {
    for flags in [&[][..], &[PAST_THE_DAEMON]] {
        let (pair, outcome) = apply_across_a_crash(flags, "");
        assert!(!outcome.success().stderr.contains("no record"));
        assert_eq!(pair.minion().read("out/motd"), "hello hello\n");
        let recorded = || pair.second.runner(&["jobs.list_jobs", "search_function=state.apply"]);
        eventually("the call's record", || (recorded().as_object().unwrap().len() == 1).then_some(()));
    }
}

#[test]
fn a_state_run_never_mixes_two_masters_trees() {
    for flags in [&[][..], &[PAST_THE_DAEMON]] {
        let (pair, outcome) = apply_across_a_crash(flags, "# another edition");
        outcome.failure().mentioning("began on another master");
        assert!(!pair.minion().path("out/motd").exists());
    }
}

#[test]
fn a_master_with_another_key_is_used_only_if_master_finger_lists_it() {
    let mut pair = Pair::with_two_keys("");
    assert_eq!(pair.minion().returned(&["key.finger_master"]), pair.first.fingerprint());
    pair.minion().run("doctor", &[]).failure().mentioning("do not share a store").mentioning("another key");
    let fingers = [pair.first.fingerprint(), pair.second.fingerprint()];
    pair.first.stop("master", Signal::SIGTERM);
    let refused = pair.minion().call(&["-t", "2", "test.ping"]).failure().mentioning("none of the masters");
    refused.mentioning("cannot reach").mentioning("another key").mentioning("listed in master_finger");
    pair.minion().configure(&format!("master_finger: {}", json!(fingers)));
    assert_eq!(pair.minion().returned(&["key.finger_master"]), fingers[1]);
}

#[test]
fn bootstrap_needs_only_one_of_the_masters() {
    let (mut dead, mut fleet, host) = (Fleet::with_master(""), Fleet::with_master(""), Host::with_role("minion"));
    dead.stop("master", Signal::SIGTERM);
    let token = fleet.master.run("key", &["--gen-token", "web1"]).success().stdout;
    let [one, other] = [dead.port, fleet.port].map(|port| format!("--master=127.0.0.1:{port}"));
    let words = [&one, &other, "--fingerprint", &fleet.fingerprint(), "--token", &token, "--id", "web1"];
    host.run("bootstrap", &words).success();
    fleet.minions.insert("web1".to_owned(), host);
    fleet.launch("web1");
    holds_the_minion(&fleet);
    fleet.minions["web1"].run("doctor", &[]).failure().mentioning("cannot reach").mentioning("accepted by");
}

#[test]
fn a_master_type_that_only_salt_has_is_refused_only_with_a_list() {
    let host = Host::new();
    host.configure("master_type: disable\nmaster_failback: perhaps");
    host.call(&["test.ping"]).success().mentioning("ignores the configuration key 'master_type'");
    host.configure("master: [one, other]");
    host.call(&["test.ping"]).failure().mentioning("'disable' is not one of str, failover, distributed");
}
