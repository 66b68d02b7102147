//! The language of rights, `publisher_acl` and `publisher_acl_blacklist`. A rule that cannot be read stops the master from starting.

use brine_config::Config;
use brine_data::args::{OneOrMany, Strictness, bind};
use brine_data::regex::{Flags, Regex};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, bail, glob};
use brine_engine::Call;
use brine_target::Target;

use super::eauth::ExternalAuth;

pub struct Rules {
    allowed: Vec<(Holder, Vec<Permission>)>,
    barred: Blacklist,
    pub(super) external: ExternalAuth,
    has_api: bool,
    open_hooks: bool,
}

#[derive(Arguments)]
struct Blacklist {
    users: OneOrMany<Name>,
    modules: OneOrMany<Name>,
}

pub(super) enum Holder {
    Users(Name),
    Group(String),
}

pub struct Permission {
    place: Place,
    function: Name,
    arguments: Constraints,
}

#[derive(Clone)]
enum Place {
    Minions {
        scope: Target,
        is_all: bool,
    },
    Runners,
    Wheel,
    /// A module of runners or of the wheel.
    Master,
    Events,
}

/// Arguments that are not listed are free, and so is one whose pattern is null.
#[derive(Default, Arguments)]
struct Constraints {
    #[arg(default)]
    args: Vec<Option<Whole>>,
    #[arg(default)]
    kwargs: NamedPatterns,
}

#[derive(Default)]
struct NamedPatterns(Vec<(Value, Option<Whole>)>);

/// A regular expression that has to match all of a text.
struct Whole(Regex);

/// A glob or a regular expression.
pub(super) struct Name {
    text: String,
    regex: Option<Whole>,
}

impl Rules {
    pub fn new(config: &Config) -> Result<Rules> {
        let nodegroups: Map = config.get("nodegroups")?;
        let mut allowed = Vec::new();
        for (holder, entries) in config.get::<Map>("publisher_acl")? {
            let read = read_entries(entries, &nodegroups);
            let permissions = read.map_err(|error| error.within(format_args!("publisher_acl of '{holder}'")))?;
            allowed.push((Holder::from_value(holder)?, permissions));
        }
        let barred = bind(Args::named(config.get("publisher_acl_blacklist")?), Strictness::Refuse, &drop);
        let barred = barred.map_err(|error| error.within("publisher_acl_blacklist"))?;
        let api: Map = config.get("rest_cherrypy")?;
        // Strictly, so that a slip of the pen opens nothing.
        let open_hooks = api.get("webhook_disable_auth") == Some(&Value::Bool(true));
        Ok(Rules { allowed, barred, external: ExternalAuth::new(config)?, has_api: !api.is_empty(), open_hooks })
    }

    pub fn has_api(&self) -> bool {
        self.has_api
    }

    /// Whether the API's `/hook` needs no login.
    pub fn has_open_hooks(&self) -> bool {
        self.open_hooks
    }

    pub fn admits_others(&self) -> bool {
        !self.allowed.is_empty()
    }

    pub(super) fn bars_user(&self, name: &str) -> bool {
        // Barring `eve` bars her under sudo too, unless the pattern tells the two apart itself.
        let plain = |pattern: &Name| name.strip_prefix("sudo_").filter(|_| !pattern.text.contains("sudo"));
        self.barred
            .users
            .0
            .iter()
            .any(|pattern| pattern.matches(name) || plain(pattern).is_some_and(|name| pattern.matches(name)))
    }

    pub(super) fn bars_function(&self, name: &str) -> bool {
        self.barred.modules.0.iter().any(|pattern| pattern.matches(name))
    }

    pub(super) fn permissions(&self, user: &str, groups: &[String]) -> Vec<&Permission> {
        let held = self.allowed.iter().filter(move |(holder, _)| holder.is(user, groups));
        held.flat_map(|(_, permissions)| permissions).collect()
    }
}

impl Holder {
    pub fn is(&self, user: &str, groups: &[String]) -> bool {
        match self {
            Holder::Users(pattern) => pattern.matches(user),
            Holder::Group(group) => groups.contains(group),
        }
    }
}

impl FromValue for Holder {
    fn from_value(value: Value) -> Result<Holder> {
        match value.to_string().strip_suffix('%') {
            Some(group) => Ok(Holder::Group(group.to_owned())),
            None => Name::from_value(value).map(Holder::Users),
        }
    }
}

