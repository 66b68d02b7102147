//! Modules and playbooks as states.
//!
//! Only Ansible can tell what a task would change, so a dry run's plan is a run in check mode. A real run is not
//! preceded by one: check mode fails wherever a task counts on an earlier one.

use std::path::Path;

use brine_cache::Digest;
use brine_data::args::{Strictness, bind};
use brine_data::{Args, Map, Result, Value, bail, error};
use brine_state::{Outcome, Verdict};
use brine_system::Foreseen;
use brine_system::process::{Command, Output};

use super::playbook::Options;
use super::results;
use super::task::{self, Task};
use super::tool::Ran;
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, registry, state};

/// Runs Ansible modules on the minion, in order, and fails if one does.
///
/// Each argument is the name of a module, with a list or a mapping of its arguments. A suffix after a colon lets one
/// state run a module twice. The results of those that changed something are the state's changes.
#[state]
fn call(job: &Reader, _name: String, #[arg(extra)] modules: Map) -> Result<Plan> {
    let keys: Vec<String> = modules.keys().map(Value::to_string).collect();
    let read = |(key, written): (&String, &Value)| Task::new(key.split(':').next().unwrap_or(key), written.clone());
    let tasks: Vec<Task> = keys.iter().zip(modules.values()).map(read).collect::<Result<_>>()?;
    if tasks.is_empty() {
        return Err(error!("ansible.call needs a module").with_hint("give one as an argument, such as '- ping: []'"));
    }
    let checked = job.option::<bool>("test")?.then(|| {
        let found = task::run(job, &tasks, ["--check", "--diff"], Command::query)?;
        Ok(judge_modules(&keys, &found, "would change"))
    });
    planned(job, checked, move |job| {
        let found = task::run(job, &tasks, ["--diff"], |command| command.run(job.permit()))?;
        Ok(judge_modules(&keys, &found, "changed"))
    })
}

fn judge_modules(keys: &[String], found: &[Value], verb: &str) -> Outcome {
    let (mut outcome, mut remarks) = (Outcome::unchanged(""), Vec::new());
    for (key, data) in keys.iter().zip(found) {
        let has_changed = results::change(data).is_some();
        outcome.changes.extend(has_changed.then(|| (key, task::shown(data))));
        remarks.push(if results::has_failed(data) {
            outcome.verdict = Verdict::Failed;
            format!("{key} failed: {}", results::complaint(data))
        } else {
            format!("{key} {verb} {}", if has_changed { "something" } else { "nothing" })
        });
    }
    Outcome { comment: remarks.join("\n"), ..outcome }
}

/// Runs the Ansible playbook `name`, and fails if it does. The changes are by play, task and host.
#[state]
fn playbooks(
    job: &Reader,
    name: String,
    /// The folder to run in. With `git_repo` it is the checkout, by default in the minion's cache.
    rundir: Option<String>,
    /// A repository to bring up to date first, as `git.latest` does.
    git_repo: Option<String>,
    /// Further arguments of `git.latest`.
    git_kwargs: Option<Map>,
    /// Arguments of the function `ansible.playbooks`. Here `diff` is on unless it is set to `False`.
    ansible_kwargs: Option<Map>,
) -> Result<Plan> {
    let options = bind::<Options>(Args::named(ansible_kwargs.unwrap_or_default()), Strictness::Refuse, &drop);
    let mut options = options.map_err(|error| error.within("ansible_kwargs"))?;
    let is_dry: bool = job.option("test")?;
    (options.check, options.diff) = (options.check || is_dry, options.diff.or(Some(true)));
    let (rundir, checkout) = match git_repo {
        Some(repository) => {
            let folder = rundir.unwrap_or_else(|| cached_checkout(job, &repository));
            (Some(folder.clone()), Some(plan_checkout(job, &repository, &folder, git_kwargs.unwrap_or_default())?))
        }
        None if git_kwargs.as_ref().is_some_and(|given| !given.is_empty()) => bail!("git_kwargs needs a git_repo"),
        None => (rundir, None),
    };
    let update = match checkout {
        Some(Plan::Settled(outcome)) if outcome.verdict == Verdict::Failed => return Ok(Plan::Settled(outcome)),
        Some(Plan::Change(update)) => Some(update),
        _ => None,
    };
    let playbook = Playbook { name, rundir, options };
    let checked = is_dry.then(|| match update.as_ref().filter(|update| !update.provisional) {
        Some(update) => {
            let comment = format!("{}, and the playbook {} would then run", update.comment, playbook.name);
            Ok(Outcome::new(Verdict::WouldChange, comment, update.changes.clone()))
        }
        None if playbook.is_yet_to_be_written(job) => {
            let comment = format!("The playbook {} would run, once an earlier state has written it", playbook.name);
            Ok(Outcome::new(Verdict::WouldChange, comment, Map::new()))
        }
        None => playbook.run(job, Command::query),
    });
    planned(job, checked, move |job| match update.map(|update| (update.apply)(job)).transpose()? {
        Some(updated) if updated.verdict == Verdict::Failed => Ok(updated),
        _ => playbook.run(job, |command| command.run(job.permit())),
    })
}

