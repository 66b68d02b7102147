//! What is done differently for large files and large fleets. `tests/swarm` has the fleets themselves.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::Fleet;

#[test]
fn a_file_of_many_pieces_arrives_whole_and_a_huge_one_bypasses_the_cache() {
    let fleet = Fleet::start(&["web1"]);
    let minion = &fleet.minions["web1"];
    for (size, is_cached) in [(5_000_001, true), ((256 << 20) + 1, false)] {
        let (source, copy) = (fleet.master.path("states/large"), minion.path(&format!("out/{size}")));
        let file = File::create(&source).unwrap();
        (0..size).step_by(100_003).for_each(|offset: u64| file.write_all_at(&offset.to_be_bytes(), offset).unwrap());
        file.set_len(size).unwrap();
        fleet.returned(&["web1", "state.single", "file.managed", copy.to_str().unwrap(), "source=salt://large"]);
        assert!(fs::read(&source).unwrap() == fs::read(&copy).unwrap(), "{size} bytes");
        let blobs = minion.path("var/cache/brine/minion/brine-1/blobs").read_dir().unwrap();
        assert_eq!(blobs.flatten().any(|blob| blob.metadata().unwrap().len() == size), is_cached);
    }
}

#[test]
fn a_ping_is_stored_and_survives_a_kill_though_nothing_has_looked_it_up() {
    let mut fleet = Fleet::start(&["web1", "db1"]);
    let printed = fleet.exec(&["--show-jid", "-t", "60", "*", "test.ping"]).success().stdout;
    let jid = printed.lines().find_map(|line| line.strip_prefix("jid: ")).unwrap();
    fleet.stop("master", Signal::SIGKILL);
    fleet.launch("master");
    assert_eq!(fleet.runner(&["jobs.lookup_jid", jid]), json!({"db1": true, "web1": true}));
}