impl Permission {
    /// The minions on which this allows the call.
    pub(super) fn scope_for(&self, call: &Call) -> Option<&Target> {
        match &self.place {
            Place::Minions { scope, .. } if self.fits(call) => Some(scope),
            _ => None,
        }
    }

    pub(super) fn allows_runner(&self, call: &Call) -> bool {
        matches!(self.place, Place::Runners | Place::Master) && self.fits(call)
    }

    pub(super) fn allows_wheel(&self, call: &Call) -> bool {
        matches!(self.place, Place::Wheel | Place::Master) && self.fits(call)
    }

    pub(super) fn allows_everywhere(&self, call: &Call) -> bool {
        matches!(self.place, Place::Minions { is_all: true, .. }) && self.fits(call)
    }

    pub(super) fn allows_listening(&self) -> bool {
        matches!(self.place, Place::Events)
    }

    fn fits(&self, Call { function, args }: &Call) -> bool {
        let holds = |pattern: &Option<Whole>, given: Option<&Value>| {
            given.is_some_and(|given| pattern.as_ref().is_none_or(|pattern| pattern.matches(&given.to_string())))
        };
        self.function.matches(function)
            && self.arguments.args.iter().enumerate().all(|(at, pattern)| holds(pattern, args.positional.get(at)))
            && self.arguments.kwargs.0.iter().all(|(name, pattern)| holds(pattern, args.named.get(name)))
    }
}

/// An entry is a function for all minions, `@runner`, `@wheel`, `@<module of either>`, `@events`, or a mapping from
/// one of these or from a compound target to functions.
pub(super) fn read_entries(entries: Value, nodegroups: &Map) -> Result<Vec<Permission>> {
    let mut permissions = Vec::new();
    for entry in OneOrMany::<Value>::from_value(entries)?.0 {
        let places = match entry {
            Value::Map(places) => places,
            Value::Str(name) if name.starts_with('@') => Map::from_iter([(name, ".*")]),
            function => Map::from_iter([("*", function)]),
        };
        for (place, functions) in places {
            let (place, prefix) = match place.to_string().strip_prefix('@') {
                Some("runner" | "runners") => (Place::Runners, String::new()),
                Some("wheel" | "wheels") => (Place::Wheel, String::new()),
                Some("events") => (Place::Events, String::new()),
                Some(module) => (Place::Master, format!(r"{module}\.")),
                None => {
                    let scope = Target::parse(&place, "compound", ":", nodegroups)?;
                    (Place::Minions { scope, is_all: place.as_str() == Some("*") }, String::new())
                }
            };
            for (function, arguments) in read_functions(functions)? {
                let function = if prefix.is_empty() { function } else { format!("{prefix}(?:{function})").into() };
                permissions.push(Permission { place: place.clone(), function: Name::from_value(function)?, arguments });
            }
        }
    }
    Ok(permissions)
}

fn read_functions(functions: Value) -> Result<Vec<(Value, Constraints)>> {
    let mut read = Vec::new();
    for function in OneOrMany::<Value>::from_value(functions)?.0 {
        let Value::Map(constrained) = function else {
            read.push((function, Constraints::default()));
            continue;
        };
        for (function, constraints) in constrained {
            read.push((function, bind(Args::named(Map::from_value(constraints)?), Strictness::Refuse, &drop)?));
        }
    }
    Ok(read)
}

impl Whole {
    fn matches(&self, text: &str) -> bool {
        matches!(self.0.match_start(text), Ok(Some(_)))
    }
}

impl FromValue for Whole {
    fn from_value(value: Value) -> Result<Whole> {
        Regex::new(&format!(r"(?:{})\Z", String::from_value(value)?), Flags::default()).map(Whole)
    }
}

impl FromValue for NamedPatterns {
    fn from_value(value: Value) -> Result<NamedPatterns> {
        let patterns =
            Map::from_value(value)?.into_iter().map(|(name, pattern)| Ok((name, Option::from_value(pattern)?)));
        patterns.collect::<Result<_>>().map(NamedPatterns)
    }
}

impl Name {
    pub(super) fn matches(&self, name: &str) -> bool {
        glob::matches(&self.text, name) || self.regex.as_ref().is_some_and(|regex| regex.matches(name))
    }
}

impl FromValue for Name {
    fn from_value(value: Value) -> Result<Name> {
        let (text, regex) = (String::from_value(value.clone())?, Whole::from_value(value).ok());
        if regex.is_none() && !text.starts_with(['*', '?']) {
            bail!("'{text}' is neither a glob nor a regular expression");
        }
        Ok(Name { text, regex })
    }
}
