//! `cron`: users' crontabs.

mod schedule;
mod states;
mod tab;

use std::path::PathBuf;

use brine_data::{Arguments, Map, Result, Value, error};
use brine_system::process::{Command, operand};
use brine_system::{accounts, fs};

use super::user::{Given, succeeded};
use crate::{Module, Writer, function};
use schedule::Schedule;
use tab::{Edit, Entry, Tab};

pub(crate) const MODULES: &[Module] = &[Module {
    name: "cron",
    functions: &[
        RAW_CRON,
        LIST_TAB,
        GET_ENTRY,
        SET_JOB,
        SET_SPECIAL,
        RM_JOB,
        RM_SPECIAL,
        SET_ENV,
        RM_ENV,
        WRITE_CRON_FILE,
    ],
    states: &[states::PRESENT, states::ABSENT, states::ENV_PRESENT, states::ENV_ABSENT, states::FILE],
}];

#[derive(Arguments)]
struct Job {
    cmd: String,
    /// Writes the job disabled.
    #[arg(default)]
    commented: bool,
    comment: Option<String>,
    /// What the job is known by, so that its command can change.
    identifier: Given<String>,
}

/// A user's crontab as text.
#[function]
fn raw_cron(user: String) -> Result<String> {
    read(&user)
}

/// A user's crontab: the lines above the managed part, and that part's jobs and variables.
#[function(alias = "ls")]
fn list_tab(user: String) -> Result<Map> {
    Ok(Tab::parse(&read(&user)?).describe())
}

/// The job with an identifier or else with a command, or `False`.
#[function]
fn get_entry(user: String, identifier: Given<String>, cmd: Option<String>) -> Result<Value> {
    let found = Tab::parse(&read(&user)?).entries.into_iter().find(|entry| match identifier.0 {
        Some(_) => entry.identifier == identifier.0,
        None => Some(&entry.command) == cmd.as_ref(),
    });
    Ok(found.map_or(Value::Bool(false), |entry| entry.describe().into()))
}

/// Adds or updates a job, and returns `new`, `updated` or `present`.
#[function]
fn set_job(
    job: &Writer,
    user: String,
    minute: String,
    hour: String,
    daymonth: String,
    month: String,
    dayweek: String,
    #[arg(flatten)] wanted: Job,
) -> Result<&'static str> {
    edit(job, &user, |tab| tab.set(wanted.at(Schedule::Times([minute, hour, daymonth, month, dayweek]))))
}

/// Like `cron.set_job`, for a time such as `@reboot`.
#[function]
fn set_special(job: &Writer, user: String, special: String, #[arg(flatten)] wanted: Job) -> Result<&'static str> {
    edit(job, &user, |tab| tab.set(wanted.at(Schedule::Special(special))))
}

/// Removes a job, if it has the times that are given, and returns `removed` or `absent`.
#[function(alias = "rm")]
fn rm_job(
    job: &Writer,
    user: String,
    cmd: String,
    minute: Option<String>,
    hour: Option<String>,
    daymonth: Option<String>,
    month: Option<String>,
    dayweek: Option<String>,
    identifier: Given<String>,
) -> Result<&'static str> {
    let wanted = [minute, hour, daymonth, month, dayweek];
    let fits = |schedule: &Schedule| match schedule {
        Schedule::Times(times) => {
            wanted.iter().zip(times).all(|(wanted, time)| wanted.iter().all(|wanted| schedule::fits(wanted, time)))
        }
        Schedule::Special(_) => false,
    };
    edit(job, &user, |tab| Ok(tab.remove(&cmd, identifier.0.as_deref(), fits)))
}

/// Like `cron.rm_job`, for a job with a time such as `@reboot`.
#[function]
fn rm_special(
    job: &Writer,
    user: String,
    cmd: String,
    special: Option<String>,
    identifier: Given<String>,
) -> Result<&'static str> {
    let fits = |schedule: &Schedule| match &special {
        Some(word) => *schedule == Schedule::Special(word.clone()),
        None => schedule.is_special(),
    };
    edit(job, &user, |tab| Ok(tab.remove(&cmd, identifier.0.as_deref(), fits)))
}

/// Sets a variable, and returns `new`, `updated` or `present`.
#[function]
fn set_env(job: &Writer, user: String, name: String, value: Option<String>) -> Result<&'static str> {
    edit(job, &user, |tab| tab.set_variable(&name, value.as_deref()))
}

/// Removes a variable, and returns `removed` or `absent`.
#[function]
fn rm_env(job: &Writer, user: String, name: String) -> Result<&'static str> {
    edit(job, &user, |tab| Ok(tab.remove_variable(&name)))
}

/// Replaces a user's crontab with a local file.
#[function]
fn write_cron_file(job: &Writer, user: String, path: PathBuf) -> Result<bool> {
    let contents = fs::read_if_exists(&path)?.ok_or_else(|| error!("{} does not exist", path.display()))?;
    Ok(succeeded(job, write(job, &user, contents)))
}

impl Job {
    fn at(self, schedule: Schedule) -> Entry {
        Entry {
            schedule,
            command: self.cmd.trim().to_owned(),
            identifier: self.identifier.0.map(|name| name.trim().to_owned()),
            comment: self.comment,
            disabled: self.commented,
        }
    }
}

fn edit(job: &Writer, user: &str, change: impl FnOnce(&mut Tab) -> Result<Edit>) -> Result<&'static str> {
    let mut tab = Tab::parse(&read(user)?);
    let edit = change(&mut tab)?;
    if edit.is_change() {
        write(job, user, tab.to_string())?;
    }
    Ok(edit.word())
}

/// A crontab that cannot be read is an error: taken for empty, it would be overwritten.
fn read(user: &str) -> Result<String> {
    let output = crontab(user)?.arg("-l").query()?;
    let complaint = output.complaint();
    if !output.succeeded() {
        let has_none =
            complaint.contains("no crontab for") || complaint.contains(&format!("can't open '{user}': No such"));
        return if has_none { Ok(String::new()) } else { output.success() };
    }
    let text = String::from_utf8(output.stdout).map_err(|_| error!("the crontab of {user} is not UTF-8 text"))?;
    // Some systems show the three lines that they put at the top of every crontab they install.
    let header = if text.starts_with("# DO NOT EDIT THIS FILE - edit the master") { 3 } else { 0 };
    Ok(text.split_inclusive('\n').skip(header).collect())
}

fn write(job: &Writer, user: &str, contents: impl Into<Vec<u8>>) -> Result<()> {
    crontab(user)?.arg("-").stdin(contents).run(job.permit())?.success().map(drop)
}

/// Only root may name a user, even oneself.
fn crontab(user: &str) -> Result<Command> {
    let other = Some(operand("user name", user)?).filter(|user| *user != accounts::current_user_name());
    Ok(Command::new("crontab").option("-u", other))
}
