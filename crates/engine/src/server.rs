//! The master's state and pillar trees, as minions are served from them.

use std::sync::Arc;
use std::time::Instant;

use brine_cache::{Digest, PinnedFiles, Revision, Vault, WatchedTree};
use brine_config::Config;
use brine_data::{Error, ErrorKind, Location, Map, Result, Value, bail, error, msgpack};
use brine_modules::grains::Grains;
use brine_modules::{Fleet, Job, JobInfo, Writer};
use brine_pillar::Placement;
use brine_render::Table;

use crate::context::{Context, Input, Resources, Trace};
use crate::execute::{conclude, guarded};
use crate::pillar::PillarTree;
use crate::trees::{Cache, Trees, pillar_roots, state_roots};
use crate::uplink::Delivery;
use crate::{Call, PillarReply, PillarRequest, Return, TreeReply, TreeRequest};

/// The most that one request may ask, so that no minion keeps a thread for long.
const MOST_QUERIES: usize = 10_000;

/// Every method may block.
pub struct TreeServer {
    config: Arc<Config>,
    fleet: Arc<dyn Fleet>,
    states: Arc<WatchedTree>,
    pillar: Arc<WatchedTree>,
    placement: Placement,
    cache: Arc<Cache>,
}

pub struct Served {
    pub reply: Result<TreeReply>,
    /// The minion is sent another pillar than it had: the occasion for `minion/refresh/<id>`.
    pub pillar_compiled: bool,
}

impl TreeServer {
    pub fn new(config: Arc<Config>, fleet: Arc<dyn Fleet>) -> Result<TreeServer> {
        let (epoch, started) = (u64::from_le_bytes(Vault::new_secret()?), Instant::now());
        Ok(TreeServer {
            states: Arc::new(WatchedTree::new(state_roots(&config)?, epoch, started)),
            pillar: Arc::new(WatchedTree::new(pillar_roots(&config)?, epoch, started)),
            placement: config.get("pillar_render")?,
            cache: Arc::new(Cache::new(config.clone(), None)),
            config,
            fleet,
        })
    }

    /// A job that carries this sees every edit saved so far. Taking it costs nothing and never blocks.
    pub fn revision(&self) -> Revision {
        self.states.revision()
    }

    /// `minion` must be the authenticated id, and `grains` those it last sent.
    pub fn serve(&self, minion: &str, grains: &Map, request: TreeRequest) -> Served {
        let reply = guarded(|| match request {
            TreeRequest::Snapshot { revision } => Ok(TreeReply::Snapshot(self.states.snapshot(revision))),
            TreeRequest::Answers { queries, .. } if queries.len() > MOST_QUERIES => {
                bail!("more than {MOST_QUERIES} queries")
            }
            TreeRequest::Answers { snapshot, queries } => {
                Ok(TreeReply::Answers(queries.iter().map(|query| self.states.answer(&snapshot, query)).collect()))
            }
            TreeRequest::Piece { environment, path, offset } => {
                self.states.read_piece(&environment, &path, offset).map(TreeReply::Piece)
            }
            TreeRequest::Pillar(request) => self.deliver(minion, grains, request).map(TreeReply::Pillar),
        });
        Served {
            pillar_compiled: matches!(&reply, Ok(TreeReply::Pillar(PillarReply { delivery: Ok(Some(_)), .. }))),
            reply,
        }
    }

    /// A minion's whole pillar as of `revision`, for targeting.
    pub fn pillar(&self, minion: &str, grains: &Map, revision: Revision) -> Result<Map> {
        let compile = |revision| {
            self.context(JobInfo::default(), minion, Grains::fixed(grains.clone()), revision).table(Table::Pillar)
        };
        guarded(|| match compile(Some(revision)) {
            Err(error) if error.kind() == ErrorKind::Superseded => compile(None),
            compiled => compiled,
        })
    }

