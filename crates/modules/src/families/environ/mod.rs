//! `environ`: the variables that this job's commands start with.

mod permanent;

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_state::Outcome;
use brine_system::process::environment;

use self::permanent::Store;
use crate::platform::OnWindows;
use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "environ", functions: &[GET, HAS_VALUE, ITEM, ITEMS, SETVAL, SETENV], states: &[VARIABLES_SET] }];

/// The value of a variable.
#[function]
fn get(key: String, #[arg(default = "")] default: Value) -> Result<Value> {
    Ok(lookup(&key).map_or(default, Value::from))
}

/// Whether a variable is set, and to `value` if that is given.
#[function]
fn has_value(key: String, value: Option<String>) -> Result<bool> {
    Ok(lookup(&key).is_some_and(|found| value.is_none_or(|wanted| wanted == found)))
}

/// The values of one or more variables, by name.
#[function]
fn item(keys: OneOrMany<String>, #[arg(default = "")] default: Value) -> Result<Map> {
    Ok(keys.0.iter().map(|key| (key, lookup(key).map_or_else(|| default.clone(), Value::from))).collect())
}

/// All variables.
#[function]
fn items() -> Result<Map> {
    Ok(Map::from_iter(environment::all()))
}

/// Sets a variable for the rest of this job, and returns its value.
#[function]
fn setval(
    job: &Writer,
    key: String,
    val: Value,
    /// Makes the value `False` remove the variable. Otherwise it empties it.
    #[arg(default)]
    false_unsets: bool,
    /// Windows: also keeps it in the registry, for this user or with `HKLM` for the machine.
    permanent: OnWindows<Store>,
) -> Result<Option<String>> {
    let value = setting(&key, &val, false_unsets)?;
    apply(job, &[(key, value.clone())], permanent.0.as_ref())?;
    Ok(value)
}

#[derive(Arguments)]
struct Manner {
    /// Makes the value `False` remove a variable. Otherwise it empties it.
    #[arg(default)]
    false_unsets: bool,
    /// Treats every variable that is not named as if it were given `False`.
    #[arg(default)]
    clear_all: bool,
    /// Draws a warning: no job changes the environment of later ones.
    #[arg(default)]
    update_minion: bool,
    /// Windows: also keeps them in the registry, for this user or with `HKLM` for the machine.
    permanent: OnWindows<Store>,
}

/// Sets the variables of a mapping for the rest of this job, and returns their values.
#[function]
fn setenv(job: &Writer, environ: Map, #[arg(flatten)] manner: Manner) -> Result<Map> {
    let settings = manner.settings(job, &environ)?;
    apply(job, &settings, manner.permanent.0.as_ref())?;
    Ok(Map::from_iter(settings))
}

/// Sets variables for the commands of later states in this run.
#[state(name = "setenv")]
fn variables_set(
    job: &Reader,
    name: String,
    /// The value of the variable `name`, or a mapping of variables.
    value: Value,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    let settings = manner.settings(job, &value.as_map().cloned().unwrap_or_else(|| map! { name => value }))?;
    let store = manner.permanent.0;
    let mut differing = Map::new();
    for (name, value) in &settings {
        let present = store.as_ref().map_or_else(|| Ok(lookup(name)), |store| store.read(name))?;
        differing.extend((present != *value).then(|| (name, value.clone())));
    }
    if differing.is_empty() {
        const SETTLED: &str = "The variables have these values already";
        // A minion that started before they were stored lacks them, and later states count on them.
        let adopt = move |job: &Writer| set_for_job(job, &settings, true).map(|()| Outcome::unchanged(SETTLED));
        return Ok(if store.is_some() { Plan::provisional(SETTLED, adopt) } else { Plan::unchanged(SETTLED) });
    }
    Ok(Plan::change("The variables would be set", differing, move |job| {
        apply(job, &settings, store.as_ref())?;
        Ok(Outcome::changed("The variables were set", Map::from_iter(settings)))
    }))
}

/// A name and its new value. `None` removes the variable.
type Setting = (String, Option<String>);

impl Manner {
    fn settings(&self, job: &Reader, wanted: &Map) -> Result<Vec<Setting>> {
        if self.update_minion {
            let reach = error!("despite update_minion, the variables last only for this job");
            job.warn(reach.with_hint("set lasting ones in the environment of the minion's service"));
        }
        if self.clear_all && self.permanent.0.is_some() {
            bail!("clear_all with permanent would wipe out variables that Windows needs, such as Path");
        }
        let is_named = |name: &String| wanted.keys().any(|key| environment::usual_name(&key.to_string()) == *name);
        let others = environment::all().into_keys().filter(|name| self.clear_all && !is_named(name));
        let mut values: Map = others.map(|name| (name, false)).collect();
        values.extend(wanted);
        let mut settings = Vec::new();
        for (name, value) in &values {
            let name = name.to_string();
            let value = setting(&name, value, self.false_unsets)?;
            settings.push((name, value));
        }
        Ok(settings)
    }
}

fn setting(name: &str, value: &Value, false_unsets: bool) -> Result<Option<String>> {
    let text = match value {
        Value::Bool(false) => (!false_unsets).then(String::new),
        Value::Str(_) | Value::Int(_) => Some(value.to_string()),
        other => bail!("the value of {name} must be text or False, not {}", other.kind()),
    };
    environment::check(name, text.as_deref())?;
    Ok(text)
}

fn apply(job: &Writer, settings: &[Setting], store: Option<&Store>) -> Result<()> {
    refuse_master(job)?;
    store.map_or(Ok(()), |store| store.keep(job, settings))?;
    set_for_job(job, settings, store.is_some())
}

/// Values that `are_stored` are given as a new process would get them.
fn set_for_job(job: &Writer, settings: &[Setting], are_stored: bool) -> Result<()> {
    refuse_master(job)?;
    settings.iter().try_for_each(|(name, value)| {
        let value = value.as_ref().map(|text| if are_stored { permanent::expanded(text) } else { text.clone() });
        environment::set(job.permit(), name, value.as_deref())
    })
}

fn refuse_master(job: &Writer) -> Result<()> {
    if job.is_on_master() {
        bail!("the master's jobs share one environment, which none of them may change");
    }
    Ok(())
}

fn lookup(name: &str) -> Option<String> {
    environment::get(name).map(|value| value.to_string_lossy().into_owned())
}
