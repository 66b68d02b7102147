//! Moving a single master's keys and records to the database that its configuration names.

use brine_config::Config;
use brine_data::{Map, Result, error, map};
use brine_store::events::{EventFiles, EventLog};
use brine_store::postgres::{Belongings, Moved};
use brine_store::{Embedded, Record, Store};
use brine_system::daemon;
use brine_wire::key_folder;

use crate::daemon::{event_folder, store_folder, token_files};
use crate::keys::{KeyState, Keys};

/// Counts what was moved. The files stay, so that the master can go back to them.
pub fn migrate(config: &Config) -> Result<Map> {
    let unnamed = || error!("the configuration names no database").with_hint("set 'store' to its postgres:// URL");
    let database = super::database(config)?.ok_or_else(unnamed)?;
    let _claim =
        daemon::claim(config.state_dir(), "master").map_err(|error| error.with_hint("stop the master first"))?;
    let folder = key_folder(config.pki_dir());
    if !folder.join("master.pem").exists() {
        return Err(error!("there is nothing to move: {} holds no master's key", folder.display()));
    }
    let keys = Keys::within(config, None).everything()?;
    let count = |state: KeyState| keys.iter().filter(|(drawer, ..)| *drawer == state.folder()).count();
    let (accepted, all) = (count(KeyState::Accepted), KeyState::ALL.map(count).iter().sum::<usize>());
    let (store, log) = (Embedded::open(&store_folder(config))?, EventFiles::open(&event_folder(config))?);
    let moved = database.move_in(&Belongings { keys, store: &store, events: &log, logins: &token_files(config) });
    let closed = log.close(log.opened_after());
    let Moved { jobs, outcomes, grains, mine, events, logins } = moved?;
    closed.unwrap_or_else(|error| tracing::warn!("{error}"));
    close_open_jobs(&store)
        .unwrap_or_else(|error| tracing::warn!("going back to the files could repeat jobs: {error}"));
    Ok(map! {
        "accepted keys" => accepted,
        "other keys" => all - accepted,
        "jobs" => jobs,
        "returns" => outcomes,
        "minions with grains" => grains,
        "minions in the mine" => mine,
        "events" => events,
        "logins" => logins,
    })
}

/// They go on in the database, and a master that went back to the files would send them again.
fn close_open_jobs(store: &Embedded) -> Result<()> {
    let closed: Vec<Record> = store.open_jobs()?.into_iter().map(|jid| Record::Closed { jid }).collect();
    store.append(&closed)?;
    store.sync()
}
