//! `brine api`: Salt's REST routes. It is a process of its own, which turns HTTP into requests on the master's local
//! socket. The master alone knows users and rights.

mod body;
mod events;
mod files;
mod front;
mod lowstate;
mod options;
mod orders;
mod response;
mod routes;
pub(crate) mod server;

use std::sync::Arc;

use brine_client::Client;
use brine_config::Config;
use brine_data::{Context, Result};
use brine_system::daemon;
use brine_wire::sockets::{Signal, Signals};
use hyper_util::service::TowerToHyperService;
use parking_lot::RwLock;
use tokio::sync::Semaphore;

use self::options::Options;
use crate::access::Throttle;
use crate::daemon::STACK_BYTES;

struct Api {
    options: Options,
    master: Client,
    requests: Throttle<std::net::IpAddr>,
    /// A small YAML document can take much memory to read, so few are read at once.
    parsers: Semaphore,
}

/// Runs the daemon until SIGTERM or SIGINT. SIGHUP has it read its certificate again.
pub fn run(config: Config) -> Result<()> {
    let options = Options::new(&config)?;
    daemon::allow_many_files();
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_stack_size(STACK_BYTES).enable_all().build();
    let runtime = runtime.context(|| "cannot start")?;
    let master = Client::new(config.sock_dir());
    let api = Api { options, master, requests: Throttle::default(), parsers: Semaphore::new(2) };
    let ended = runtime.block_on(serve(Arc::new(api)));
    runtime.shutdown_background();
    ended
}

async fn serve(api: Arc<Api>) -> Result<()> {
    let mut signals = Signals::watch()?;
    let tls = Arc::new(RwLock::new(api.options.tls()?));
    let listener = server::bind(&api.options.host, api.options.port)?;
    tracing::info!("the API listens on {} port {}", api.options.host, api.options.port);
    let (current, shared) = (tls.clone(), api.clone());
    let routes = TowerToHyperService::new(routes::all());
    let answer = move |from, request| front::answer(shared.clone(), routes.clone(), from, request);
    tokio::spawn(server::serve(listener, api.options.limits(), move || current.read().clone(), answer));
    brine_system::notify::ready();
    while signals.next().await == Signal::Reload {
        match api.options.tls() {
            Ok(renewed) => *tls.write() = renewed,
            Err(error) => tracing::error!("the API keeps its old certificate: {error}"),
        }
    }
    Ok(())
}
