//! Several masters on PostgreSQL. Each test starts a server, so they run only with `--ignored`.

mod automation;
mod database;
mod faults;
mod setup;
mod sharing;

use brine_client::{Client, Map};
use serde_json::Value;

use self::database::Database;
use crate::support::{Fleet, eventually};

fn fire(fleet: &Fleet, tag: &str, data: Map) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(Client::new(fleet.master.path("run")).fire(tag, data)).unwrap();
}

/// Waits until a runner succeeds and returns `expected`, or has that at a JSON pointer.
#[track_caller]
fn becomes(fleet: &Fleet, words: &[&str], pointer: &str, expected: &Value) {
    eventually(&format!("{words:?} to give {expected}"), || {
        let run = fleet.master.run("run", &[&["--out=json"], words].concat());
        (run.code == 0 && run.json().pointer(pointer) == Some(expected)).then_some(())
    });
}

/// Has a minion use another master from now on, as if a name had been pointed there.
fn move_minion(id: &str, from: &mut Fleet, to: &mut Fleet) {
    from.stop(id, nix::sys::signal::Signal::SIGTERM);
    let host = from.minions.remove(id).unwrap();
    host.write("etc/minion.d/moved.conf", &format!("master_port: {}", to.port));
    to.minions.insert(id.to_owned(), host);
    to.launch(id);
}
