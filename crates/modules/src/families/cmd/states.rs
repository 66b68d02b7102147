//! The `cmd` states.

use std::path::PathBuf;

use brine_data::{Arguments, Map, Result, bail, map};
use brine_state::{Outcome, Verdict};
use brine_system::Foreseen;

use super::launch::{Finished, Launch, Line};
use super::script::{self, Attempt, TemplateData};
use super::stateful::{self, Stateful};
use crate::families::user::Given;
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Manner {
    #[arg(flatten)]
    launch: Launch,
    /// The command reports on itself, with a JSON object or a last line such as `changed=yes comment='...'`. A list
    /// with a `test_name` names another command for dry runs.
    stateful: Stateful,
    /// Counts a command that ran out of time as a success.
    #[arg(default)]
    ignore_timeout: bool,
    /// A folder to run the command in as its root, as `cmd.run_chroot` does. Not for scripts.
    root: Given<PathBuf>,
}

#[derive(Arguments)]
struct ScriptCall {
    /// The script and, after a space, its arguments.
    name: String,
    /// The script, if `name` is not its path.
    source: Option<String>,
    /// The script's arguments, as a line or a list.
    args: Option<Line>,
}

/// Runs a command in a shell, and fails if its status is not 0. Guard it with `creates`, `unless` or `onchanges`.
#[state(lenient, on_watch = run)]
fn run(job: &Reader, name: Line, #[arg(flatten)] mut manner: Manner) -> Result<Plan> {
    let name = name.joined();
    manner.launch.python_shell.get_or_insert(true);
    let changes = map! { "cmd" => &name };
    plan(job, name, changes, manner, |job, name, manner| {
        let (launch, line) = (manner.launch.clone(), Line::Text(name.to_owned()));
        let finished = match &manner.root.0 {
            Some(root) => launch.run_below(job, root, &[], line)?,
            None => launch.run(job, line)?,
        };
        Ok(manner.outcome(name, finished))
    })
}

/// Like `cmd.run`, but runs the command only when a watched state has changed.
#[state(lenient, alias = "watch", on_watch = run)]
fn wait(_job: &Reader, _name: Line, #[arg(flatten)] _manner: Manner) -> Result<Plan> {
    Ok(Plan::unchanged(""))
}

/// Fetches a script, runs it, and fails if its status is not 0.
#[state(on_watch = script)]
fn script(
    job: &Reader,
    #[arg(flatten)] call: ScriptCall,
    #[arg(flatten)] manner: Manner,
    #[arg(flatten)] data: TemplateData,
) -> Result<Plan> {
    if manner.root.0.is_some() {
        bail!("a script cannot run below a 'root'");
    }
    let ScriptCall { name, source, args } = call;
    plan(job, name, Map::new(), manner, move |job, name, manner| {
        let (first, rest) = name.split_once(' ').unwrap_or((name, ""));
        let args = args.or_else(|| Some(Line::Text(rest.to_owned())));
        Ok(match script::attempt(job, source.as_deref().unwrap_or(first), args, &manner.launch, data)? {
            Attempt::Ran(finished) => manner.outcome(name, finished),
            Attempt::Unavailable(cause) => Outcome::failed(cause).with_changes(script::unavailable()),
        })
    })
}

/// Like `cmd.script`, but runs the script only when a watched state has changed.
#[state(on_watch = script)]
fn wait_script(
    _job: &Reader,
    #[arg(flatten)] _call: ScriptCall,
    #[arg(flatten)] _manner: Manner,
    #[arg(flatten)] _data: TemplateData,
) -> Result<Plan> {
    Ok(Plan::unchanged(""))
}

fn plan(
    job: &Reader,
    name: String,
    changes: Map,
    manner: Manner,
    execute: impl FnOnce(&Writer, &str, &Manner) -> Result<Outcome> + Send + 'static,
) -> Result<Plan> {
    // `test_name` is the user's own code for dry runs, and must not run in any other.
    let (comment, changes) = match &manner.stateful.test_name {
        Some(trial) if job.option("test")? => match execute(&Writer::grant(job.clone()), trial, &manner)? {
            Outcome { verdict: Verdict::Succeeded, comment, changes, .. } if !changes.is_empty() => {
                job.host().foresee(Foreseen::Anything);
                return Ok(Plan::Settled(Outcome::new(Verdict::WouldChange, comment, changes)));
            }
            settled => return Ok(Plan::Settled(settled)),
        },
        _ => (format!("Command \"{name}\" would run"), if manner.stateful.on { Map::new() } else { changes }),
    };
    Ok(Plan::change(comment, changes, move |job| execute(job, &name, &manner)).foreseeing(Foreseen::Anything))
}

impl Manner {
    fn outcome(&self, name: &str, mut finished: Finished) -> Outcome {
        if finished.timed_out && self.ignore_timeout {
            finished.retcode = Some(0);
        }
        let (verdict, ending) = match finished.retcode {
            None => (Verdict::Succeeded, "was started".to_owned()),
            Some(0) => (Verdict::Succeeded, "run".to_owned()),
            Some(_) if finished.timed_out => (Verdict::Failed, "ran out of time".to_owned()),
            Some(status) => (Verdict::Failed, format!("failed with status {status}")),
        };
        let outcome = Outcome::new(verdict, format!("Command \"{name}\" {ending}"), finished.into());
        if self.stateful.on { stateful::reinterpret(outcome) } else { outcome }
    }
}
