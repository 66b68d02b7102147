//! `match`: whether this minion fits a target. A faulty target is logged and fits nobody.

use brine_data::merge::Lists;
use brine_data::{Arguments, Map, Result, Value, bail, path};
use brine_render::Table;
use brine_target::{Subject, Target};

use crate::families::grains::select;
use crate::{Module, Reader, function};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "match",
    functions: &[
        GLOB,
        PCRE,
        LIST,
        COMPOUND,
        GRAIN,
        GRAIN_PCRE,
        PILLAR,
        PILLAR_PCRE,
        IPCIDR,
        FILTER_BY,
        SEARCH_BY,
        IFELSE,
    ],
    states: &[],
}];

/// The job's minion, as targets see it.
pub(crate) struct ThisMinion<'a> {
    job: &'a Reader,
    id: String,
}

impl<'a> ThisMinion<'a> {
    /// `id` stands in for the minion's own.
    pub(crate) fn new(job: &'a Reader, id: Option<String>) -> Result<ThisMinion<'a>> {
        Ok(ThisMinion { job, id: id.filter(|id| !id.is_empty()).map_or_else(|| job.option("id"), Ok)? })
    }

    fn fits(&self, expression: &Value, kind: &str, delimiter: &str) -> Result<bool> {
        let nodegroups = self.job.option::<Option<Map>>("nodegroups")?.unwrap_or_default();
        let (target, problems) = Target::parse_tolerantly(expression, kind, delimiter, &nodegroups);
        for problem in problems {
            tracing::warn!("{problem}");
        }
        target.matches(self)
    }
}

impl Subject for ThisMinion<'_> {
    fn id(&self) -> &str {
        &self.id
    }

    fn grain(&self, name: &str) -> Result<Option<Value>> {
        self.job.entry(Table::Grains, name)
    }

    fn pillar(&self, key: &str) -> Result<Option<Value>> {
        self.job.entry(Table::Pillar, key)
    }

    fn all_grains(&self) -> Result<Map> {
        self.job.table(Table::Grains)
    }

    fn all_pillar(&self) -> Result<Map> {
        self.job.table(Table::Pillar)
    }
}

/// Whether the minion's id, or `minion_id`, fits the glob `tgt`.
#[function(tracked)]
fn glob(job: &Reader, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    ThisMinion::new(job, minion_id)?.fits(&tgt, "glob", path::DELIMITER)
}

/// Whether the minion's id, or `minion_id`, starts with a match of the regular expression `tgt`.
#[function(tracked)]
fn pcre(job: &Reader, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    ThisMinion::new(job, minion_id)?.fits(&tgt, "pcre", path::DELIMITER)
}

/// Whether the minion's id, or `minion_id`, is in `tgt`: a list, or ids with commas between them.
#[function(tracked)]
fn list(job: &Reader, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    ThisMinion::new(job, minion_id)?.fits(&tgt, "list", path::DELIMITER)
}

/// Whether the minion fits a compound target such as `web* and G@os:Debian`.
#[function(tracked)]
fn compound(job: &Reader, tgt: Value, minion_id: Option<String>) -> Result<bool> {
    ThisMinion::new(job, minion_id)?.fits(&tgt, "compound", path::DELIMITER)
}

/// Whether the grains fit `tgt`, a key path and a glob such as `os:Deb*`.
#[function(tracked)]
fn grain(job: &Reader, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    ThisMinion::new(job, None)?.fits(&tgt, "grain", &delimiter)
}

/// Whether the grains fit `tgt`, a key path and a regular expression.
#[function(tracked)]
fn grain_pcre(job: &Reader, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    ThisMinion::new(job, None)?.fits(&tgt, "grain_pcre", &delimiter)
}

/// Whether the pillar fits `tgt`, a key path and a glob.
#[function(tracked)]
fn pillar(job: &Reader, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    ThisMinion::new(job, None)?.fits(&tgt, "pillar", &delimiter)
}

/// Whether the pillar fits `tgt`, a key path and a regular expression.
#[function(tracked)]
fn pillar_pcre(job: &Reader, tgt: Value, #[arg(default = ":")] delimiter: String) -> Result<bool> {
    ThisMinion::new(job, None)?.fits(&tgt, "pillar_pcre", &delimiter)
}

/// Whether the minion has the address `tgt`, or one in the network `tgt`.
#[function(tracked)]
fn ipcidr(job: &Reader, tgt: Value) -> Result<bool> {
    ThisMinion::new(job, None)?.fits(&tgt, "ipcidr", path::DELIMITER)
}

#[derive(Arguments)]
struct Choice {
    #[arg(default = "compound")]
    tgt_type: String,
    minion_id: Option<String>,
    /// A mapping to merge over the value that is chosen.
    #[arg(default)]
    merge: Value,
    #[arg(default)]
    merge_lists: bool,
}

impl Choice {
    /// The value after the first target that fits. `True` and `False` are targets too.
    fn first<'v>(self, job: &Reader, pairs: impl Iterator<Item = (&'v Value, &'v Value)>) -> Result<Option<Value>> {
        let minion = ThisMinion::new(job, self.minion_id)?;
        for (target, value) in pairs {
            if target.as_bool().map_or_else(|| minion.fits(target, &self.tgt_type, path::DELIMITER), Ok)? {
                let (value, lists) = (value.clone(), Lists::extended_if(self.merge_lists));
                return Ok(Some(if self.merge.is_truthy() {
                    select::overlay(value, self.merge, lists)?
                } else {
                    value
                }));
            }
        }
        Ok(None)
    }
}

/// The first entry of `lookup` whose key is a target that the minion fits.
#[function(tracked)]
fn filter_by(
    job: &Reader,
    lookup: Map,
    #[arg(flatten)] choice: Choice,
    /// The key of the entry to use when none fits.
    #[arg(default = "default")]
    default: Value,
) -> Result<Option<Value>> {
    Ok(choice.first(job, lookup.iter())?.or_else(|| lookup.get(&default).cloned()))
}

/// Takes targets and values in turn, and a last value: returns the value after the first target that the minion
/// fits, or else the last.
#[function(tracked)]
fn ifelse(job: &Reader, #[arg(rest)] args: Vec<Value>, #[arg(flatten)] choice: Choice) -> Result<Value> {
    let (pairs, [otherwise]) = args.as_chunks::<2>() else { bail!("ifelse takes an odd number of arguments") };
    Ok(choice.first(job, pairs.iter().map(|[target, value]| (target, value)))?.unwrap_or_else(|| otherwise.clone()))
}

/// The keys of `lookup`, once for each target listed under them that the minion fits, or `None`.
#[function(tracked)]
fn search_by(
    job: &Reader,
    lookup: Map,
    #[arg(default = "compound")] tgt_type: String,
    minion_id: Option<String>,
) -> Result<Option<Vec<Value>>> {
    let (minion, mut keys) = (ThisMinion::new(job, minion_id)?, Vec::new());
    for (key, targets) in &lookup {
        for target in targets.as_list().unwrap_or(std::slice::from_ref(targets)) {
            keys.extend(minion.fits(target, &tgt_type, path::DELIMITER)?.then(|| key.clone()));
        }
    }
    Ok(Some(keys).filter(|keys| !keys.is_empty()))
}
