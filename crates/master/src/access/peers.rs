//! The gate for minions: `peer`, `peer_run` and `mine_get`. A rule that cannot be read stops the master from starting.

use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::regex::{Flags, Regex};
use brine_data::{Error, FromValue, Map, Result, Value, error, map};
use brine_engine::Call;
use brine_engine::fleet::peers::Selection;
use brine_wire::MinionId;

use super::rules::{Name, Permission, read_entries};
use super::{Grant, Runner};
use crate::audit;
use crate::peers::withheld;
use crate::settings::Settings;
use crate::targeting::{Matched, Survey};

pub struct PeerRules {
    jobs: Vec<(Name, Vec<Permission>)>,
    runners: Vec<(Name, Vec<Permission>)>,
    /// `None` lets every minion read every name.
    mine: Option<Vec<(Prefix, Vec<Prefix>)>>,
}

/// A regular expression that has to match the start of a text. A refused read of the mine is silent, so its rules
/// admit all that Salt's do.
struct Prefix(Regex);

impl PeerRules {
    pub fn new(config: &Config) -> Result<PeerRules> {
        let nodegroups: Map = config.get("nodegroups")?;
        let runners = |entries: Value| read_entries(map! { "@runner" => entries }.into(), &nodegroups);
        Ok(PeerRules {
            jobs: by_minion(config, "peer", |entries| read_entries(entries, &nodegroups))?.unwrap_or_default(),
            runners: by_minion(config, "peer_run", runners)?.unwrap_or_default(),
            mine: by_minion(config, "mine_get", |names| Ok(OneOrMany::<Prefix>::from_value(names)?.0))?,
        })
    }

    pub fn may_read(&self, minion: &MinionId, name: &str) -> bool {
        let Some(rules) = &self.mine else { return true };
        let mut names = rules.iter().filter(|(ids, _)| ids.matches(minion.as_str())).flat_map(|(_, names)| names);
        let allowed = names.any(|allowed| allowed.matches(name));
        if !allowed {
            tracing::info!("mine_get keeps {name:?} from {minion}");
        }
        allowed
    }
}

fn by_minion<K: FromValue, T>(
    config: &Config,
    key: &str,
    read: impl Fn(Value) -> Result<T>,
) -> Result<Option<Vec<(K, T)>>> {
    let rule = |(ids, entries): (Value, Value)| {
        let rule = K::from_value(ids.clone()).and_then(|ids| Ok((ids, read(entries)?)));
        rule.map_err(|error| error.within(format_args!("{key} of '{ids}'")))
    };
    config.get::<Option<Map>>(key)?.map(|rules| rules.into_iter().map(rule).collect()).transpose()
}

impl Prefix {
    fn matches(&self, text: &str) -> bool {
        matches!(self.0.match_start(text), Ok(Some(_)))
    }
}

impl FromValue for Prefix {
    fn from_value(value: Value) -> Result<Prefix> {
        Regex::new(&String::from_value(value)?, Flags::default()).map(Prefix)
    }
}

/// Stands between one request of a minion's and the master. Every method may block.
pub struct PeerGate<'a> {
    settings: &'a Settings,
    minion: &'a MinionId,
}

impl<'a> PeerGate<'a> {
    /// `minion` is the id that the connection has proved.
    pub fn new(settings: &'a Settings, minion: &'a MinionId) -> PeerGate<'a> {
        PeerGate { settings, minion }
    }

    /// Every call must be allowed on every minion that the target turns out to mean. `None` if it means nobody.
    pub fn job(&self, survey: &Survey, target: &Selection, calls: &[Call]) -> Result<Option<Grant<Matched>>> {
        let refuse = |call: &Call| {
            let details = map! { "tgt" => audit::shortened(&target.tgt), "calls" => audit::calls(calls) };
            self.refuse(&format!("run {} on '{}'", call.function, target.tgt), "peer", details)
        };
        let mut scopes = Vec::new();
        for call in calls {
            let own: Vec<_> = self.held(&self.settings.peers.jobs).filter_map(|rule| rule.scope_for(call)).collect();
            let is_barred = call.function.starts_with("publish.") || self.settings.rules.bars_function(&call.function);
            if is_barred || own.is_empty() {
                return Err(refuse(call));
            }
            scopes.push((call, own));
        }
        if scopes.is_empty() {
            return Err(error!("a job needs a function"));
        }
        let matched = survey.resolve(&survey.parse_for_minion(target)?).map_err(withheld)?;
        for (call, scopes) in scopes {
            let covered = |minion| scopes.iter().any(|scope| survey.matches(scope, minion).unwrap_or(false));
            if !matched.minions.iter().all(covered) {
                return Err(refuse(call));
            }
        }
        Ok((!matched.minions.is_empty()).then(|| self.grant(matched)))
    }

    pub fn runner(&self, call: Call) -> Result<Grant<Runner>> {
        if !self.held(&self.settings.peers.runners).any(|rule| rule.allows_runner(&call)) {
            let details = map! { "calls" => audit::calls(std::slice::from_ref(&call)) };
            return Err(self.refuse(&format!("use the runner {}", call.function), "peer_run", details));
        }
        Ok(self.grant(Runner { call, by_owner: false }))
    }

    fn held<'r>(&self, rules: &'r [(Name, Vec<Permission>)]) -> impl Iterator<Item = &'r Permission> {
        rules.iter().filter(|(ids, _)| ids.matches(self.minion.as_str())).flat_map(|(_, permissions)| permissions)
    }

    /// The `@` keeps a minion from passing for one of the master's users.
    fn user(&self) -> String {
        format!("peer@{}", self.minion)
    }

    fn grant<T>(&self, subject: T) -> Grant<T> {
        Grant { user: self.user(), subject }
    }

    fn refuse(&self, what: &str, key: &str, details: Map) -> Error {
        self.settings.audit.refusal(&self.user(), details);
        error!("{} may not {what}", self.minion).with_hint(format!("the master's '{key}' says which minion may"))
    }
}
