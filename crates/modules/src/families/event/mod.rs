//! `event`: putting events on the master's bus, or on the minion's own.

mod local;

use brine_data::{Arguments, FromValue, Map, Result, Value, bail, map};
use brine_render::Table;
use brine_state::Outcome;

use crate::{Caller, Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "event", functions: &[SEND, FIRE_MASTER, local::FIRE], states: &[SEND_STATE, WAIT] },
    local::STATE_MODULE,
];

#[derive(Arguments)]
struct Contents {
    /// The event's data.
    data: Option<Map>,
    /// Fields to put beside `data`. Those that the master sets cannot be replaced.
    preload: Option<Map>,
    /// Adds the environment variables as `environ`: `True` for all, or a list of names.
    #[arg(default)]
    with_env: Selection,
    /// Adds the grains as `grains`: `True` for all, or a list of names.
    #[arg(default)]
    with_grains: Selection,
    /// Adds the pillar as `pillar`: `True` for all of it, or a list of keys.
    #[arg(default)]
    with_pillar: Selection,
}

#[derive(Default)]
enum Selection {
    #[default]
    Nothing,
    All,
    Keys(Vec<Value>),
}

/// Puts an event on the master's bus. Further named arguments are added to its data. Without a master it goes on
/// the minion's own bus, and without a daemon too it gives `False`.
#[function]
fn send(
    job: &Writer,
    tag: String,
    #[arg(flatten)] contents: Contents,
    /// Adds `saltenv` and `pillarenv`.
    #[arg(default = false)]
    with_env_opts: bool,
    #[arg(extra)] mut kwargs: Map,
) -> Result<bool> {
    if with_env_opts {
        kwargs.insert("saltenv", job.option::<Value>("saltenv")?);
        kwargs.insert("pillarenv", job.option::<Value>("pillarenv")?);
    }
    if job.scope().caller == Caller::User {
        let info = job.info();
        kwargs.extend(map! {
            "__pub_fun" => &info.function,
            "__pub_jid" => &info.jid,
            "__pub_pid" => std::process::id(),
            "__pub_tgt" => &info.target,
        });
    }
    contents.send(job, tag, kwargs)
}

/// Puts an event on the master's bus with exactly this data.
#[function]
fn fire_master(job: &Writer, mut data: Value, tag: String, preload: Option<Map>) -> Result<bool> {
    let mut tag = Value::from(tag);
    job.redact(&mut tag);
    job.redact(&mut data);
    let Some(preload) = preload.filter(|fields| !fields.is_empty()) else {
        return job.fleet().send_event(&tag.to_string(), data);
    };
    let Some(automation) = job.fleet().automation() else { bail!("'preload' is for events from minions") };
    let mut fields = Value::from(preload);
    job.redact(&mut fields);
    let mut fields = Map::from_value(fields)?;
    fields.insert("data", data);
    automation.send_flat_event(&tag.to_string(), fields)
}

/// Puts an event with the tag `name` on the master's bus. Further arguments are added to its data.
#[state(name = "send", alias = "fire_master", on_watch = send_state)]
fn send_state(
    _job: &Reader,
    name: String,
    #[arg(flatten)] contents: Contents,
    /// Reports the event as a change.
    #[arg(default = true)]
    show_changed: bool,
    #[arg(extra)] kwargs: Map,
) -> Result<Plan> {
    let changes = if show_changed {
        map! { "tag" => &name, "data" => contents.data.clone() }
    } else {
        Map::new()
    };
    Ok(Plan::change("The event would be sent", changes.clone(), move |job| {
        let sent = contents.send(job, name, kwargs)?;
        Ok(Outcome::changed(if sent { "Event fired" } else { "There is no master to hear the event" }, changes))
    }))
}

/// Like `event.send`, but sends the event only when a watched state has changed.
#[state(on_watch = send_state)]
fn wait(
    _job: &Reader,
    _name: String,
    #[arg(flatten)] _contents: Contents,
    #[arg(default = true)] _show_changed: bool,
    #[arg(extra)] _kwargs: Map,
) -> Result<Plan> {
    Ok(Plan::unchanged(""))
}

impl Contents {
    fn send(mut self, job: &Writer, tag: String, extra: Map) -> Result<bool> {
        let (preload, data) = (self.preload.take(), self.gather(job, extra)?);
        if job.is_masterless()? && local::fire(job, data.clone(), tag.clone())? && job.fleet().peers().is_none() {
            return Ok(true);
        }
        fire_master(job, data.into(), tag, preload)
    }

    fn gather(self, job: &Reader, extra: Map) -> Result<Map> {
        let environment = || {
            let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
            Ok(std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
        };
        let mut data = Map::new();
        data.extend(self.with_env.pick(environment)?.map(|picked| ("environ", picked)));
        data.extend(self.with_grains.pick(|| job.table(Table::Grains))?.map(|picked| ("grains", picked)));
        data.extend(self.with_pillar.pick(|| job.table(Table::Pillar))?.map(|picked| ("pillar", picked)));
        data.extend(extra);
        data.extend(self.data.unwrap_or_default());
        Ok(data)
    }
}

impl Selection {
    fn pick(self, whole: impl FnOnce() -> Result<Map>) -> Result<Option<Map>> {
        Ok(match self {
            Selection::Nothing => None,
            Selection::All => Some(whole()?),
            Selection::Keys(keys) => Some(whole()?.into_iter().filter(|(key, _)| keys.contains(key)).collect()),
        })
    }
}

impl FromValue for Selection {
    fn from_value(value: Value) -> Result<Selection> {
        match value {
            _ if !value.is_truthy() => Ok(Selection::Nothing),
            Value::Bool(_) => Ok(Selection::All),
            Value::List(keys) => Ok(Selection::Keys(keys)),
            other => bail!("expected True or a list of names, found {}", other.kind()),
        }
    }
}
