//! A job's view of the schedule or the beacons, and its way of changing them.

use brine_config::{Config, Section};
use brine_data::{Context, FromValue, Map, Result, Value, bail, error, map, yaml};
use brine_pillar::Source as Defined;
use brine_render::Table;
use brine_system::private::{self, Durability};

use super::{Listed, Problem, Request, listed};
use crate::{Reader, Writer};

pub(crate) struct Listing {
    section: Section,
    /// As the files are now, which this very job may have changed.
    config: Config,
    pillar: Map,
    unsaved: Map,
    /// Names for times, from the grains and the pillar.
    pub whens: Map,
}

pub(crate) fn ask_daemon(job: &Reader, request: Request) -> Result<Option<Value>> {
    job.fleet().automation().ok_or_else(|| error!("only a minion has this function"))?.ask_daemon(request)
}

pub(crate) fn need_daemon(job: &Reader, request: Request) -> Result<Value> {
    ask_daemon(job, request)?.ok_or_else(|| error!("the minion daemon is not running"))
}

impl Listing {
    /// With `offline`, only the configuration is read.
    pub fn read(job: &Reader, section: Section, offline: bool) -> Result<Listing> {
        let (config, (pillar, unsaved, whens)) = (Config::load(job.config().origin().clone())?, Default::default());
        let alone = Listing { section, config, pillar, unsaved, whens };
        if offline {
            return Ok(alone);
        }
        // Compiling the pillar brings the daemon's copy up to date.
        let own_pillar = job.table(Table::Pillar);
        let Some(held) = ask_daemon(job, Request::Look { section })? else {
            let (pillar, mut whens) = (own_pillar?, job.grain::<Map>("whens").unwrap_or_default());
            whens.extend(pillar.get("whens").and_then(Value::as_map).cloned().unwrap_or_default());
            return Ok(Listing { pillar, whens, ..alone });
        };
        // A job that is doing harm can be stopped even while the pillar is broken.
        if let Err(error) = own_pillar {
            job.warn(error.within("the daemon goes by the last pillar that it had"));
        }
        let part = |name| Map::from_value(held.get(name).cloned().unwrap_or_default());
        Ok(Listing { pillar: part("pillar")?, unsaved: part("unsaved")?, whens: part("whens")?, ..alone })
    }

    pub fn all(&self) -> Vec<Listed> {
        listed(self.section, &self.config, &self.pillar, &self.unsaved)
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        self.all().into_iter().find(|entry| entry.name == name).map(|entry| entry.value)
    }

    /// Whether the entry, changed or not, comes from the pillar.
    pub fn is_from_pillar(&self, name: &str) -> bool {
        let has = |values: &Map| values.get(self.section.key()).and_then(|entries| entries.get(name)).is_some();
        has(&self.pillar) && !has(self.config.values())
    }

    /// Whether the files have the entry as it is.
    pub fn is_saved(&self, name: &str) -> bool {
        !self.is_from_pillar(name) && !self.unsaved.contains_key(name)
    }

    /// Null takes the entry away. What comes from the pillar is never saved, since the copy would hide later edits.
    pub fn put(&self, job: &Writer, name: &str, value: Value, persist: bool) -> Result<()> {
        if persist && (name == "enabled" || !self.is_from_pillar(name)) {
            return self.write(job, map! { name => value });
        }
        need_daemon(job, Request::Set { section: self.section, name: name.to_owned(), value }).map(drop)
    }

    /// Saves what is only in the daemon's memory.
    pub fn save(&self, job: &Writer) -> Result<()> {
        self.write(job, self.to_save())
    }

    pub fn to_save(&self) -> Map {
        self.unsaved.iter().filter(|(name, _)| !self.is_from_pillar(&name.to_string())).collect()
    }

    /// Makes warnings of problems, finding the places of those in the pillar.
    pub fn report(&self, job: &Reader, problems: Vec<Problem>) {
        for Problem { name, in_pillar, error } in problems {
            let key = [self.section.key().to_owned(), name];
            let definitions = in_pillar.then(|| job.inspection().pillar_definitions(&key).ok()).flatten();
            job.warn(match definitions.and_then(|mut definitions| definitions.pop()).map(|last| last.source) {
                Some(Defined::File { written_at, .. }) => error.at(written_at),
                _ if in_pillar => error.within("in the pillar"),
                _ => error,
            });
        }
    }

    /// The file keeps only what differs from the other files, so that edits of theirs go on counting.
    fn write(&self, job: &Writer, changes: Map) -> Result<()> {
        let lock = private::open(&self.config.state_dir().join("saving.lock"))?;
        lock.lock().context(|| "cannot wait for another job to save its changes")?;
        let (section, config) = (self.section, Config::load(self.config.origin().clone())?);
        let path = config.saved_file(section);
        let mut document = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Map::new(),
            read => {
                let text = read.context(|| format!("cannot read {}", path.display()))?;
                yaml::parse(&path.to_string_lossy(), &text)?.as_map().cloned().unwrap_or_default()
            }
        };
        let mut saved = document.get(section.key()).and_then(Value::as_map).cloned().unwrap_or_default();
        for (name, value) in &changes {
            let elsewhere =
                config.entries(section).rfind(|entry| !entry.is_saved() && name.as_str() == Some(&entry.name));
            if elsewhere.map_or(&Value::Null, |entry| &entry.value) == value {
                saved.remove(name);
            } else {
                saved.insert(name, value);
            }
        }
        let has_entries = saved.keys().any(|name| !name.to_string().starts_with("__"));
        document.insert(section.key(), saved);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).context(|| format!("cannot write {}", path.display()))?;
        private::write(&path, yaml::write(&document.into(), yaml::Style::default())?.as_bytes(), Durability::Synced)?;
        if has_entries && !Config::load(config.origin().clone())?.entries(section).any(|entry| entry.is_saved()) {
            bail!("{} is written, but default_include leaves it out of the configuration", path.display());
        }
        ask_daemon(job, Request::Reread { section, names: changes.keys().map(Value::to_string).collect() }).map(drop)
    }
}

/// What most of the `schedule` and `beacons` functions return.
pub(crate) fn answer(result: bool, comment: impl Into<Value>) -> Map {
    map! { "result" => result, "comment" => comment.into() }
}

pub(crate) fn as_yaml(key: &str, entries: impl Into<Value>) -> Result<Value> {
    yaml::write(&map! { key => entries.into() }.into(), yaml::Style::default()).map(Value::from)
}
