//! Running single modules on this host.

use std::time::Duration;

use brine_data::args::OneOrMany;
use brine_data::{FromValue, Map, Result, Value, bail, error};
use brine_system::process::{Command, Output};

use super::results;
use super::tool::{Workspace, as_data, program};
use crate::{Reader, Writer, function};

/// A module with its arguments.
#[derive(Clone)]
pub(super) struct Task {
    module: String,
    args: Map,
}

/// Runs an Ansible module on this minion, and returns its result. `changed` is in it only if something changed. The
/// arguments reach the module as they are: Ansible evaluates no template in them.
#[function]
fn call(
    job: &Writer,
    /// Such as `ping` or `community.general.timezone`.
    module: String,
    /// The free-form text of a module such as `command`, or mappings of named arguments.
    #[arg(rest)]
    args: Vec<Value>,
    /// The module's named arguments, and `test=True` for Ansible's check mode.
    #[arg(extra)]
    mut kwargs: Map,
) -> Result<Map> {
    let check = Option::<bool>::from_value(kwargs.remove("test").unwrap_or_default())?.unwrap_or(false);
    let task = Task::new(&module, args.into_iter().chain([kwargs.into()]).collect())?;
    let data = run(job, &[task], check.then_some("--check"), |command| command.run(job.permit()))?.pop();
    let data = data.unwrap_or_default();
    let mut shown = shown(&data);
    if results::has_failed(&data) {
        // `ansible` itself would exit with this.
        const TASK_FAILED: i32 = 2;
        job.set_retcode(TASK_FAILED);
        shown.insert("Error", results::complaint(&data));
        shown.extend([("Exitcode", TASK_FAILED), ("retcode", TASK_FAILED)]);
    }
    Ok(shown)
}

impl Task {
    /// In `written`, mappings are named arguments and all else is free-form text.
    pub fn new(module: &str, written: Value) -> Result<Task> {
        let is_word = |part: &str| !part.is_empty() && part.chars().all(|next| next.is_alphanumeric() || next == '_');
        if !module.split('.').all(is_word) {
            bail!("{module:?} is not the name of an Ansible module");
        }
        let (mut args, mut words) = (Map::new(), Vec::new());
        for item in OneOrMany::<Value>::from_value(written)?.0 {
            match item {
                Value::Map(named) => args.extend(named),
                word => words.push(word.to_string()),
            }
        }
        if let Some(name) = args.keys().find(|name| name.to_string().starts_with('_')) {
            bail!("'{name}' cannot be an argument of a module: Ansible keeps such names for itself");
        }
        args.extend((!words.is_empty()).then(|| ("_raw_params", words.join(" "))));
        Ok(Task { module: full_name(module), args })
    }
}

/// Salt lets the `ansible.` of a collection be left out.
pub(super) fn full_name(module: &str) -> String {
    match module.split('.').collect::<Vec<_>>().as_slice() {
        ["system", name] => (*name).to_owned(),
        [_, _] => format!("ansible.{module}"),
        _ => module.to_owned(),
    }
}

/// The result of each task. One that fails does not keep the next from running.
pub(super) fn run<'f>(
    job: &Reader,
    tasks: &[Task],
    flags: impl IntoIterator<Item = &'f str>,
    start: impl FnOnce(&Command) -> Result<Output>,
) -> Result<Vec<Value>> {
    let mut command = program(job, "ansible-playbook")?.args(flags);
    command.timeout = job.option::<Option<Duration>>("ansible_timeout")?.filter(|limit| !limit.is_zero());
    let mut playbook = "[{hosts: localhost, connection: local, gather_facts: false, tasks: [\n".to_owned();
    for Task { module, args } in tasks {
        playbook += &format!("{{action: '{module}', ignore_errors: true, args: {}}},\n", as_data(args)?);
    }
    let workspace = Workspace::new()?;
    let command = command.arg("--inventory").arg(workspace.write("hosts", "")?);
    let command = command.arg(workspace.write("tasks.yml", &(playbook + "]}]\n"))?);
    // The arguments go neither to a file of Ansible's nor to the system's log.
    let ran = workspace.run(command.envs([("ANSIBLE_PIPELINING", "1"), ("ANSIBLE_NO_TARGET_SYSLOG", "1")]), start)?;
    let found: Vec<Value> = ran.report.iter().flat_map(results::all).map(|result| result.data.clone()).collect();
    if found.len() != tasks.len() {
        return Err(ran.output.success().err().unwrap_or_else(|| error!("Ansible gave no result for a module")));
    }
    Ok(found)
}

/// A result without what only repeats the call.
pub(super) fn shown(data: &Value) -> Map {
    let mut shown = data.as_map().cloned().unwrap_or_default();
    shown.retain(|key, value| match key.as_str() {
        Some("invocation" | "action" | "ignored" | "exception") => false,
        Some("changed" | "failed") => value.is_truthy(),
        _ => true,
    });
    // Where Salt puts a command's output.
    if let Some(printed) = data.get("stdout").filter(|_| data.get("rc").is_some()) {
        shown.entry("output").or_insert(printed.clone());
    }
    shown
}
