//! Handing each state of a run to the code that implements it, and telling the world how it went.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use brine_data::{Args, Error, ErrorKind, FromValue, Map, Result, Value, error, map};
use brine_state::{Outcome, Planned, Program, States, Step, Verdict};
use brine_system::{Foreseen, process};

use super::disabled::Bars;
use super::{StateKind, pauses};
use crate::{Change, Plan, Scope, Writer};

pub(super) struct Dispatcher<'a> {
    job: &'a Writer,
    /// Those that the run names.
    built_in: HashMap<&'a str, Option<StateKind>, foldhash::fast::RandomState>,
    bars: Bars,
    pauses: PathBuf,
    /// The run's own, and whether states are held to it.
    environment: String,
    environment_locked: bool,
    dry_run: bool,
    mock: bool,
    /// The number of states, if an event is to follow each.
    progress: Option<usize>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(job: &'a Writer, program: &'a Program, mock: bool, progress_events: bool) -> Result<Dispatcher<'a>> {
        let mut built_in = HashMap::default();
        for chunk in program.chunks() {
            built_in.entry(chunk.function.as_str()).or_insert_with(|| StateKind::named(&chunk.function));
        }
        Ok(Dispatcher {
            job,
            built_in,
            bars: Bars::read(job)?,
            pauses: pauses::path(job, &job.info().jid),
            environment: job.environment(None)?,
            environment_locked: job.config().get("lock_saltenv")?,
            dry_run: job.option("test")?,
            mock,
            progress: progress_events.then_some(program.chunks().len()),
        })
    }

    fn kind(&self, function: &str) -> Option<&StateKind> {
        self.built_in.get(function)?.as_ref()
    }

    /// The tree's states come before built-in ones, and may be synced in the course of a run.
    fn is_trees_own(&self, function: &str) -> bool {
        self.job.extensions().has_state(self.job, function)
    }

    fn scope(&self, low: &Map, dry_run: bool) -> Writer {
        let text = |key: &str| low.get(key).filter(|value| value.is_truthy()).map(Value::to_string);
        let outer = self.job.scope();
        let mut scope =
            Scope { state: Some(low.clone()), runas: text("runas").or(outer.runas.clone()), ..outer.clone() };
        let environment = text("saltenv").filter(|_| !self.environment_locked).or_else(|| text("__env__"));
        if let Some(environment) = environment.filter(|environment| *environment != self.environment) {
            scope.options.insert("saltenv", environment);
        }
        if dry_run != self.dry_run {
            scope.options.insert("test", dry_run);
        }
        self.job.with_scope(scope)
    }

    /// A guard is handed `runas` as an argument, unless `cmd_opts_exclude` withholds it.
    fn guard_scope(&self, step: Step<'_>, status: Option<Arc<AtomicI32>>) -> Writer {
        let job = self.scope(step.low, step.dry_run);
        job.with_scope(Scope { runas: self.job.scope().runas.clone(), status, ..job.scope().clone() })
    }

    /// The user's own code plans and acts in one, and sees to `test` itself.
    fn call_trees_own(&self, job: &Writer, step: Step) -> Result<Outcome> {
        let name = if step.reaction { reaction_of(step.function) } else { step.function.to_owned() };
        let outcome = job.extensions().call_state(job, &name, step.low);
        job.host().forget_observations();
        if self.dry_run && outcome.as_ref().is_ok_and(|outcome| outcome.verdict == Verdict::WouldChange) {
            job.host().foresee(Foreseen::Anything);
        }
        outcome
    }

    fn reload(&self, low: &Map, changed: bool) {
        let asks = |key: &str| low.get(key).is_some_and(Value::is_truthy);
        if asks("reload_grains") {
            self.job.grains().refresh();
        }
        if asks("reload_pillar") {
            self.job.refresh_pillar();
        }
        // A package may be what one of the tree's modules could not import.
        let installs = matches!(low.get("state").and_then(Value::as_str), Some("pkg" | "pip"));
        if asks("force_reload_modules") || changed && !self.dry_run && (installs || asks("reload_modules")) {
            self.job.extensions().reload();
        }
    }

    fn announce(&self, low: &Map, result: &Map) -> Result<()> {
        let asked = low.get("fire_event").filter(|value| value.is_truthy());
        if asked.is_none() && self.progress.is_none() || self.job.option::<String>("file_client")? == "local" {
            return Ok(());
        }
        let (jid, minion) = (&self.job.info().jid, self.job.config().id());
        let field = |key| result.get(key).cloned().unwrap_or_default();
        let mut data = map! { "ret" => result.clone() };
        let tag = match asked {
            Some(Value::Str(suffix)) => format!("salt/state_result/{jid}/{minion}/{suffix}"),
            Some(_) => format!("salt/state_result/{jid}/{minion}/{}", field("name")),
            None => {
                data.insert("len", self.progress);
                format!("salt/job/{jid}/prog/{minion}/{}", field("__run_num__"))
            }
        };
        self.job.fleet().send_event(&tag, data.into()).map(drop)
    }
}

