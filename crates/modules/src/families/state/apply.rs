//! The functions that run states.

use std::path::PathBuf;

use brine_data::{Args, Arguments, Context, ErrorKind, FromValue, Map, Result, Value, error, map, text};
use brine_state::{High, Loader};

use super::lock::Queue;
use super::options::{Items, Manner, Order};
use super::session::{self, COMPILE_FAILURE, Halt, STATE_FAILURE, Session, answer};
use super::{JobTree, StateKind, disabled};
use crate::{Writer, function};

/// The arguments of a run, in the order that most functions take them.
#[derive(Arguments)]
pub(super) struct Run {
    /// Only reports what would change.
    test: Option<Value>,
    /// `True` waits for earlier state runs instead of failing. A number waits only if fewer are ahead.
    queue: Option<Queue>,
    /// Sends an event as each state finishes.
    state_events: Option<bool>,
    #[arg(flatten)]
    manner: Manner,
}

#[derive(Arguments)]
pub(super) struct Choice {
    /// SLS names or patterns to leave out, or a list of `{sls: name}` and `{id: name}`.
    #[arg(default)]
    exclude: Items,
    /// Of the top file's SLS names, the only ones to apply.
    #[arg(default)]
    whitelist: Items,
    /// The kinds of the tree's own modules to sync first, such as `modules,states`, or `all`.
    #[arg(default)]
    sync_mods: Items,
}

impl Run {
    fn order(self, job: &Writer, unknown: Map) -> Result<Order> {
        let Run { test, queue, state_events, manner } = self;
        Order { test, queue, state_events, manner }.noting(job, unknown)
    }
}

/// Applies the named SLS files, or without any, what the top file assigns to this minion.
#[function(out = "highstate")]
fn apply(
    job: &Writer,
    /// SLS names or patterns, as a list or with commas between them.
    #[arg(default)]
    mods: Items,
    #[arg(rest)] stray: Vec<Value>,
    #[arg(flatten)] run: Run,
    #[arg(flatten)] choice: Choice,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    if let Some(word) = stray.first() {
        let hint = "put commas between SLS names, and give options as NAME=VALUE, as in: a,b test=True";
        return Err(error!("unexpected argument '{word}'").with_hint(hint).of_kind(ErrorKind::Usage));
    }
    let order = run.order(job, unknown)?;
    if mods.0.is_empty() { apply_top(job, None, order, choice) } else { apply_sls(job, mods, order, choice) }
}

/// `state.apply` as a dry run.
#[function(out = "highstate")]
fn test(
    job: &Writer,
    #[arg(default)] mods: Items,
    #[arg(rest)] stray: Vec<Value>,
    #[arg(flatten)] run: Run,
    #[arg(flatten)] choice: Choice,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    apply(job, mods, stray, Run { test: Some(true.into()), ..run }, choice, unknown)
}

/// Applies what the top file assigns to this minion.
#[function(out = "highstate")]
fn highstate(
    job: &Writer,
    #[arg(flatten)] run: Run,
    #[arg(flatten)] choice: Choice,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    apply_top(job, None, run.order(job, unknown)?, choice)
}

/// Applies what the top file `topfn` assigns to this minion.
#[function(out = "highstate")]
fn top(
    job: &Writer,
    topfn: String,
    #[arg(flatten)] run: Run,
    #[arg(flatten)] choice: Choice,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    apply_top(job, Some(&topfn), run.order(job, unknown)?, choice)
}

/// The arguments of `state.sls`, which takes them in an order of its own.
#[derive(Arguments)]
struct SlsRun {
    /// Only reports what would change.
    test: Option<Value>,
    /// SLS names or patterns to leave out, or a list of `{sls: name}` and `{id: name}`.
    #[arg(default)]
    exclude: Items,
    /// `True` waits for earlier state runs instead of failing. A number waits only if fewer are ahead.
    queue: Option<Queue>,
    /// The kinds of the tree's own modules to sync first, such as `modules,states`, or `all`.
    #[arg(default)]
    sync_mods: Items,
    /// Sends an event as each state finishes.
    state_events: Option<bool>,
    #[arg(flatten)]
    manner: Manner,
}

/// Applies the named SLS files.
#[function(out = "highstate")]
fn sls(job: &Writer, mods: Items, #[arg(flatten)] run: SlsRun, #[arg(extra)] unknown: Map) -> Result<Value> {
    let SlsRun { test, exclude, queue, sync_mods, state_events, manner } = run;
    let order = Run { test, queue, state_events, manner }.order(job, unknown)?;
    apply_sls(job, mods, order, Choice { exclude, sync_mods, whitelist: Items::default() })
}

