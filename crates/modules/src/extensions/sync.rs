//! What `saltutil.sync_*` leaves behind. Nothing is copied: a record says that extensions are in use and from
//! which environments, and holds the digests that the next sync compares with.

use std::collections::BTreeMap;
use std::path::PathBuf;

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, msgpack};
use brine_system::private::{self, Durability};
use serde::{Deserialize, Serialize};

use super::catalogue::{Catalogue, Kind};
use crate::{Reader, Writer, grains};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    kinds: BTreeMap<String, Synced>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Synced {
    selection: Selection,
    /// By stem.
    digests: BTreeMap<String, String>,
}

/// Which files of one kind count. A list that is `None` is the configuration's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Selection {
    pub environments: Vec<String>,
    only: Option<Vec<String>>,
    except: Option<Vec<String>>,
}

#[derive(Default, Arguments)]
pub(crate) struct Choice {
    /// The environments to take files from. By default, those in which the top file matches this minion.
    saltenv: Option<Value>,
    /// A sync always takes effect at once.
    _refresh: NoEffect,
    /// The only modules to use: a list of names, or such lists by kind.
    extmod_whitelist: Option<Value>,
    /// Modules not to use, in the same form.
    extmod_blacklist: Option<Value>,
    _clean_pillar_cache: NoEffect,
}

impl Record {
    fn path(job: &Reader) -> PathBuf {
        job.config().state_dir().join("extensions")
    }

    /// A record that is damaged, or of another version, still says that extensions are in use.
    pub fn read(job: &Reader) -> Option<Record> {
        let bytes = std::fs::read(Record::path(job)).ok()?;
        Some(msgpack::decode(&bytes).ok().filter(|record: &Record| record.version == VERSION).unwrap_or_default())
    }

    pub fn selection(record: Option<&Record>, job: &Reader, kind: Kind) -> Result<Selection> {
        if let Some(synced) = record.and_then(|record| record.kinds.get(kind.name())) {
            return Ok(synced.selection.clone());
        }
        let configured = job.config().get::<Option<String>>("saltenv")?.filter(|_| kind.is_for_minions());
        Ok(Selection { environments: vec![configured.unwrap_or_else(|| "base".to_owned())], ..Selection::default() })
    }

    /// Whether the last sync found any file of this kind.
    pub fn lists(&self, kind: Kind) -> bool {
        self.kinds.get(kind.name()).is_some_and(|synced| !synced.digests.is_empty())
    }
}

impl Selection {
    /// Says whether a stem is admitted.
    pub fn filter(&self, job: &Reader, kind: Kind) -> Result<impl Fn(&str) -> bool + use<>> {
        let list = |own: &Option<Vec<String>>, key: &str| match own {
            Some(_) => Ok(own.clone()),
            None => names_for(job.config().values().get(key), kind),
        };
        let (only, except) = (list(&self.only, "extmod_whitelist")?, list(&self.except, "extmod_blacklist")?);
        Ok(move |stem: &str| {
            let holds = |names: &Vec<String>| names.iter().any(|name| name == stem);
            only.as_ref().is_none_or(holds) && !except.as_ref().is_some_and(holds)
        })
    }
}

/// A sync that has been worked out and not yet recorded.
pub(crate) struct Sync {
    /// For each kind, the names of the files that are new or changed since the last sync.
    pub fresh: Map,
    pub environments: Vec<String>,
    before: Option<Record>,
    after: Record,
}

impl Sync {
    /// `kinds` are names of folders without the underscore. Those that brine does not load are passed over.
    pub fn prepare(job: &Reader, kinds: &[&str], choice: &Choice) -> Result<Sync> {
        let environments = match &choice.saltenv {
            Some(given) => split(given)?,
            None => usual_environments(job)?,
        };
        let before = Record::read(job);
        let mut after = Record { version: VERSION, ..before.clone().unwrap_or_default() };
        let mut fresh = Map::new();
        for kind in kinds.iter().filter_map(|name| Kind::named(name)) {
            let selection = Selection {
                environments: environments.clone(),
                only: names_for(choice.extmod_whitelist.as_ref(), kind)?,
                except: names_for(choice.extmod_blacklist.as_ref(), kind)?,
            };
            let digests = digests(job, &Catalogue::read(job, kind, &selection)?)?;
            let earlier = after.kinds.remove(kind.name()).map(|synced| synced.digests).unwrap_or_default();
            let changed = digests.iter().filter(|(stem, digest)| earlier.get(*stem) != Some(digest));
            fresh.insert(kind.name(), changed.map(|(stem, _)| format!("{}.{stem}", kind.name())).collect::<Value>());
            after.kinds.insert(kind.name().to_owned(), Synced { selection, digests });
        }
        Ok(Sync { fresh, environments, before, after })
    }

    /// Whether any file comes into use, changes or goes out of use.
    pub fn alters_files(&self) -> bool {
        let files = |record: &Record| {
            let listed = record.kinds.iter().filter(|(_, synced)| !synced.digests.is_empty());
            listed.map(|(kind, synced)| (kind.clone(), synced.digests.clone())).collect::<Vec<_>>()
        };
        self.before.as_ref().map(files).unwrap_or_default() != files(&self.after)
    }

    pub fn record(&self, job: &Reader) -> Result<()> {
        if self.before.as_ref() == Some(&self.after) {
            return Ok(());
        }
        private::write(&Record::path(job), &msgpack::encode(&self.after)?, Durability::Cached)?;
        job.extensions().reload();
        if self.before.iter().chain([&self.after]).any(|record| record.lists(Kind::Grains)) {
            grains::announce_change(job)?;
        }
        Ok(())
    }
}

/// The stems of the files in use, by kind.
pub(crate) fn list(job: &Reader) -> Result<Map> {
    let mut listed = Map::new();
    for kind in Kind::ALL.into_iter().filter(|_| job.extensions().record(job).is_some()) {
        let stems: Value = job.extensions().catalogue(job, kind)?.all().map(|source| &source.stem).collect();
        listed.extend(stems.is_truthy().then_some((kind.name(), stems)));
    }
    Ok(listed)
}

fn digests(job: &Reader, catalogue: &Catalogue) -> Result<BTreeMap<String, String>> {
    let mut digests = BTreeMap::new();
    for source in catalogue.all() {
        let name = if source.is_package() { format!("{}.__init__", source.stem) } else { source.stem.clone() };
        digests.extend(source.info(job)?.map(|info| (name, info.digest.to_string())));
    }
    Ok(digests)
}

/// Those that the top file gives this minion: another environment's modules must not reach it.
fn usual_environments(job: &Reader) -> Result<Vec<String>> {
    if let Some(chosen) = job.option("saltenv")? {
        return Ok(vec![chosen]);
    }
    let mut environments = Vec::new();
    if job.files().environments()? != ["base"] {
        let top = Writer::grant(job.clone()).call("state.show_top", Args::default())?;
        environments.extend(top.as_map().into_iter().flat_map(Map::keys).map(Value::to_string));
    }
    Ok(if environments.is_empty() { vec!["base".to_owned()] } else { environments })
}

/// From a list of names, or a mapping of such lists by kind.
fn names_for(given: Option<&Value>, kind: Kind) -> Result<Option<Vec<String>>> {
    let names = match given {
        Some(Value::Map(by_kind)) => by_kind.get(kind.name()),
        names => names.filter(|names| !names.is_null()),
    };
    names.map(split).transpose()
}

fn split(names: &Value) -> Result<Vec<String>> {
    let OneOrMany(names) = OneOrMany::<String>::from_value(names.clone())?;
    Ok(names.iter().flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect())
}
