//! The master's state and pillar trees, as minions are served from them.

mod mark;
mod memo;
mod runners;
mod withheld;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use brine_cache::git::Mirrors;
use brine_cache::{Census, Digest, PinnedFiles, Revision, Vault, WatchedTree, exact};
use brine_config::{Config, keys};
use brine_data::{Error, ErrorKind, Map, Result, Value, bail, msgpack};
use brine_modules::fleet::conductor::Secrecy;
use brine_modules::grains::Grains;
use brine_modules::{Fleet, Job, JobInfo, Scope};
use brine_pillar::{Definition, Placement};
use brine_render::Table;
use mark::Marking;
pub use mark::PillarMark;
use memo::Memo;
pub use runners::OnMasterCall;
use serde_bytes::ByteBuf;
use withheld::Withheld;

use crate::context::{Context, Input, Resources, Trace};
use crate::execute::{conclude, guarded};
use crate::pillar::{self, Disclosures, PillarTree, PillarView};
use crate::trees::{Cache, Trees, pillar_roots, state_roots, statuses};
use crate::uplink::{Delivery, TREE_OPTIONS};
use crate::{Call, DefinitionsRequest, PillarReply, PillarRequest, Return, TreeReply, TreeRequest};

/// The most that one request may ask, so that no minion keeps a thread for long.
const MOST_QUERIES: usize = 10_000;
const LONGEST_KEY: usize = 100;

/// Every method may block.
pub struct TreeServer {
    config: Arc<Config>,
    fleet: Arc<dyn Fleet>,
    states: Arc<WatchedTree>,
    pillar: Arc<WatchedTree>,
    placement: Placement,
    cache: Arc<Cache>,
    mirrors: Arc<Mirrors>,
    withheld: Withheld,
    marking: Marking,
    censuses: OnceLock<[Census; 2]>,
    disclosures: Disclosures,
    /// For each minion, the digest of what it was last sent, and its whole pillar as targeting last needed it.
    deliveries: Memo,
    pillars: Memo,
}

/// A minion's grains, which need not be built if they are the same as before.
pub trait KnownGrains {
    /// Differs whenever they do.
    fn digest(&self) -> Digest;
    fn values(&self) -> Result<Map>;
}

impl KnownGrains for Map {
    fn digest(&self) -> Digest {
        Digest::of(&exact::bytes(&self.clone().into()))
    }

    fn values(&self) -> Result<Map> {
        Ok(self.clone())
    }
}

pub struct Served {
    pub reply: Result<TreeReply>,
    /// The minion is sent another pillar than it had: the occasion for `minion/refresh/<id>`.
    pub pillar_compiled: bool,
}

impl TreeServer {
    pub fn new(config: Arc<Config>, fleet: Arc<dyn Fleet>) -> Result<TreeServer> {
        let (epoch, started) = (u64::from_le_bytes(Vault::new_secret()?), Instant::now());
        let cache = Arc::new(Cache::new(config.clone(), None));
        let mirrors = Arc::new(Mirrors::within(config.cache_dir(), cache.folder.clone()));
        let has_company = config.database_url().is_some();
        let states =
            Arc::new(WatchedTree::new(state_roots(&config, &mirrors)?, epoch, started).with_company(has_company));
        let pillar = Arc::new(WatchedTree::new(pillar_roots(&config)?, epoch, started));
        let server = TreeServer {
            deliveries: Memo::new(pillar.clone(), states.clone()),
            pillars: Memo::new(pillar.clone(), states.clone()),
            disclosures: Disclosures::default(),
            states,
            pillar,
            placement: config.get("pillar_render")?,
            withheld: Withheld::new()?,
            marking: Marking::default(),
            censuses: OnceLock::new(),
            cache,
            mirrors,
            config,
            fleet,
        };
        // A mistake in them should stop the master now, not each minion's pillar later.
        server.pillar_remotes()?;
        Ok(server)
    }

    /// A job that carries this sees every edit saved so far. Taking it costs nothing and never blocks.
    pub fn revision(&self) -> Revision {
        self.states.revision()
    }

    /// Of all files in the folders of states, and in those of pillar.
    pub fn digests(&self) -> Result<[Digest; 2]> {
        let [states, pillar] =
            self.censuses.get_or_init(|| [&self.states, &self.pillar].map(|tree| Census::of(tree.configured())));
        Ok([states.digest()?, pillar.digest()?])
    }

    /// The reply to a small request, if it is at hand. This never blocks.
    pub fn ready_reply(&self, request: &TreeRequest) -> Option<TreeReply> {
        const FEW: usize = 32;
        let TreeRequest::Answers { snapshot, queries } = request else { return None };
        let answers = (queries.len() <= FEW).then(|| queries.iter())?;
        answers
            .map(|query| self.states.ready_answer(snapshot, query).map(Ok))
            .collect::<Option<_>>()
            .map(TreeReply::Answers)
    }