/// Applies an orchestration on this host, which without a master is the one target of its `salt.state` steps.
#[function(out = "highstate")]
fn orchestrate(job: &Writer, mods: Items, #[arg(flatten)] run: SlsRun, #[arg(extra)] unknown: Map) -> Result<Value> {
    sls(job, mods, run, unknown)
}

/// Applies the states of one ID in the named SLS files, after those that they require.
#[function(out = "highstate")]
fn sls_id(
    job: &Writer,
    #[arg(rename = "id_")] id: String,
    mods: Items,
    #[arg(flatten)] run: Run,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    answer(job, || {
        let names = mods.names()?;
        disabled::refuse_sls(job, &names)?;
        let session = Session::begin(job, run.order(job, unknown)?)?;
        session.insist_on_pillar()?;
        session.run_id(session::load_sls(&session.job, names)?, &id)
    })
}

/// Applies one state, such as `pkg.installed`. Further named arguments are the state's own.
#[function(out = "highstate")]
fn single(
    job: &Writer,
    fun: String,
    name: String,
    #[arg(flatten)] run: Run,
    #[arg(extra)] mut arguments: Map,
) -> Result<Value> {
    let is_test = |key: &Value| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case("test"));
    let spelt_otherwise = arguments.iter().filter(|(key, _)| is_test(key)).collect();
    arguments.retain(|key, _| !is_test(key));
    arguments.insert("name", &name);
    // One state needs no pillar to start, so here `force` is the state's.
    arguments.extend(run.manner.view.force.map(|force| ("force", force)));
    answer(job, || apply_one(job, &name, &fun, arguments, run.order(job, spelt_otherwise)?))
}

/// Applies one state that is given as low data, with `state`, `fun` and `name`, and returns its bare result.
#[function]
fn low(
    job: &Writer,
    mut data: Map,
    queue: Option<Queue>,
    test: Option<Value>,
    #[arg(flatten)] manner: Manner,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    let order = Run { test, queue, state_events: None, manner }.order(job, unknown)?;
    answer(job, || {
        let part =
            |key: &str| data.get(key).map(Value::to_string).ok_or_else(|| vec![error!("the low data has no '{key}'")]);
        let function = format!("{}.{}", part("state")?, part("fun")?);
        let id = part("__id__").or(part("name"))?;
        data.retain(|key, _| !matches!(key.as_str(), Some("state" | "fun" | "__id__")));
        let results = Map::from_value(apply_one(job, &id, &function, data, order)?)?;
        Ok(results.values().next().cloned().unwrap_or_default())
    })
}

/// Applies high data: what an SLS file renders to.
#[function(out = "highstate")]
fn high(job: &Writer, data: Map, #[arg(flatten)] run: Run, #[arg(extra)] unknown: Map) -> Result<Value> {
    answer(job, || {
        let session = Session::begin(job, run.order(job, unknown)?)?;
        session.run(Loader::new(&JobTree(&session.job), false).data(&session.job.environment(None)?, data.into()))
    })
}

/// Applies an SLS file that is on this host, outside the tree.
#[function(out = "highstate")]
fn template(
    job: &Writer,
    tem: String,
    queue: Option<Queue>,
    test: Option<Value>,
    #[arg(flatten)] manner: Manner,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    let order = Run { test, queue, state_events: None, manner }.order(job, unknown)?;
    let path = if tem.ends_with(".sls") { tem } else { format!("{tem}.sls") };
    answer(job, || {
        let session = Session::begin(job, order)?;
        session.insist_on_pillar()?;
        let source = std::fs::read(PathBuf::from(&path))
            .context(|| format!("cannot read {path}"))
            .map_err(|error| vec![error])?;
        let (tree, environment) = (JobTree(&session.job), session.job.environment(None)?);
        session.run(tree.loader()?.text(&environment, &path, Some(&path), source))
    })
}

/// Applies the text of an SLS file.
#[function(out = "highstate")]
fn template_str(
    job: &Writer,
    tem: Value,
    queue: Option<Queue>,
    test: Option<Value>,
    #[arg(flatten)] manner: Manner,
    #[arg(extra)] unknown: Map,
) -> Result<Value> {
    let order = Run { test, queue, state_events: None, manner }.order(job, unknown)?;
    answer(job, || {
        let session = Session::begin(job, order)?;
        let (tree, environment) = (JobTree(&session.job), session.job.environment(None)?);
        let loader = Loader::new(&tree, false);
        session.run(match tem {
            Value::Str(text) => loader.text(&environment, "<template>", None, text.into_bytes()),
            // The command line has already read it as YAML.
            data => loader.data(&environment, data),
        })
    })
}

