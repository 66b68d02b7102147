//! A job's way to its daemon's schedule, beacons and bus.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_config::Config;
use brine_data::{Context, Map, Result, Value, bail, digest, msgpack};
use brine_engine::fleet::automation::{Automation, Hear, PILLAR_KEYS, Request};
use brine_system::ipc;
use brine_wire::bus_frames::read_salt_frame;
use brine_wire::message::Question;

use crate::line::{self, Surroundings};
use crate::local::{Connection, FromDaemon, ToDaemon};

/// A job that only passes on its pillar does not wait long for a daemon that hangs.
const PATIENCE_FOR_NEWS: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(60);

/// Salt names a minion's sockets by a hash of its id. `end` is `pub` or `pull`.
pub fn salt_socket(config: &Config, sock_dir: &Path, end: &str) -> Result<PathBuf> {
    let algorithm = config.get::<Option<String>>("hash_type")?;
    let hash = digest::hex(algorithm.as_deref().unwrap_or("sha256"), config.id().as_bytes())?;
    Ok(sock_dir.join(format!("minion_event_{hash:.10}_{end}.ipc")))
}

impl Automation for Surroundings {
    fn ask_daemon(&self, request: Request) -> Result<Option<Value>> {
        ask(&self.config, &request, PATIENCE)
    }

    fn pillar_compiled(&self, pillar: &Map) {
        // With other flags, such as --pillar-root, it is not the pillar that the daemon would get.
        let mut flags = self.config.origin().overrides.keys();
        if flags.all(|key| matches!(key.as_str(), Some("auth_timeout" | "file_client"))) {
            let entries = PILLAR_KEYS.into_iter().filter_map(|key| Some((key, pillar.get(key)?))).collect();
            let request = Request::Pillar { entries, masterless: line::is_masterless(&self.config) };
            if let Err(error) = ask(&self.config, &request, PATIENCE_FOR_NEWS) {
                tracing::debug!("the daemon was not told of the pillar: {error}");
            }
        }
    }

    fn send_flat_event(&self, tag: &str, fields: Map) -> Result<bool> {
        self.send(Question::FlatEvent { tag: tag.to_owned() }, tag, fields.into())
    }

    fn listen(&self, sock_dir: &Path, of_master: bool, hear: &mut Hear<'_>) -> Result<()> {
        let path =
            if of_master { sock_dir.join("master_event_pub.ipc") } else { salt_socket(&self.config, sock_dir, "pub")? };
        let connected = ipc::connect_blocking(&path).context(|| format!("cannot listen on {}", path.display()));
        let mut socket = connected.map_err(|error| error.with_hint("check that the daemon is running"))?;
        loop {
            let (tag, data) = read_salt_frame(&mut socket)?;
            match msgpack::decode(&data).map(|data| hear(&tag, data)) {
                Ok(ControlFlow::Break(())) => return Ok(()),
                Ok(ControlFlow::Continue(())) => {}
                Err(error) => tracing::warn!("cannot show the event '{tag}': {error}"),
            }
        }
    }
}

fn ask(config: &Config, request: &Request, patience: Duration) -> Result<Option<Value>> {
    let Ok(daemon) = Connection::open(config) else { return Ok(None) };
    let (message, body) = (ToDaemon::Automation { config_dir: config.origin().dir.clone() }, msgpack::encode(request)?);
    let exchanged = daemon.waiting_at_most(patience).and_then(|mut daemon| {
        daemon.send(&message, body.into())?;
        daemon.receive()
    });
    match exchanged.context(|| "the minion daemon does not answer")? {
        (FromDaemon::Answer { error: Some(error), .. }, _) => Err(error),
        (FromDaemon::Answer { error: None, .. }, body) => msgpack::decode(&body).map(Some),
        (FromDaemon::NotMine, _) => Ok(None),
        _ => bail!("the minion daemon's reply does not fit the request"),
    }
}