fn cached_checkout(job: &Reader, repository: &str) -> String {
    job.config().cache_dir().join("ansible").join(Digest::of(repository.as_bytes()).to_string()).display().to_string()
}

fn plan_checkout(job: &Reader, repository: &str, folder: &str, more: Map) -> Result<Plan> {
    let latest = registry::state("git.latest").ok_or_else(|| registry::no_such_state("git.latest"))?;
    let args = Args::named(more).with("name", repository).with("target", folder);
    (latest.plan)(job, args).map_err(|error| error.within("git_repo"))
}

/// `checked` is what check mode found, in a dry run.
fn planned(
    job: &Reader,
    checked: Option<Result<Outcome>>,
    apply: impl FnOnce(&Writer) -> Result<Outcome> + Send + 'static,
) -> Result<Plan> {
    match checked {
        None => Ok(Plan::change("Ansible would run", Map::new(), apply)),
        Some(Err(cause)) => cannot_look(job, None, cause),
        Some(Ok(outcome)) if outcome.verdict == Verdict::Failed => {
            Ok(cannot_look(job, None, error!("{}", outcome.comment)).unwrap_or(Plan::Settled(outcome)))
        }
        Some(Ok(outcome)) if outcome.verdict == Verdict::Succeeded && outcome.changes.is_empty() => {
            Ok(Plan::Settled(outcome))
        }
        Some(Ok(outcome)) => Ok(Plan::change(outcome.comment, outcome.changes, apply).foreseeing(Foreseen::Anything)),
    }
}

struct Playbook {
    name: String,
    rundir: Option<String>,
    options: Options,
}

impl Playbook {
    fn is_yet_to_be_written(&self, job: &Reader) -> bool {
        let path = Path::new(self.rundir.as_deref().unwrap_or_default()).join(&self.name);
        !path.exists() && job.host().foresees(&Foreseen::File(path))
    }

    fn run(&self, job: &Reader, start: impl FnOnce(&Command) -> Result<Output>) -> Result<Outcome> {
        let Playbook { name, rundir, options } = self;
        let Ran { output, report } = options.run(job, name, rundir.as_deref(), start)?;
        let Some(report) = report else { return output.success().map(|said| Outcome::unchanged(said.trim())) };
        for play in results::plays(&report).iter().filter(|play| results::is(play, "no_hosts_matched")) {
            let warning = error!("no host matches the play '{}', so it did not run", results::name_of(play, "play"));
            job.warn(warning.with_hint("write 'hosts: localhost', or give an inventory in ansible_kwargs"));
        }
        let all = results::all(&report);
        let changes = results::changes(&all);
        if !output.succeeded() {
            let failed = all.iter().filter(|one| results::has_failed(one.data) && !results::is(one.data, "ignored"));
            let lines = failed.map(|one| format!("{} on {}: {}", one.task, one.host, results::complaint(one.data)));
            let lines: Vec<String> = lines.collect();
            // A run without statistics was cut short, and only Ansible's own words say why.
            let is_explained = !lines.is_empty() && report.get("stats").is_some();
            let causes = lines.into_iter().chain((!is_explained).then(|| output.complaint()));
            let comment = format!("The playbook {name} failed:\n{}", causes.collect::<Vec<_>>().join("\n"));
            return Ok(Outcome::failed(comment).with_changes(changes));
        }
        Ok(match (changes.is_empty(), options.check) {
            (true, _) => Outcome::unchanged(format!("The playbook {name} has nothing to change")),
            (false, true) => {
                Outcome::new(Verdict::WouldChange, format!("The playbook {name} would make changes"), changes)
            }
            (false, false) => Outcome::changed(format!("The playbook {name} made changes"), changes),
        })
    }
}
