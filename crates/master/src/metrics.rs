//! `/metrics` for Prometheus, and `/health`. They give counts only: no id, function, user or path.

use std::fmt::{Display, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use brine_data::{Result, error};
use brine_wire::message::VERSION;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::sync::Mutex;

use crate::api::server::{self, Limits};
use crate::cluster::trees;
use crate::keys::KeyState;
use crate::{Master, bus};

const PATIENCE: Duration = Duration::from_secs(5);
const LIMITS: Limits = Limits { connections: 64, patience: Duration::from_secs(10) };

/// They belong to the process, as Prometheus expects of counters.
pub static COUNTERS: Counters = Counters {
    jobs: Counter::new(),
    targets: Counter::new(),
    successes: Counter::new(),
    failures: Counter::new(),
    refusals: Counter::new(),
    failed_logins: Counter::new(),
};

pub struct Counters {
    pub jobs: Counter,
    pub targets: Counter,
    pub successes: Counter,
    pub failures: Counter,
    pub refusals: Counter,
    pub failed_logins: Counter,
}

pub struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Counter {
        Counter(AtomicU64::new(0))
    }

    pub fn add(&self) {
        self.add_many(1);
    }

    pub fn add_many(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

struct Monitor {
    master: Arc<Master>,
    started: i64,
    /// One look at a time, so that a master that is stuck does not collect waiting threads.
    turn: Arc<Mutex<()>>,
}

pub fn start(master: &Arc<Master>) -> Result<()> {
    let config = &master.settings().config;
    let port @ 1.. = config.get::<u16>("metrics_port")? else { return Ok(()) };
    let listener = server::bind(&config.get::<String>("metrics_interface")?, port)?;
    let monitor = Monitor { master: master.clone(), started: bus::seconds_now(), turn: Arc::default() };
    let routes = Router::new().route("/metrics", get(metrics)).route("/health", get(health));
    let routes = TowerToHyperService::new(routes.with_state(Arc::new(monitor)));
    tokio::spawn(server::serve(listener, LIMITS, || None, move |_, request| routes.call(request)));
    Ok(())
}

async fn metrics(State(monitor): State<Arc<Monitor>>) -> Response {
    let started = monitor.started;
    monitor.look("text/plain; version=0.0.4; charset=utf-8", move |master| report(master, started)).await
}

/// The parts that a job passes through answer: the dispatcher, the store and the keys.
async fn health(State(monitor): State<Arc<Monitor>>) -> Response {
    let probe = |master: &Master| {
        master.dispatcher.active()?;
        master.store.open_jobs()?;
        master.roster.accepted().map(|_| "ok\n".to_owned())
    };
    monitor.look("text/plain; charset=utf-8", probe).await
}

impl Monitor {
    async fn look(&self, kind: &str, look: impl FnOnce(&Master) -> Result<String> + Send + 'static) -> Response {
        let looking = async {
            let turn = self.turn.clone().lock_owned().await;
            self.master.blocking(move |master| look(master).inspect(|_| drop(turn))).await
        };
        let looked = tokio::time::timeout(PATIENCE, looking).await;
        match looked.unwrap_or_else(|_| Err(error!("no answer in {} seconds", PATIENCE.as_secs()))) {
            Ok(text) => ([(CONTENT_TYPE, kind)], text).into_response(),
            Err(error) => {
                tracing::error!("the master is not healthy: {error}");
                (StatusCode::SERVICE_UNAVAILABLE, "not healthy; the master's log says why\n").into_response()
            }
        }
    }
}

fn report(master: &Master, started: i64) -> Result<String> {
    let (active, mut page) = (master.dispatcher.active()?, Page::default());
    page.family("build_info", "The master's version.").labelled("version", VERSION, 1);
    page.family("start_time_seconds", "When the master started, in Unix time.").value(started);
    page.family("minions_connected", "Minions that are connected and take jobs.").value(master.roster.present().len());
    page.family("keys", "Minions' keys, by state.").labelled("state", "accepted", master.roster.accepted()?.len());
    for (name, state) in
        [("pending", KeyState::Pending), ("rejected", KeyState::Rejected), ("denied", KeyState::Denied)]
    {
        page.labelled("state", name, master.roster.keys.list(state)?.len());
    }
    page.family("jobs_open", "Jobs that have not ended on every target.").value(active.len());
    let running: usize = active.iter().map(|job| job.running.len()).sum();
    page.family("targets_running", "Jobs that are running, counted once for each minion.").value(running);
    page.family("jobs_published_total", "Jobs that were published.").value(COUNTERS.jobs.get());
    page.family("targets_published_total", "The targets of those jobs.").value(COUNTERS.targets.get());
    page.family("returns_total", "Returns from minions, by result.");
    page.labelled("result", "succeeded", COUNTERS.successes.get()).labelled(
        "result",
        "failed",
        COUNTERS.failures.get(),
    );
    page.family("refusals_total", "Requests and logins that were refused.").value(COUNTERS.refusals.get());
    page.family("failed_logins_total", "Failed logins to the HTTP API.").value(COUNTERS.failed_logins.get());
    if let Some(database) = master.database() {
        let members = database.members()?;
        page.family("masters", "Masters that share the store.").value(members.len());
        page.family("trees_differing", "Of states and pillar, how many are not the same on all masters.");
        page.value(trees::differing(&members).len());
    }
    Ok(page.text)
}

/// Prometheus' text format.
#[derive(Default)]
struct Page {
    text: String,
    name: String,
}

impl Page {
    fn family(&mut self, name: &str, help: &str) -> &mut Page {
        self.name = format!("brine_{name}");
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let _ = writeln!(self.text, "# HELP {0} {help}\n# TYPE {0} {kind}", self.name);
        self
    }

    fn value(&mut self, value: impl Display) {
        let _ = writeln!(self.text, "{} {value}", self.name);
    }

    fn labelled(&mut self, label: &str, word: &str, value: impl Display) -> &mut Page {
        let _ = writeln!(self.text, "{}{{{label}=\"{word}\"}} {value}", self.name);
        self
    }
}
