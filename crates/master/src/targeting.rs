//! Which accepted minions a target means.

use std::cell::OnceCell;
use std::sync::OnceLock;
use std::thread;
use std::time::Instant;

use brine_cache::{Digest, FileServer};
use brine_config::Config;
use brine_data::{Context, Error, ErrorKind, Map, Result, Value, error};
use brine_engine::fleet::peers::Selection;
use brine_engine::{KnownGrains, Revision};
use brine_target::Subject;
use brine_wire::MinionId;
use brine_wire::local::Target;

use crate::Master;
use crate::daemon::STACK_BYTES;
use crate::grains::{self, PackedGrains};
use crate::settings::Settings;

/// The fewest pillars that are worth a thread.
const SMALLEST_SHARE: usize = 64;

/// The fleet as of one moment. Every method may block.
pub struct Survey<'a> {
    master: &'a Master,
    settings: &'a Settings,
    pub revision: Revision,
    /// When waiting for grains is over, from the first time that any are needed.
    grains_due: OnceLock<Instant>,
}

pub struct Matched {
    /// In order of id.
    pub minions: Vec<MinionId>,
    /// Ids in a list that have no accepted key.
    pub missing: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn new(master: &'a Master, settings: &'a Settings) -> Survey<'a> {
        Survey { master, settings, revision: settings.trees.revision(), grains_due: OnceLock::new() }
    }

    pub fn parse(&self, target: &Target) -> Result<brine_target::Target> {
        let nodegroups = self.nodegroups_for(&target.tgt, &target.tgt_type)?;
        let delimiter = target.delimiter.as_deref().unwrap_or(":");
        brine_target::Target::parse(&target.tgt, &target.tgt_type, delimiter, &nodegroups)
    }

    /// For a target that a minion has chosen.
    pub fn parse_for_minion(&self, Selection { tgt, tgt_type }: &Selection) -> Result<brine_target::Target> {
        let nodegroups = self.nodegroups_for(tgt, tgt_type).map_err(crate::peers::withheld)?;
        brine_target::Target::parse_with_exact_pillar(tgt, tgt_type, &nodegroups)
    }

    /// As in Salt, an edit of `nodegroups` needs no reload.
    fn nodegroups_for(&self, tgt: &Value, tgt_type: &str) -> Result<Map> {
        match tgt_type == "nodegroup" || tgt.to_string().contains("N@") {
            true => Config::load(self.settings.config.origin().clone())?.get("nodegroups"),
            false => Ok(Map::new()),
        }
    }

    pub fn resolve(&self, target: &brine_target::Target) -> Result<Matched> {
        let accepted = self.master.roster.accepted()?;
        let minions = match target.reads_pillar() && accepted.len() > SMALLEST_SHARE {
            true => self.select_on_all_cores(target, &accepted)?,
            false => self.select(target, &accepted)?,
        };
        let is_missing = |id: &&String| accepted.binary_search_by(|minion| minion.as_str().cmp(id)).is_err();
        let missing = target.listed_ids().unwrap_or_default().iter().filter(is_missing).cloned().collect();
        Ok(Matched { minions, missing })
    }

    fn select(&self, target: &brine_target::Target, among: &[MinionId]) -> Result<Vec<MinionId>> {
        let matching = |minion: &MinionId| self.matches(target, minion).map(|fits| fits.then(|| minion.clone()));
        among.iter().filter_map(|minion| matching(minion).transpose()).collect()
    }

    fn select_on_all_cores(&self, target: &brine_target::Target, among: &[MinionId]) -> Result<Vec<MinionId>> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            let start = |share| {
                let thread = thread::Builder::new().name("targeting".into()).stack_size(STACK_BYTES);
                thread.spawn_scoped(scope, move || self.select(target, share)).context(|| "cannot start a thread")
            };
            let shares = among.chunks(among.len().div_ceil(cores).max(SMALLEST_SHARE));
            let mut minions = Vec::new();
            for thread in shares.map(start).collect::<Vec<_>>() {
                minions.extend(thread?.join().map_err(|_| error!("brine has a bug: targeting has failed"))??);
            }
            Ok(minions)
        })
    }

    /// A minion that has never sent its grains matches nothing that depends on them, not even `not G@role:db`.
    pub fn matches(&self, target: &brine_target::Target, id: &MinionId) -> Result<bool> {
        let candidate = Candidate { survey: self, id, grains: OnceCell::new(), pillar: OnceCell::new() };
        match target.matches(&candidate) {
            Err(_) if candidate.grains.get().is_some_and(Option::is_none) => Ok(false),
            matched => matched.map_err(|error| error.within(format_args!("cannot tell whether {id} is targeted"))),
        }
    }

    /// With every edit that the minion has heard of, and every edit of the tree's `_grains`.
    pub fn grains(&self, id: &MinionId) -> Option<PackedGrains> {
        let due = self.grains_due.get_or_init(|| {
            self.check_grain_modules();
            self.master.roster.grains.doubt();
            Instant::now() + grains::PATIENCE
        });
        self.master.roster.grains.current(id, *due)
    }

    pub fn check_grain_modules(&self) {
        match grain_modules(&self.settings.trees.files()) {
            Ok(modules) => self.master.roster.note_grain_modules(modules),
            Err(error) => tracing::warn!("cannot look for changes in _grains: {error}"),
        }
    }

    pub fn pillar(&self, id: &str, grains: &dyn KnownGrains) -> Result<Map> {
        self.settings.trees.pillar(id, grains, self.revision)
    }
}

fn grain_modules(files: &impl FileServer) -> Result<Vec<(String, Digest)>> {
    let mut modules = Vec::new();
    for environment in files.environments()? {
        for path in files.list(&environment, "_grains")?.files {
            modules.extend(files.find(&environment, &path)?.map(|file| (path, file.digest)));
        }
    }
    Ok(modules)
}

pub fn nobody(target: &Target) -> Error {
    error!("no minion matches '{}', so nothing was run", target.tgt)
        .of_kind(ErrorKind::Unavailable)
        .with_hint("only minions with accepted keys can be targeted; 'key -L' lists them")
}

struct Candidate<'a> {
    survey: &'a Survey<'a>,
    id: &'a MinionId,
    grains: OnceCell<Option<PackedGrains>>,
    pillar: OnceCell<Result<Map>>,
}

impl Candidate<'_> {
    fn grains(&self) -> Result<&PackedGrains> {
        let grains = self.grains.get_or_init(|| self.survey.grains(self.id));
        grains.as_ref().ok_or_else(|| error!("its grains are not known"))
    }

    fn whole_pillar(&self) -> Result<&Map> {
        let compiled = self.pillar.get_or_init(|| self.survey.pillar(self.id.as_str(), self.grains()?));
        compiled.as_ref().map_err(Clone::clone)
    }
}

impl Subject for Candidate<'_> {
    fn id(&self) -> &str {
        self.id.as_str()
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.grains()?.one(name)
    }

    fn pillar(&self, key: &str) -> Result<Option<Value>> {
        Ok(self.whole_pillar()?.get(key).cloned())
    }

    fn all_grains(&self) -> Result<Map> {
        self.grains()?.all()
    }

    fn all_pillar(&self) -> Result<Map> {
        self.whole_pillar().cloned()
    }
}
