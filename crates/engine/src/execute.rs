//! Running a job.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Context as _, ErrorKind, Map, Result, Value, error};
use brine_modules::fleet::conductor::Secrecy;
use brine_modules::{Job, JobInfo, Writer, registry};

use crate::context::{Context, Resources};
use crate::reactor::worker;
use crate::{Call, JobSpec, Return, Setting};

/// How often a function is started before a tree that keeps changing under it makes it fail.
const ATTEMPTS: usize = 3;

/// Runs a job to its end on this thread. It never panics: a fault becomes a failed return.
pub fn execute(job: &JobSpec, setting: &Setting) -> Return {
    match job.calls.as_slice() {
        [call] if worker::is_question(job, call) => {
            guarded(|| worker::answer(call, setting)).map_or_else(Return::from, Return::from)
        }
        [call] => execute_call(job, call, setting),
        calls => combine(calls.iter().map(|call| (call.function.as_str(), execute_call(job, call, setting)))),
    }
}

/// Gives this process the umask, working folder and locale that every job runs under. Call it once, before any
/// other thread is at work.
pub fn prepare_process(config: &Config) -> Result<()> {
    brine_system::process::set_umask(config.umask());
    brine_system::locale::adopt(&config.get::<String>("job_locale")?);
    let folder: PathBuf = config.get("job_cwd")?;
    std::env::set_current_dir(&folder).context(|| format!("cannot enter job_cwd {}", folder.display()))
}

fn execute_call(job: &JobSpec, call: &Call, setting: &Setting) -> Return {
    let (mut revision, mut attempts_left) = (job.revision, ATTEMPTS);
    loop {
        let info = JobInfo { jid: job.jid.clone(), function: call.function.clone(), target: job.target.clone() };
        let context = match Resources::on_minion(info, setting, revision) {
            Ok(resources) => Context::new(resources),
            Err(error) => return error.into(),
        };
        let result = guarded(|| writer(&context, &job.secrecy).dispatch(&call.function, call.args.clone()));
        attempts_left -= 1;
        // A state run gives this error only while compiling. Later it fails the one state, so nothing is done twice.
        if attempts_left > 0 && result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Superseded) {
            revision = None;
        } else {
            return conclude(&context, call, result, &job.secrecy);
        }
    }
}

/// The handle for a job's own function.
pub(crate) fn writer(context: &Context, secrecy: &Secrecy) -> Writer {
    secrecy.texts.iter().for_each(|text| context.conceal(&text.into()));
    if !secrecy.result {
        return Writer::grant(context.reader());
    }
    let mut scope = context.scope().clone();
    scope.options.insert(Secrecy::OPTION, true);
    Writer::grant(context.with_scope(scope))
}

pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        Err(error!("brine has a bug: {}", said.unwrap_or("a panic")))
    })
}

pub(crate) fn conclude(context: &Context, call: &Call, result: Result<Value>, secrecy: &Secrecy) -> Return {
    let job = context.reader();
    let mut returned = match result {
        Ok(value) => Return {
            retcode: context.retcode().unwrap_or_else(|| i32::from(reports_failure(&value))),
            outputter: registry::function(&call.function).and_then(|function| function.outputter).map(String::from),
            value,
            success: true,
            warnings: Vec::new(),
        },
        Err(error) => error.into(),
    };
    // What a user asks for by name, as with `pillar.get`, is left as it is.
    let is_run = call.function.starts_with("state.");
    if returned.success && is_run && secrecy.result {
        // The master hides this return whole, and its step may hand on what was made of an earlier secret.
        context.gathered.secrets.without(&secrecy.texts).redact(&mut returned.value);
    } else if !returned.success || is_run {
        job.redact(&mut returned.value);
    }
    for warning in job.take_warnings() {
        let mut text = Value::from(warning.to_string());
        job.redact(&mut text);
        returned.warnings.push(text.to_string());
    }
    returned.warnings.extend(context.resources.trees.notices());
    context.finish();
    returned
}

/// Salt's convention for functions that set no exit status.
fn reports_failure(value: &Value) -> bool {
    ["result", "success"].into_iter().any(|key| value.get(key) == Some(&Value::Bool(false)))
}

fn combine<'a>(returns: impl Iterator<Item = (&'a str, Return)>) -> Return {
    let mut values = Map::new();
    let mut whole = Return { value: Value::Null, retcode: 0, success: true, outputter: None, warnings: Vec::new() };
    for (function, returned) in returns {
        // A function that is named twice would otherwise hide its first return.
        let numbered = (2..).map(|number| format!("{function}#{number}"));
        let key = std::iter::once(function.to_owned()).chain(numbered).find(|key| !values.contains_key(key));
        values.insert(key, returned.value);
        whole.retcode = if whole.retcode == 0 { returned.retcode } else { whole.retcode };
        whole.success &= returned.success;
        whole.warnings.extend(returned.warnings);
    }
    Return { value: values.into(), ..whole }
}