impl States for Dispatcher<'_> {
    fn may_begin(&self, low: &Map) -> bool {
        low.get("__id__").is_none_or(|id| pauses::observe(&self.pauses, id))
    }

    fn barred(&self, function: &str) -> Result<Option<Outcome>> {
        self.bars.outcome(self.job, function)
    }

    fn plan<'a>(&'a self, step: Step<'_>) -> Result<Planned<'a>> {
        let is_trees_own = self.is_trees_own(step.function);
        let kind = self.kind(step.function).filter(|_| !is_trees_own);
        if kind.is_none() && !is_trees_own {
            return Err(StateKind::unknown(self.job, step.function));
        } else if self.mock {
            return Ok(Planned::Settled(Outcome::unchanged("Not run: mock is set")));
        } else if !step.dry_run {
            self.job.host().forget_foreseen();
        }
        let mut low = step.low.clone();
        // What cleans a folder has to know which of its files other states manage.
        if low.get("clean").is_some_and(Value::is_truthy) {
            low.insert("__required__", step.required().cloned().collect::<Value>());
        }
        let job = self.scope(&low, step.dry_run);
        let umask = if kind.is_some_and(|kind| kind.declares("umask")) { None } else { Umask::of(&low)? };
        let Some(kind) = kind else {
            return Umask::during(umask, || self.call_trees_own(&job, step)).map(Planned::Settled);
        };
        let planner = kind.function.on_watch.filter(|_| step.reaction).unwrap_or(kind.function.plan);
        let mut args = kind.arguments(&low);
        for (name, complaint) in kind.unknown_arguments(&args) {
            if kind.refuses_unknown_arguments() {
                return Err(complaint.within(step.function));
            }
            args.named.remove(name.as_str());
            job.warn(complaint);
        }
        let plan = Umask::during(umask, || planner(&job, args));
        Ok(match plan.map_err(|error| naming(step.function, error))? {
            Plan::Settled(outcome) => Planned::Settled(outcome),
            Plan::Change(change) if change.provisional && step.dry_run => {
                Planned::Settled(Outcome::unchanged(change.comment))
            }
            Plan::Change(Change { comment, changes, foreseen, apply, .. }) => Planned::Change {
                comment,
                changes,
                foresee: Box::new(|| foreseen.into_iter().for_each(|effect| self.job.host().foresee(effect))),
                apply: Box::new(move || Umask::during(umask, || apply(&job))),
            },
        })
    }

    fn reacts(&self, function: &str) -> bool {
        match self.is_trees_own(function) {
            true => self.is_trees_own(&reaction_of(function)),
            false => self.kind(function).is_some_and(|kind| kind.function.on_watch.is_some()),
        }
    }

    fn declares(&self, function: &str, argument: &str) -> bool {
        self.kind(function).is_some_and(|kind| kind.declares(argument)) && !self.is_trees_own(function)
    }

    fn call(&self, step: Step<'_>, function: &str, args: Args) -> Result<Value> {
        self.guard_scope(step, None).call(function, args)
    }

    fn ask(&self, step: Step<'_>, function: &str, args: Args) -> Result<Option<Value>> {
        let status = Arc::new(AtomicI32::new(0));
        let answer = self.guard_scope(step, Some(status.clone())).call(function, args)?;
        Ok((status.load(Ordering::Relaxed) == 0).then_some(answer))
    }

    fn foresees_setting(&self, command_options: &Map) -> bool {
        let option = |key| command_options.get(key).map(Value::to_string);
        let needed =
            [option("runas").map(Foreseen::User), option("cwd").map(|folder| Foreseen::Directory(folder.into()))];
        needed.iter().flatten().any(|effect| self.job.host().foresees(effect))
    }

    fn foresee_anything(&self) {
        self.job.host().foresee(Foreseen::Anything);
    }

    fn conceal(&self, secret: &Value) {
        self.job.conceal(secret);
    }

    fn path_exists(&self, path: &str) -> bool {
        Path::new(path).exists()
    }

    fn pause(&self, duration: Duration) {
        std::thread::sleep(duration);
        self.job.host().forget_observations();
    }

    fn finished(&self, low: &Map, key: &str, result: &mut Map) {
        let job = self.job.with_scope(Scope { state: Some(low.clone()), ..self.job.scope().clone() });
        for warning in job.take_warnings() {
            if let Value::List(warnings) = result.entry("warnings").or_insert(Value::List(Vec::new())) {
                // A state is planned again for a retry, a reaction or a prereq.
                let warning = Value::from(warning.to_string());
                if !warnings.contains(&warning) {
                    warnings.push(warning);
                }
            }
        }
        self.reload(low, result.get("changes").is_some_and(Value::is_truthy));

        // The result itself may go to code, which must get the true values.
        let (mut shown_key, mut shown) = (Value::from(key), Value::from(result.clone()));
        job.redact(&mut shown_key);
        job.redact(&mut shown);
        let (Value::Str(key), Value::Map(shown)) = (shown_key, shown) else { return };
        let comment = shown.get("comment").and_then(Value::as_str).unwrap_or_default();
        tracing::info!("{key}: {comment}");
        job.fleet().state_finished(&key, &shown);
        if let Err(error) = self.announce(low, &shown) {
            self.job.warn(error.within("cannot send the event of a state"));
        }
    }
}

