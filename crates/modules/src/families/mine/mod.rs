//! `mine`: values that minions keep on the master for each other.

mod definition;
mod masterless;

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Map, Result, Value, error, map};
use brine_render::Table;

use self::definition::Definition;
use crate::fleet::peers::{MineChange, MineQuery, Peers};
use crate::{Module, Reader, Writer, function, registry};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "mine", functions: &[GET, SEND, UPDATE, DELETE, FLUSH, VALID], states: &[] }];

/// What the minions that fit `tgt` keep in the mine under the name `fun`, by minion. With several names it is by name
/// first. A pillar target matches whole values only. Without a master, the mine is this minion's alone.
// Declared as tracked so that `check` may call it.
#[function(tracked)]
fn get(
    job: &Reader,
    tgt: Value,
    /// A name, several with commas between them, or a list.
    fun: Value,
    #[arg(default = "glob")] tgt_type: String,
    /// Leaves this minion out.
    #[arg(default = false)]
    exclude_minion: bool,
) -> Result<Map> {
    job.untracked("mine.get");
    let (id, query): (String, _) = (job.option("id")?, MineQuery::new(tgt, &fun, &tgt_type));
    let mut finds = match master(job)? {
        Some(master) => master.read_mine(&id, &query)?,
        None => masterless::read(job, &id, &query)?,
    };
    finds.retain(|(_, minion, _)| !exclude_minion || *minion != id);
    Ok(query.arrange(finds))
}

/// Calls a function and keeps its return in the mine under `name`. Others can read it as soon as this returns. If the
/// function fails, the mine stays as it was and this gives `False`.
#[function]
fn send(
    job: &Writer,
    name: String,
    #[arg(rest)] args: Vec<Value>,
    /// The function's named arguments, and three for the mine: `mine_function`, the function if it is not `name`;
    /// `allow_tgt`, the only minions that may read the value; and `allow_tgt_type`.
    #[arg(extra)]
    kwargs: Map,
) -> Result<bool> {
    let written = args.into_iter().chain([kwargs.into()]).collect();
    let Some(item) = Definition::read(name, written)?.collect(job) else {
        job.set_retcode(1);
        return Ok(false);
    };
    change(job, MineChange { put: vec![item], ..MineChange::default() })
}

/// Calls each of the `mine_functions` of the configuration and the pillar, and keeps the returns in the mine. One that
/// fails draws a warning and keeps its earlier value, and one that is no longer listed is dropped. With none to call,
/// this gives `None`.
#[function]
fn update(
    job: &Writer,
    /// Drops all else that this minion keeps in the mine.
    #[arg(default = false)]
    clear: bool,
    /// In place of the configured ones: a mapping of the same form, or a list of names.
    mine_functions: Option<Value>,
) -> Result<Option<bool>> {
    let given = mine_functions.filter(Value::is_truthy).map(definition::by_name).transpose()?;
    let is_configured = given.is_none();
    let written = given.map_or_else(|| configured(job), Ok)?;
    let configured = is_configured.then(|| written.keys().map(Value::to_string).collect());
    let has_work = clear || !written.is_empty();
    let put = readable(job, written).filter_map(|definition| definition.collect(job)).collect();
    let done = change(job, MineChange { clear, configured, put, ..MineChange::default() })?;
    Ok(has_work.then_some(done))
}

/// Drops what this minion keeps in the mine under the name `fun`.
#[function]
fn delete(job: &Writer, fun: String) -> Result<bool> {
    change(job, MineChange { remove: vec![fun], ..MineChange::default() })
}

/// Drops all that this minion keeps in the mine.
#[function]
fn flush(job: &Writer) -> Result<bool> {
    change(job, MineChange { clear: true, ..MineChange::default() })
}

/// Those of the configured `mine_functions` whose functions exist, or `None` if none are configured.
#[function]
fn valid(job: &Reader) -> Result<Option<Map>> {
    let written = configured(job)?;
    let mut valid = Map::new();
    for Definition { name, function, args, .. } in readable(job, written.clone()) {
        if !job.has_function(&function) {
            job.warn(registry::no_such_function(&function).within("mine_functions"));
        } else if function == name {
            valid.insert(&name, written.get(name.as_str()).cloned());
        } else {
            let Args { positional, named } = args;
            let named = named.into_iter().map(|pair| Value::from(Map::from_iter([pair])));
            valid.insert(name, map! { function => positional.into_iter().chain(named).collect::<Value>() });
        }
    }
    Ok((!written.is_empty()).then_some(valid))
}

/// As `config.merge` gives them: the configuration wins over the pillar.
fn configured(job: &Reader) -> Result<Map> {
    let in_pillar = |path| job.lookup(Table::Pillar, path, ":").map(Option::unwrap_or_default);
    let mut all = Map::new();
    for layer in [in_pillar("mine_functions")?, in_pillar("master:mine_functions")?, job.option("mine_functions")?] {
        all.extend(definition::by_name(layer)?);
    }
    Ok(all)
}

fn readable(job: &Reader, written: Map) -> impl Iterator<Item = Definition> {
    written.into_iter().filter_map(|(name, body)| {
        let read = Definition::read(name.to_string(), body);
        read.map_err(|error| job.warn(error.within(format_args!("mine function '{name}'")))).ok()
    })
}

fn change(job: &Writer, change: MineChange) -> Result<bool> {
    match master(job)? {
        Some(master) => master.change_mine(change),
        None => masterless::change(job, change),
    }
    .map(|()| true)
}

fn master(job: &Reader) -> Result<Option<&dyn Peers>> {
    match (job.fleet().peers(), job.is_masterless()?) {
        (Some(master), is_masterless) if job.is_on_master() || !is_masterless => Ok(Some(master)),
        (_, true) => Ok(None),
        // An empty answer could take every peer out of a configuration file.
        (_, false) => Err(error!("the mine is on the master, and this run is not connected to it")),
    }
}

#[derive(Arguments)]
struct RunnerArguments {
    tgt: Value,
    fun: Value,
    #[arg(default = "glob")]
    tgt_type: String,
}

/// The runner `mine.get`, if this is the master. Pillar calls it for every minion, and perhaps with a pillar target,
/// whose recursion only the same thread can notice.
pub(crate) fn as_runner(job: &Reader, args: &Args) -> Option<Result<Value>> {
    let master = job.fleet().peers().filter(|_| job.is_on_master())?;
    Some(bind(args.clone(), Strictness::Refuse, &drop).and_then(|RunnerArguments { tgt, fun, tgt_type }| {
        let query = MineQuery::new(tgt, &fun, &tgt_type);
        Ok(query.arrange(master.read_mine(job.config().id(), &query)?).into())
    }))
}
