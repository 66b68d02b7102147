//! The `cron` states.

use std::path::Path;

use brine_data::args::{NoEffect, ParamKind};
use brine_data::{FromValue, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::{Foreseen, accounts, process};

use super::schedule::Schedule;
use super::tab::{Edit, Tab};
use super::{Job, read, write};
use crate::families::file::{backup, diff};
use crate::families::user::Given;
use crate::sources::{self, Source, Verification};
use crate::{Plan, Reader, state};

enum Identifier {
    Command,
    Stated(Option<String>),
}

impl FromValue for Identifier {
    const PARAM_KIND: ParamKind = ParamKind::Optional("False");

    fn from_value(value: Value) -> Result<Identifier> {
        match value {
            Value::Bool(false) => Ok(Identifier::Command),
            other => Ok(Identifier::Stated(Given::from_value(other)?.0)),
        }
    }

    fn when_absent() -> Option<Identifier> {
        Some(Identifier::Command)
    }
}

impl Identifier {
    fn or(self, command: &str) -> Option<String> {
        if let Identifier::Stated(stated) = self { stated } else { Some(command.to_owned()) }
    }
}

/// Makes sure that a user's crontab has a job. A time may be `random`, or a range such as `'10:20'` to choose from once.
#[state]
fn present(
    job: &Reader,
    /// The command.
    name: String,
    #[arg(default = "root")] user: String,
    #[arg(default = "*")] minute: String,
    #[arg(default = "*")] hour: String,
    #[arg(default = "*")] daymonth: String,
    #[arg(default = "*")] month: String,
    #[arg(default = "*")] dayweek: String,
    comment: Option<String>,
    /// Writes the job disabled.
    #[arg(default)]
    commented: bool,
    /// What the job is known by, so that its command can change. By default it is the command.
    identifier: Identifier,
    /// A word such as `@reboot`, in place of the five times.
    special: Given<String>,
) -> Result<Plan> {
    let name = name.trim();
    let schedule = special.0.map_or(Schedule::Times([minute, hour, daymonth, month, dayweek]), Schedule::Special);
    let wanted = Job { cmd: name.to_owned(), commented, comment, identifier: Given(identifier.or(name)) };
    plan(job, user, "job", name, |tab| tab.set(wanted.at(schedule)))
}

/// Removes a job from the managed part of a user's crontab.
#[state(lenient)]
fn absent(
    job: &Reader,
    /// The command.
    name: String,
    #[arg(default = "root")] user: String,
    /// By default it is the command.
    identifier: Identifier,
    /// Needed for a job with a time such as `@reboot`.
    special: Given<String>,
    _minute: NoEffect,
    _hour: NoEffect,
    _daymonth: NoEffect,
    _month: NoEffect,
    _dayweek: NoEffect,
    _comment: NoEffect,
    _commented: NoEffect,
) -> Result<Plan> {
    let name = name.trim();
    let fits = |schedule: &Schedule| match &special.0 {
        Some(word) => *schedule == Schedule::Special(word.clone()),
        None => !schedule.is_special(),
    };
    plan_removal(job, user, "job", name, |tab| tab.remove(name, identifier.or(name).as_deref(), fits))
}

/// Sets a variable in a user's crontab.
#[state]
fn env_present(
    job: &Reader,
    name: String,
    value: Option<String>,
    #[arg(default = "root")] user: String,
) -> Result<Plan> {
    plan(job, user, "variable", &name, |tab| tab.set_variable(&name, value.as_deref()))
}

/// Removes a variable from the managed part of a user's crontab.
#[state]
fn env_absent(job: &Reader, name: String, #[arg(default = "root")] user: String) -> Result<Plan> {
    plan_removal(job, user, "variable", name.trim(), |tab| tab.remove_variable(name.trim()))
}

/// Makes a user's whole crontab that of a source, which is fetched and rendered as for `file.managed`.
#[state(lenient)]
fn file(
    job: &Reader,
    /// The source.
    name: String,
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    #[arg(default = "root")] user: String,
    template: Given<String>,
    context: Option<Map>,
    /// With `False`, a crontab that has anything in it is left alone.
    #[arg(default = true)]
    replace: bool,
    defaults: Option<Map>,
    /// `minion` keeps a copy of the old crontab, which `file.list_backups /var/spool/cron/USER` lists.
    backup: Given<String>,
    saltenv: Option<String>,
) -> Result<Plan> {
    let old = current(job, &user)?;
    if !replace && !old.trim().is_empty() {
        return Ok(Plan::unchanged(format!("{user} has a crontab already")));
    }
    let source = Source::parse(job, &name, saltenv)?;
    let verification = Verification { hash: source_hash, hash_name: source_hash_name, ..Verification::default() };
    let mut new = source.read(job, &verification.of(job, &source, Path::new(&user))?)?;
    if let Some(engine) = template.0 {
        new = source.render(job, new, &engine, &sources::variables(defaults, context))?;
    }
    // Cron refuses a last line without its end.
    if new.last().is_some_and(|last| *last != b'\n') {
        new.push(b'\n');
    }
    if new == old.as_bytes() {
        return Ok(Plan::unchanged(format!("The crontab of {user} is as wanted")));
    }
    let difference = diff::unified(old.as_bytes(), &new);
    Ok(Plan::change(format!("The crontab of {user} would be replaced:\n{difference}"), Map::new(), move |job| {
        if !old.is_empty() {
            let place = Path::new("/var/spool/cron").join(&user);
            backup::keep_contents(job, &place, old.as_bytes(), backup.0.as_deref())?;
        }
        write(job, &user, new)?;
        Ok(Outcome::changed(format!("The crontab of {user} was replaced"), map! { "diff" => difference }))
    }))
}

fn plan_removal(
    job: &Reader,
    user: String,
    kind: &str,
    name: &str,
    remove: impl FnOnce(&mut Tab) -> Edit,
) -> Result<Plan> {
    if accounts::user_named(job.host(), &user)?.is_none() {
        return Ok(Plan::unchanged(format!("There is no user {user}")));
    }
    plan(job, user, kind, name, |tab| Ok(remove(tab)))
}

fn plan(
    job: &Reader,
    user: String,
    kind: &str,
    name: &str,
    edit: impl FnOnce(&mut Tab) -> Result<Edit>,
) -> Result<Plan> {
    let mut tab = Tab::parse(&current(job, &user)?);
    let subject = format!("The cron {kind} {name} of {user}");
    let done = match edit(&mut tab)? {
        Edit::Present => return Ok(Plan::unchanged(format!("{subject} is as wanted"))),
        Edit::Absent => return Ok(Plan::unchanged(format!("{subject} is absent"))),
        Edit::New => "added",
        Edit::Updated => "updated",
        Edit::Removed => "removed",
    };
    let changes = map! { &user => name };
    Ok(Plan::change(format!("{subject} would be {done}"), Map::new(), move |job| {
        write(job, &user, tab.to_string())?;
        Ok(Outcome::changed(format!("{subject} was {done}"), changes))
    }))
}

/// Empty if the user, or cron itself, is yet to come from an earlier state of a dry run.
fn current(job: &Reader, user: &str) -> Result<String> {
    let host = job.host();
    match accounts::user_named(host, user)? {
        None if host.foresees(&Foreseen::User(user.to_owned())) => Ok(String::new()),
        None => bail!("the user '{user}' does not exist"),
        Some(_) if process::which("crontab").is_none() && host.foresees(&Foreseen::Anything) => Ok(String::new()),
        Some(_) => read(user),
    }
}