    /// Runs a function of the tree's `_runners`, if there is one of that name.
    pub fn run_custom_runner(&self, jid: &str, call: &Call) -> Option<Return> {
        let info = JobInfo { jid: jid.to_owned(), function: call.function.clone(), target: Value::Null };
        let context = self.context(info, self.config.id(), Grains::default(), None);
        let job = Writer::grant(context.reader());
        let result = guarded(|| job.extensions().call_runner(&job, &call.function, call.args.clone()).transpose());
        Some(conclude(&context, call, result.transpose()?))
    }

    fn deliver(&self, minion: &str, grains: &Map, request: PillarRequest) -> Result<PillarReply> {
        let PillarRequest { revision, environment, grains: own_grains, held } = request;
        let environment = environment.or(self.config.get("pillarenv")?);
        let grains = Grains::fixed(own_grains.unwrap_or_else(|| grains.clone()));
        let trace = Arc::new(Trace::default());
        let context = self.context(JobInfo::default(), minion, grains, revision).traced_by(Some(trace.clone()));
        let files = Arc::new(PinnedFiles::new(self.pillar.clone(), revision));
        let assigned = PillarTree::assign(&context, files, environment.as_deref(), self.placement);
        context.take_warnings().iter().for_each(|warning| tracing::warn!("in the pillar of {minion}: {warning}"));
        context.finish();

        let traced = trace.take();
        let compiled_with = context.for_pillar(None, None, Map::new());
        let mut grains_read = Vec::new();
        for input in &traced.inputs {
            match input {
                Input::Entry(Table::Grains, name) => {
                    grains_read.push((Some(name.clone()), compiled_with.fingerprint(input)?))
                }
                Input::Table(Table::Grains) => grains_read.push((None, compiled_with.fingerprint(input)?)),
                _ => {}
            }
        }
        let delivery = assigned.map_err(|error| withhold(minion, error)).and_then(|assignment| {
            let secrets = shown_in(&msgpack::encode(&assignment)?, traced.secrets);
            let digest = Digest::of(&msgpack::encode(&(&assignment, &secrets))?);
            Ok((held != Some(digest)).then_some(Delivery { assignment, secrets, digest }))
        });
        Ok(PillarReply { delivery, grains_read })
    }

    fn context(&self, info: JobInfo, minion: &str, grains: Grains, revision: Option<Revision>) -> Context {
        let states = PinnedFiles::new(self.states.clone(), revision);
        Context::new(Resources {
            info,
            config: self.config.clone(),
            minion: minion.to_owned(),
            fleet: self.fleet.clone(),
            trees: Trees::Served { states, pillar: self.pillar.clone(), revision },
            cache: Some(self.cache.clone()),
            grains,
            inert: false,
        })
    }
}

/// The lines of `secrets` that are in what the minion gets anyway. A template may have decrypted others too.
fn shown_in(delivered: &[u8], secrets: Vec<String>) -> Vec<String> {
    let delivered = String::from_utf8_lossy(delivered);
    let lines = secrets.iter().flat_map(|secret| secret.lines()).map(str::trim);
    lines.filter(|line| delivered.contains(line)).map(String::from).collect()
}

/// Logs a fault in a sealed unit in full, and keeps only its place for the minion: message and excerpt may quote
/// what belongs to others.
fn withhold(minion: &str, error: Error) -> Error {
    if error.kind() == ErrorKind::Superseded {
        return error!("the pillar tree changed while it was being read").of_kind(ErrorKind::Superseded);
    }
    tracing::error!("the pillar of {minion} cannot be compiled: {error}");
    let withheld = error!("the master cannot compile this minion's pillar")
        .of_kind(ErrorKind::Pillar)
        .with_hint("the master's log has the whole error");
    let places = error.location().into_iter().chain(error.chain());
    places.fold(withheld, |withheld, place| withheld.at(Location { excerpt: None, ..place.clone() }))
}
