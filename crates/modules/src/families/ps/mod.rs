//! `ps`: finding and signalling processes, and what they use.

mod listings;
mod resources;

use std::collections::HashMap;
use std::time::Duration;

use brine_data::regex::{self, Flags, Regex};
use brine_data::{Map, Result, Value, bail, error, map};
use brine_system::accounts;
use brine_system::facts::processes::{self, Process};
use brine_system::facts::usage;

use crate::{Module, Reader, Writer, function};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "ps", functions: &[GET_PID_LIST, PROC_INFO, STATUS, TOP, PGREP, PKILL, KILL_PID], states: &[] },
    listings::MODULE,
    resources::MODULE,
];

/// The ids of all processes.
#[function]
fn get_pid_list() -> Result<Value> {
    Ok(processes::list().iter().map(|process| process.pid).collect())
}

/// What is known of one process, or only the attributes that `attrs` lists.
#[function]
fn proc_info(job: &Reader, pid: u32, attrs: Option<Vec<String>>) -> Result<Map> {
    let process = processes::find(pid).ok_or_else(|| error!("there is no process {pid}"))?;
    let known = map! {
        "pid" => pid,
        "ppid" => process.parent,
        "name" => &process.name,
        "cmdline" => process.command.clone(),
        "exe" => process.executable(),
        "cwd" => process.folder(),
        "username" => owner(job, &process),
        "status" => process.status,
        "nice" => process.nice,
        "num_threads" => process.threads,
        "create_time" => usage::boot_time()? as f64 + process.started,
        "cpu_times" => Map::from_iter(process.cpu),
        "memory_info" => Map::from_iter(process.memory()),
    };
    let Some(attrs) = attrs else { return Ok(known) };
    let missing =
        |name: &str| error!("there is no attribute '{name}'").suggesting(name, known.keys().filter_map(Value::as_str));
    attrs.iter().map(|name| Ok((name, known.get(name).ok_or_else(|| missing(name))?))).collect()
}

/// The `pid` and `name` of the processes in a state such as `running` or `zombie`.
#[function]
fn status(status: String) -> Result<Value> {
    let matching = processes::list().into_iter().filter(|process| process.status == status);
    Ok(matching.map(|process| map! { "pid" => process.pid, "name" => process.name }).collect())
}

/// The processes that use the most processor time over `interval` seconds.
#[function]
fn top(
    job: &Reader,
    #[arg(default = 5)] num_processes: usize,
    /// By default 3.
    #[arg(default = Duration::from_secs(3))]
    interval: Duration,
) -> Result<Value> {
    let own_time = |process: &Process| process.cpu[0].1 + process.cpu[1].1;
    let before: HashMap<u32, f64> = processes::list().iter().map(|process| (process.pid, own_time(process))).collect();
    std::thread::sleep(interval);
    let spent = |process: &Process| own_time(process) - before.get(&process.pid).copied().unwrap_or_default();
    let mut busiest = processes::list();
    busiest.sort_by(|one, other| spent(other).total_cmp(&spent(one)));
    let booted = usage::boot_time()? as f64;
    let entry = |process: &Process| {
        map! {
            "cmd" => if process.command.is_empty() { Value::from(&process.name) } else { process.command.clone().into() },
            "user" => owner(job, process),
            "status" => process.status,
            "pid" => process.pid,
            "create_time" => booted + process.started,
            "cpu" => Map::from_iter(process.cpu),
            "mem" => Map::from_iter(process.memory()),
        }
    };
    Ok(busiest.iter().take(num_processes).map(entry).collect())
}

/// The ids of the processes whose name holds `pattern`, or `None`.
#[function]
fn pgrep(
    job: &Reader,
    pattern: String,
    user: Option<String>,
    /// Searches the whole command line.
    #[arg(default)]
    full: bool,
    #[arg(default)] pattern_is_regex: bool,
) -> Result<Option<Vec<u32>>> {
    let pattern = Regex::new(&if pattern_is_regex { pattern } else { regex::escape(&pattern) }, Flags::default())?;
    let mut found = Vec::new();
    for process in others(job).filter(|process| user.as_ref().is_none_or(|user| *user == owner(job, process))) {
        if pattern.is_found(&if full { process.command.join(" ") } else { process.name })? {
            found.push(process.pid);
        }
    }
    Ok(Some(found).filter(|found| !found.is_empty()))
}

/// Signals the processes whose name holds `pattern`, and lists them under `killed`.
#[function]
fn pkill(
    job: &Writer,
    pattern: String,
    user: Option<String>,
    #[arg(default = 15)] signal: i32,
    /// Searches the whole command line.
    #[arg(default)]
    full: bool,
) -> Result<Option<Map>> {
    if pattern.is_empty() && user.is_none() {
        bail!("an empty pattern would match every process");
    }
    let mut killed = Vec::new();
    for pid in pgrep(job, pattern, user, full, false)?.unwrap_or_default() {
        if processes::signal(job.permit(), pid, signal)? {
            killed.push(pid);
        }
    }
    Ok((!killed.is_empty()).then(|| map! { "killed" => killed }))
}

/// Signals one process, and says whether there was one.
#[function]
fn kill_pid(job: &Writer, pid: u32, #[arg(default = 15)] signal: i32) -> Result<bool> {
    processes::signal(job.permit(), pid, signal)
}

/// All but this process and the commands that asked for this function, whose own lines hold the pattern.
pub(super) fn others(job: &Reader) -> impl Iterator<Item = Process> {
    let function = &job.info().function;
    let is_search = ["ps.pgrep", "ps.pkill", "status.pid"].contains(&function.as_str());
    let is_asking = move |process: &Process| is_search && process.command.contains(function);
    processes::list().into_iter().filter(move |process| process.pid != std::process::id() && !is_asking(process))
}

pub(super) fn owner(job: &Reader, process: &Process) -> String {
    let user = accounts::user_with_id(job.host(), process.uid).ok().flatten();
    user.map_or_else(|| process.uid.to_string(), |user| user.name)
}

/// As `ps` shows it.
pub(super) fn command_line(process: &Process) -> String {
    if process.command.is_empty() { format!("[{}]", process.name) } else { process.command.join(" ") }
}