fn apply_sls(job: &Writer, mods: Items, order: Order, choice: Choice) -> Result<Value> {
    if !choice.whitelist.0.is_empty() {
        job.warn(error!("'whitelist' has no effect when SLS files are named"));
    }
    answer(job, || {
        let names = mods.names()?;
        disabled::refuse_sls(job, &names)?;
        let session = Session::begin(job, order)?;
        sync(&session.job, choice.sync_mods)?;
        session.insist_on_pillar()?;
        let mut high = session::load_sls(&session.job, names)?;
        high.exclude(choice.exclude.0);
        session.run(high)
    })
}

fn apply_top(job: &Writer, path: Option<&str>, order: Order, choice: Choice) -> Result<Value> {
    if path.is_none() && disabled::entries(job)?.iter().any(|entry| entry == "highstate") {
        job.set_retcode(COMPILE_FAILURE);
        let name = "The highstate is disabled on this minion. To allow it, run: state.enable highstate";
        return Ok(map! { "name" => name, "result" => "False", "comment" => "Disabled" }.into());
    }
    answer(job, || {
        let session = Session::begin(job, order)?;
        session.job.extensions().sync_all(&session.job)?;
        sync(&session.job, choice.sync_mods)?;
        session.insist_on_pillar()?;
        match assigned(&session.job, path, choice.whitelist.names()?)? {
            Assigned::States(mut high) => {
                high.exclude(choice.exclude.0);
                session.run(*high)
            }
            Assigned::Nothing(why) => {
                job.set_retcode(STATE_FAILURE);
                let result = map! {
                    "result" => false, "comment" => why, "name" => "No States", "changes" => Map::new(), "__run_num__" => 0,
                };
                Ok(map! { "no_|-states_|-states_|-None" => result }.into())
            }
        }
    })
}

enum Assigned {
    States(Box<High>),
    /// As in Salt, the reason is reported as a state that failed.
    Nothing(String),
}

fn assigned(job: &Writer, path: Option<&str>, whitelist: Vec<String>) -> Result<Assigned, Halt> {
    let tree = JobTree(job);
    let top = match tree.top(path) {
        Ok(top) => top,
        Err(error) if error.location().is_none() || error.kind() == ErrorKind::Superseded => return Err(error.into()),
        Err(error) => return Ok(Assigned::Nothing(error.within("cannot render the top file").to_string())),
    };
    let mut selection = top.select(&tree)?;
    if top.paths().is_empty() {
        let path = path.map_or_else(|| job.option("state_top"), |path| Ok(path.to_owned()))?;
        return Ok(Assigned::Nothing(format!(
            "There is no {path} in the state tree. Write one, or name an SLS to apply"
        )));
    } else if selection.is_empty() {
        return Ok(Assigned::Nothing("No target in the top file matches this minion".to_owned()));
    } else if !whitelist.is_empty() {
        selection.keep_only(&whitelist);
    }
    let high = tree.loader()?.selection(&selection);
    Ok(match high.is_empty() {
        true => Assigned::Nothing("What the top file assigns to this minion holds no states".to_owned()),
        false => Assigned::States(Box::new(high)),
    })
}

fn apply_one(job: &Writer, id: &str, function: &str, arguments: Map, order: Order) -> Result<Value, Halt> {
    let session = Session::begin(job, order)?;
    let job = &session.job;
    if !job.extensions().has_state(job, function) {
        let kind = StateKind::named(function).ok_or_else(|| vec![StateKind::unknown(job, function)])?;
        if let Some(missing) = kind.missing_arguments(&arguments).next() {
            return Err(vec![error!("{function}: the argument '{missing}' is missing")].into());
        }
        let unknown = kind.unknown_arguments(&kind.arguments(&arguments));
        if let Some((name, complaint)) = unknown.into_iter().find(|(name, _)| text::nearest(name, ["test"]).is_some()) {
            return Err(complaint.suggesting(&name, ["test"]).into());
        }
    }
    session.run(Loader::new(&JobTree(job), false).single(&job.environment(None)?, id, function, arguments))
}

fn sync(job: &Writer, kinds: Items) -> Result<()> {
    for kind in kinds.0.iter().filter(|kind| kind.is_truthy()) {
        let kind = if *kind == Value::Bool(true) { "all".to_owned() } else { kind.to_string() };
        let args = Args::default().with("saltenv", job.environment(None)?);
        job.call(&format!("saltutil.sync_{kind}"), args).map_err(|error| error.within("sync_mods"))?;
    }
    Ok(())
}