    /// `minion` must be the authenticated id, and `grains` those it last sent.
    pub fn serve(&self, minion: &str, grains: &dyn KnownGrains, request: TreeRequest) -> Served {
        let reply = guarded(|| match request {
            TreeRequest::Snapshot { revision } => {
                let typed = self.states.typed(revision);
                Ok(TreeReply::Snapshot {
                    snapshot: self.states.snapshot(revision),
                    notices: self.mirrors.notices(typed),
                    options: tree_options(&self.config),
                })
            }
            TreeRequest::Answers { queries, .. } if queries.len() > MOST_QUERIES => {
                bail!("more than {MOST_QUERIES} queries")
            }
            TreeRequest::Answers { snapshot, queries } => {
                Ok(TreeReply::Answers(queries.iter().map(|query| self.states.answer(&snapshot, query)).collect()))
            }
            TreeRequest::Piece { environment, path, offset, length } => {
                self.states.read_piece(&environment, &path, offset, length).map(TreeReply::Piece)
            }
            TreeRequest::Pillar(request) => self.deliver(minion, grains, request).map(TreeReply::Pillar),
            TreeRequest::Definitions(request) => self.definitions(minion, request).map(TreeReply::Definitions),
            TreeRequest::Sources => Ok(TreeReply::Sources(statuses(self.states.configured(), Instant::now()))),
        });
        Served {
            pillar_compiled: matches!(&reply, Ok(TreeReply::Pillar(PillarReply { delivery: Ok(Some(_)), .. }))),
            reply,
        }
    }

    /// Puts the whole of any error in sealed pillar back into a minion's return, for the operator.
    pub fn reveal(&self, returned: &mut Return) {
        if returned.retcode != 0 {
            self.withheld.reveal(&mut returned.value);
        }
    }

    /// Undoes [`TreeServer::reveal`], for a return that goes on to a minion.
    pub fn conceal(&self, value: &mut Value) {
        Withheld::conceal(value);
    }

    /// A minion's whole pillar as of `revision`, for targeting.
    pub fn pillar(&self, minion: &str, grains: &dyn KnownGrains, revision: Revision) -> Result<Map> {
        guarded(|| match self.whole_pillar(minion, grains, revision) {
            Err(error) if error.kind() == ErrorKind::Superseded => self.whole_pillar(minion, grains, self.revision()),
            compiled => compiled,
        })
        .map_err(pillar::not_compiled)
    }

    /// `None` if the tree's `_runners` has no such module.
    pub fn check_custom_runner(&self, function: &str) -> Option<Result<()>> {
        let info = JobInfo { jid: String::new(), function: function.to_owned(), target: Value::Null };
        let context = self.context(info, self.config.id(), Grains::default(), None);
        let job = context.reader();
        let found = job.extensions().check_runner(&job, function);
        context.finish();
        found
    }

    /// Runs a function of the tree's `_runners`, if there is one of that name.
    pub fn run_custom_runner(&self, jid: &str, call: &Call, secrecy: &Secrecy) -> Option<Return> {
        let info = JobInfo { jid: jid.to_owned(), function: call.function.clone(), target: Value::Null };
        let context = self.context(info, self.config.id(), Grains::default(), None);
        let job = crate::execute::writer(&context, secrecy);
        let result = guarded(|| job.extensions().call_runner(&job, &call.function, call.args.clone()).transpose());
        Some(conclude(&context, call, result.transpose()?, secrecy))
    }

    fn whole_pillar(&self, minion: &str, grains: &dyn KnownGrains, revision: Revision) -> Result<Map> {
        let view = PillarView::for_scope(&self.config, &Scope::default());
        let environment = view.environment();
        let attempt = self.pillars.attempt(minion, grains.digest(), environment, revision)?;
        let recalled: Option<ByteBuf> = attempt.recall(self.fingerprints(minion, environment, revision));
        if let Some(Value::Map(kept)) = recalled.and_then(|bytes| exact::value(&bytes)) {
            return Ok(kept);
        }
        let (context, trace) = self.traced_context(minion, grains, revision)?;
        let tree = PillarTree::open(&context, environment, Placement::Masterless, false)?;
        let values = pillar::assemble(&context, environment, &tree.assign()?)?;
        attempt.keep(&tree, &trace.take(), &ByteBuf::from(exact::bytes(&values.clone().into())));
        context.finish();
        Ok(values)
    }

