//! What earlier releases stored opens whole. `tests/released/record` shows what each archive holds.

use std::fs::{self, File};
use std::path::Path;

use brine_wire::message::Admission;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{Fleet, Host, Peer, eventually};

#[test]
fn the_keys_jobs_and_journal_of_every_release_open_whole() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/released");
    let mut archives: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    archives.retain(|path| path.extension().is_some_and(|extension| extension == "gz"));
    assert!(!archives.is_empty());
    archives.iter().for_each(|archive| upgrade(archive));
}

fn upgrade(archive: &Path) {
    let unpack = |host: &Host| {
        tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive).unwrap())).unpack(host.root()).unwrap();
    };
    let mut fleet = Fleet::with_master("keep_jobs_seconds: 0");
    fleet.stop("master", Signal::SIGTERM);
    for fresh in ["etc/brine", "var/lib/brine"] {
        fs::remove_dir_all(fleet.master.path(fresh)).unwrap();
    }
    unpack(&fleet.master);
    fleet.launch("master");
    check_keys(&fleet);
    check_jobs(&fleet);
    fleet.exec(&["--preview-target", "-G", "role:veteran"]).success().mentioning("web1");

    let minion = Host::with_role("minion");
    unpack(&minion);
    minion.configure(&format!("id: web1\nmaster: 127.0.0.1\nmaster_port: {}", fleet.port));
    fleet.minions.insert("web1".to_owned(), minion);
    fleet.launch("web1");
    assert_eq!(awaited(&fleet, "unsent"), json!("journalled"));
    assert!(awaited(&fleet, "interrupted").to_string().contains("interrupted"));
    assert_eq!(fleet.returned(&["web1", "test.echo", "new"]), json!({"web1": "new"}));
}

fn check_keys(fleet: &Fleet) {
    let recorded: Value = serde_json::from_str(&fleet.master.read("fingerprints.json")).unwrap();
    assert_eq!(fleet.master.run("key", &["-F", "--out=json"]).success().json(), recorded);
    assert_eq!(Peer::enrol(fleet, "newcomer", Some(fleet.master.read("token").trim())).1, Admission::Accepted);
}

fn check_jobs(fleet: &Fleet) {
    let (listed, mut count) = (fleet.runner(&["jobs.list_jobs"]), 0);
    for file in fs::read_dir(fleet.master.path("jobs")).unwrap().map(|entry| entry.unwrap().path()) {
        let jid = file.file_stem().unwrap().to_str().unwrap();
        assert!(listed.get(jid).is_some(), "{jid} is not listed");
        assert!(returns(fleet, jid) == serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap(), "{jid}");
        count += 1;
    }
    assert!(count >= 5);
}

fn returns(fleet: &Fleet, jid: &str) -> Value {
    fleet.master.run("run", &["--out=json", "jobs.lookup_jid", jid]).json()
}

/// The return of the job whose id is in this file.
fn awaited(fleet: &Fleet, file: &str) -> Value {
    eventually(file, || returns(fleet, fleet.master.read(file).trim()).get("web1").cloned())
}
