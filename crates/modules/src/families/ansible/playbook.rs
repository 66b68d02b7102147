//! Running a playbook.

use brine_data::args::OneOrMany;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, json, map};
use brine_system::process::{Command, Output, operand};

use super::tool::{Ran, Workspace, as_data, program};
use crate::families::cmd::report;
use crate::{Reader, Writer, function};

#[derive(Arguments, Clone)]
pub(super) struct Options {
    /// Ansible's check mode.
    #[arg(default)]
    pub check: bool,
    /// Has tasks report what differs.
    pub diff: Option<bool>,
    /// A mapping of variables, in which Ansible evaluates no template, or `@` and the path of a file of them.
    extra_vars: Option<Value>,
    #[arg(default)]
    flush_cache: bool,
    #[arg(default = 5)]
    forks: u32,
    /// A path or a list of paths. Without one, `localhost` is the minion.
    inventory: Option<Value>,
    limit: Option<Value>,
    #[arg(default)]
    list_hosts: bool,
    #[arg(default)]
    list_tags: bool,
    #[arg(default)]
    list_tasks: bool,
    module_path: Option<Value>,
    skip_tags: Option<Value>,
    start_at_task: Option<Value>,
    #[arg(default)]
    syntax_check: bool,
    tags: Option<Value>,
    /// Further options of `ansible-playbook`, such as `{become_user: www}`.
    playbook_kwargs: Option<Map>,
}

/// Runs an Ansible playbook that is on the minion. It returns `plays`, `stats` and `retcode`, or, if no play was
/// started, `stdout`, `stderr` and `retcode`.
#[function]
fn playbooks(
    job: &Writer,
    playbook: String,
    /// The folder to run in, where `ansible.cfg` and a relative `playbook` are looked for.
    rundir: Option<String>,
    #[arg(flatten)] mut options: Options,
    /// The same as `check`.
    #[arg(default)]
    test: bool,
) -> Result<Map> {
    options.check |= test;
    let ran = options.run(job, &playbook, rundir.as_deref(), |command| command.run(job.permit()))?;
    let mut printed = report(job, &ran.output);
    let Some(Value::Map(mut whole)) = ran.report else { return Ok(printed) };
    whole.insert("retcode", ran.output.code);
    whole.extend(printed.remove("stderr").filter(|_| !ran.output.succeeded()).map(|said| ("stderr", said)));
    Ok(whole)
}

impl Options {
    pub fn run(
        &self,
        job: &Reader,
        playbook: &str,
        rundir: Option<&str>,
        start: impl FnOnce(&Command) -> Result<Output>,
    ) -> Result<Ran> {
        let mut command = program(job, "ansible-playbook")?.arg(operand("playbook", playbook)?);
        command.cwd = rundir.map(Into::into);
        let (workspace, mut files) = (Workspace::new()?, 0);
        for (name, given) in self.all() {
            for value in OneOrMany::<Value>::from_value(given)?.0 {
                let text = match (name.as_str(), value) {
                    (_, Value::Null | Value::Bool(false)) => continue,
                    (_, Value::Str(text)) if text.is_empty() => continue,
                    (_, Value::Bool(true)) => String::new(),
                    ("extra-vars", Value::Map(variables)) => {
                        files += 1;
                        format!("=@{}", workspace.write(&format!("vars{files}.yml"), &as_data(&variables)?)?.display())
                    }
                    ("extra-vars", other) if !other.as_str().is_some_and(|text| text.starts_with('@')) => {
                        bail!("extra_vars must be a mapping, or '@' and the path of a file")
                    }
                    (_, mapping @ Value::Map(_)) => format!("={}", json::write(&mapping, json::Style::default())),
                    (_, other) => format!("={other}"),
                };
                command = command.arg(format!("--{name}{text}"));
            }
        }
        workspace.run(command, start)
    }

    /// By the names that `ansible-playbook` has for them. A list repeats its option.
    fn all(&self) -> Vec<(String, Value)> {
        let own = self.clone();
        let declared = map! {
            "check" => own.check,
            "diff" => own.diff,
            "extra_vars" => own.extra_vars,
            "flush_cache" => own.flush_cache,
            "forks" => own.forks,
            "inventory" => own.inventory,
            "limit" => own.limit.map(joined),
            "list_hosts" => own.list_hosts,
            "list_tags" => own.list_tags,
            "list_tasks" => own.list_tasks,
            "module_path" => own.module_path,
            "skip_tags" => own.skip_tags,
            "start_at_task" => own.start_at_task,
            "syntax_check" => own.syntax_check,
            "tags" => own.tags,
        };
        let all = declared.into_iter().chain(own.playbook_kwargs.unwrap_or_default());
        all.map(|(name, value)| (name.to_string().replace('_', "-"), value)).collect()
    }
}

/// Of several `--limit` options only the last would count.
fn joined(patterns: Value) -> Value {
    match patterns {
        Value::List(patterns) => patterns.iter().map(Value::to_string).collect::<Vec<_>>().join(",").into(),
        one => one,
    }
}