fn reaction_of(function: &str) -> String {
    format!("{}.mod_watch", function.split_once('.').map_or(function, |(module, _)| module))
}

fn naming(function: &str, error: Error) -> Error {
    if error.kind() == ErrorKind::Usage { error.within(function) } else { error }
}

/// A state's `umask`. The runner lets no other state work beside one that has it.
#[derive(Clone, Copy)]
struct Umask(u32);

impl Umask {
    fn of(low: &Map) -> Result<Option<Umask>> {
        let Some(digits) = Option::<String>::from_value(low.get("umask").cloned().unwrap_or_default())? else {
            return Ok(None);
        };
        let mask = u32::from_str_radix(&digits, 8).ok().filter(|mask| *mask <= 0o777).ok_or_else(|| {
            error!("'{digits}' is not a umask")
                .with_hint("write three octal digits, such as '027'")
                .of_kind(ErrorKind::Usage)
        })?;
        Ok(Some(Umask(mask)))
    }

    fn during<T>(umask: Option<Umask>, work: impl FnOnce() -> T) -> T {
        struct Restore(u32);
        impl Drop for Restore {
            fn drop(&mut self) {
                process::set_umask(self.0);
            }
        }
        let _restore = umask.map(|Umask(mask)| Restore(process::set_umask(mask)));
        work()
    }
}
