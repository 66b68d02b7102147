//! A master and its minions on loopback.

use std::collections::BTreeMap;

use nix::sys::signal::Signal;

use super::{Host, Outcome, Running, eventually};

pub struct Fleet {
    /// By minion id, or `master`. First, so that they end before their folders go.
    daemons: BTreeMap<String, Running>,
    pub master: Host,
    pub minions: BTreeMap<String, Host>,
    pub port: u16,
}

impl Fleet {
    /// A master that accepts every key, with these minions connected.
    pub fn start(ids: &[&str]) -> Fleet {
        let mut fleet = Fleet::with_master("auto_accept: True");
        for id in ids {
            fleet.add_minion(id, "");
        }
        fleet.wait_for(ids);
        fleet
    }

    /// A running master with these lines in its configuration.
    pub fn with_master(config: &str) -> Fleet {
        let port = super::free_port();
        let master = Host::with_role("master");
        master.configure(&format!("interface: 127.0.0.1\nret_port: {port}")).configure(config);
        let mut fleet = Fleet { daemons: BTreeMap::new(), master, minions: BTreeMap::new(), port };
        fleet.launch("master");
        fleet
    }

    /// Starts a minion without waiting for it.
    pub fn add_minion(&mut self, id: &str, config: &str) {
        let host = Host::with_role("minion");
        let link = format!("id: {id}\nmaster: 127.0.0.1\nmaster_port: {}\nacceptance_wait_time: 1", self.port);
        host.configure(&link).configure(config);
        self.minions.insert(id.to_owned(), host);
        self.launch(id);
    }

    /// Starts the daemon of a minion, or `master`, which is then waited for.
    pub fn launch(&mut self, name: &str) {
        let mut daemon = match self.minions.get(name) {
            Some(minion) => Running::start(&mut minion.command("minion", &[])),
            None => Running::start(&mut self.master.command("master", &[])),
        };
        if name == "master" {
            eventually("the master to answer", || {
                assert!(!daemon.has_ended(), "the master ended: {}", daemon.stderr());
                (self.master.run("run", &["jobs.active"]).code == 0).then_some(())
            });
        }
        self.daemons.insert(name.to_owned(), daemon);
    }

    /// Signals a daemon and waits for its end.
    pub fn stop(&mut self, name: &str, signal: Signal) -> Outcome {
        let daemon = self.daemons.remove(name).unwrap();
        daemon.signal(signal);
        daemon.finish()
    }

    /// That of the master's key.
    pub fn fingerprint(&self) -> String {
        let shown = self.master.run("key", &["-f", "master.pub", "--out=json"]).success().json();
        shown["local"]["master.pub"].as_str().unwrap().to_owned()
    }

    pub fn daemon(&self, name: &str) -> &Running {
        &self.daemons[name]
    }

    #[track_caller]
    pub fn wait_for(&self, ids: &[&str]) {
        let ping = ["-t", "10", "-L", &ids.join(","), "test.ping"];
        eventually("the minions to answer", || (ids.is_empty() || self.exec(&ping).code == 0).then_some(()));
    }

    #[track_caller]
    pub fn exec(&self, words: &[&str]) -> Outcome {
        self.master.run("exec", words)
    }

    /// Starts a job without waiting for it, and gives its id.
    #[track_caller]
    pub fn submit(&self, words: &[&str]) -> String {
        let said = self.exec(&[&["--async", "-t", "60"], words].concat()).success().stdout;
        said.split_whitespace().last().unwrap().to_owned()
    }

    /// What a runner returns. It must succeed.
    #[track_caller]
    pub fn runner(&self, words: &[&str]) -> serde_json::Value {
        self.master.run("run", &[&["--out=json"], words].concat()).success().json()
    }

    /// What a job returns, by minion. It must succeed.
    #[track_caller]
    pub fn returned(&self, words: &[&str]) -> serde_json::Value {
        self.exec(&[&["--static", "--out=json", "-t", "60"], words].concat()).success().json()
    }
}