    fn deliver(&self, minion: &str, grains: &dyn KnownGrains, request: PillarRequest) -> Result<PillarReply> {
        let PillarRequest { revision, environment, grains: own_grains, held } = request;
        let environment = environment.or(self.config.get("pillarenv")?);
        let (environment, revision) = (environment.as_deref(), revision.unwrap_or_else(|| self.revision()));
        let grains = own_grains.as_ref().map_or(grains, |own| own);
        let (typed, attempt) = (
            self.pillar.typed(Some(revision)),
            self.deliveries.attempt(minion, grains.digest(), environment, revision)?,
        );
        if let Some((digest, grains_read)) = attempt.recall(self.fingerprints(minion, environment, revision))
            && held == Some(digest)
        {
            return Ok(PillarReply { delivery: Ok(None), grains_read, notices: self.mirrors.notices(typed) });
        }
        let (context, trace) = self.traced_context(minion, grains, revision)?;
        let tree = PillarTree::open(&context, environment, self.placement, false)?.sharing(&self.disclosures);
        let assigned = tree.assign();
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
        let delivery = assigned.map_err(|error| self.withhold(&context, &error)).and_then(|assignment| {
            let secrets = shown_in(&msgpack::encode(&assignment)?, &traced.secrets);
            let digest = Digest::of(&msgpack::encode(&(&assignment, &secrets))?);
            attempt.keep(&tree, &traced, &(digest, &grains_read));
            Ok((held != Some(digest)).then_some(Delivery { assignment, secrets, digest }))
        });
        Ok(PillarReply { delivery, grains_read, notices: self.mirrors.notices(typed) })
    }

    fn definitions(&self, minion: &str, request: DefinitionsRequest) -> Result<Vec<Definition>> {
        let DefinitionsRequest { revision, environment, grains, key } = request;
        if key.len() > LONGEST_KEY {
            bail!("a key path may have at most {LONGEST_KEY} steps");
        }
        let environment = environment.or(self.config.get("pillarenv")?);
        let context = self.context(JobInfo::default(), minion, Grains::fixed(grains), revision);
        let tree = PillarTree::open(&context, environment.as_deref(), self.placement, false)?;
        tree.explain(&key).map_err(|error| self.withhold(&context, &error))
    }

    fn withhold(&self, context: &Context, error: &Error) -> Error {
        let mut whole = Value::from(error.to_string());
        context.redact(&mut whole);
        self.withheld.withhold(&context.resources.minion, error, whole.to_string())
    }

    /// Tells what inputs of a pillar are at `revision`. Grains are not among them.
    fn fingerprints(
        &self,
        minion: &str,
        environment: Option<&str>,
        revision: Revision,
    ) -> impl FnOnce(&[Input]) -> Result<Digest> {
        move |inputs| {
            let context = self.context(JobInfo::default(), minion, Grains::fixed(Map::new()), Some(revision));
            PillarTree::open(&context, environment, self.placement, false)?.fingerprint(inputs)
        }
    }

    fn traced_context(
        &self,
        minion: &str,
        grains: &dyn KnownGrains,
        revision: Revision,
    ) -> Result<(Context, Arc<Trace>)> {
        let context = self.context(JobInfo::default(), minion, Grains::fixed(grains.values()?), Some(revision));
        let trace = Arc::new(Trace::default());
        Ok((context.traced_by(Some(trace.clone())), trace))
    }

    fn context(&self, info: JobInfo, minion: &str, grains: Grains, revision: Option<Revision>) -> Context {
        Context::new(self.resources(info, minion, grains, revision))
    }

    fn resources(&self, info: JobInfo, minion: &str, grains: Grains, revision: Option<Revision>) -> Resources {
        let states = PinnedFiles::new(self.states.clone(), revision);
        Resources {
            info,
            config: self.config.clone(),
            minion: minion.to_owned(),
            fleet: self.fleet.clone(),
            trees: Trees::Served { states, pillar: self.pillar.clone(), mirrors: self.mirrors.clone(), revision },
            cache: Some(self.cache.clone()),
            grains,
            inert: false,
        }
    }
}

/// One that is left at its default is not sent, so that a minion may have its own.
fn tree_options(config: &Config) -> Map {
    let set = |name: &'static str| {
        let (value, default) = (config.values().get(name)?, keys::find(name)?.kind.default());
        (*value != default).then(|| (name, value.clone()))
    };
    TREE_OPTIONS.into_iter().filter_map(set).collect()
}

/// The lines of `secrets` that are in what the minion gets anyway. A template may have decrypted others too.
fn shown_in(delivered: &[u8], secrets: &[String]) -> Vec<String> {
    let delivered = String::from_utf8_lossy(delivered);
    let lines = secrets.iter().flat_map(|secret| secret.lines()).map(str::trim);
    lines.filter(|line| delivered.contains(line)).map(String::from).collect()
}
