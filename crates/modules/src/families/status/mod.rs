//! `status`: load, memory, disks and processes, as the kernel counts them.

use std::path::Path;

use brine_data::regex::{Flags, Regex};
use brine_data::{Context, Map, Result, Value, glob, map};
use brine_system::facts::{processes, usage};
use brine_system::process::{self, Command};
use jiff::{Timestamp, ZonedDateTime};

use super::disk::Capacity;
use super::ps;
use super::system::strftime;
use crate::{Module, Reader, function};

#[rustfmt::skip]
pub(crate) const MODULES: &[Module] = &[Module {
    name: "status",
    functions: &[
        UPTIME, LOADAVG, CPUSTATS, CPUINFO, NPROC, MEMINFO, VMSTATS, DISKSTATS, DISKUSAGE, NETSTATS, NETDEV, W,
        ALL_STATUS, PROCS, PID, VERSION, TIME,
    ],
    states: &[],
}];

/// How long the host has been up, since when, and how many users are logged in.
#[function]
fn uptime() -> Result<Map> {
    let seconds = usage::uptime()? as i64;
    let since = Timestamp::now().as_second() - seconds;
    let since_iso = Timestamp::from_second(since).context(|| "the uptime")?.strftime("%Y-%m-%dT%H:%M:%S").to_string();
    let mut uptime = map! {
        "seconds" => seconds,
        "since_iso" => since_iso,
        "since_t" => since,
        "days" => seconds / 86400,
        "time" => format!("{}:{}", seconds % 86400 / 3600, seconds % 3600 / 60),
    };
    if process::which("who").is_some() {
        uptime.insert("users", Command::new("who").query()?.text().lines().count());
    }
    Ok(uptime)
}

/// The load averages over 1, 5 and 15 minutes.
#[function]
fn loadavg() -> Result<Map> {
    usage::load_averages()
}

/// Processor time, interrupts and context switches since the host started.
#[function]
fn cpustats() -> Result<Map> {
    usage::cpu_counters()
}

/// What the kernel says of the processor.
#[function]
fn cpuinfo() -> Result<Map> {
    usage::cpu_description()
}

/// The number of processors that this job may use.
#[function]
fn nproc() -> Result<usize> {
    Ok(std::thread::available_parallelism().context(|| "cannot count the processors")?.get())
}

/// Each figure of memory use, with its `value` and `unit`.
#[function]
fn meminfo() -> Result<Map> {
    let figure = |(name, amount, unit): (String, u64, Option<String>)| {
        let mut figure = map! { "value" => amount.to_string() };
        figure.extend(unit.map(|unit| ("unit", unit)));
        (name, figure)
    };
    Ok(usage::memory()?.into_iter().map(figure).collect())
}

/// The counters of virtual memory.
#[function]
fn vmstats() -> Result<Map> {
    usage::paging()
}

/// Reads and writes of each block device.
#[function]
fn diskstats() -> Result<Map> {
    usage::disks()
}

/// The `total` and `available` bytes of file systems.
#[function]
fn diskusage(
    /// Paths, or globs of file system types such as `ext?`. By default, all that are mounted.
    #[arg(rest)]
    args: Vec<String>,
) -> Result<Map> {
    let everything = args.is_empty();
    let (mut paths, kinds): (Vec<String>, Vec<String>) = args.into_iter().partition(|arg| arg.starts_with('/'));
    let wanted = |mounted: &usage::Mounted| everything || kinds.iter().any(|kind| glob::matches(kind, &mounted.kind));
    paths.extend(usage::mounted()?.into_iter().filter(wanted).map(|mounted| mounted.path));
    let sizes = |path: &String| {
        let capacity = Capacity::of(Path::new(path)).ok();
        map! { "available" => capacity.map(|found| found.available), "total" => capacity.map(|found| found.total) }
    };
    Ok(paths.iter().filter(|path| Path::new(path).exists()).map(|path| (path, sizes(path))).collect())
}

/// The counters of the network protocols.
#[function]
fn netstats() -> Result<Map> {
    usage::protocols()
}

/// The traffic and errors of each network interface.
#[function]
fn netdev() -> Result<Map> {
    usage::interfaces()
}

/// Who is logged in, and what they are running.
#[function]
fn w() -> Result<Vec<Map>> {
    // Whether `w` shows where a user came from differs between systems, so its heading has to tell.
    let table = Command::new("w").query()?.success()?;
    let mut lines = table.lines().skip(1);
    let heading = lines.next().unwrap_or_default().to_lowercase().replace('@', "");
    let columns: Vec<&str> = heading.split_whitespace().filter(|column| *column != "what").collect();
    let session = |line: &str| {
        let mut words = line.split_whitespace();
        let mut session: Map = columns.iter().copied().zip(words.by_ref()).collect();
        session.insert("what", words.collect::<Vec<_>>().join(" "));
        session
    };
    Ok(lines.map(session).collect())
}

/// The returns of most other functions of this module together.
#[function]
fn all_status() -> Result<Map> {
    let sessions = if process::which("w").is_some() { w()? } else { Vec::new() };
    Ok(map! {
        "cpuinfo" => cpuinfo()?,
        "cpustats" => cpustats()?,
        "diskstats" => diskstats()?,
        "diskusage" => diskusage(Vec::new())?,
        "loadavg" => loadavg()?,
        "meminfo" => meminfo()?,
        "netdev" => netdev()?,
        "netstats" => netstats()?,
        "uptime" => uptime()?,
        "vmstats" => vmstats()?,
        "w" => sessions,
    })
}

/// The `user` and `cmd` of each process, by its id.
#[function]
fn procs(job: &Reader) -> Result<Map> {
    let entry =
        |process: &processes::Process| map! { "user" => ps::owner(job, process), "cmd" => ps::command_line(process) };
    Ok(processes::list().iter().map(|process| (process.pid.to_string(), entry(process))).collect())
}

/// The ids of the processes whose command line matches a regular expression, one to a line.
#[function]
fn pid(job: &Reader, sig: String) -> Result<Value> {
    let pattern = Regex::new(&sig, Flags::default())?;
    let mut pids = Vec::new();
    for process in ps::others(job) {
        if pattern.is_found(&ps::command_line(&process))? {
            pids.push(process.pid.to_string());
        }
    }
    Ok(pids.join("\n").into())
}

/// The kernel's version and build.
#[function]
fn version() -> Result<String> {
    usage::kernel_version()
}

/// The local time, in a `strftime` format.
#[function]
fn time(#[arg(default = "%A, %d. %B %Y %I:%M%p")] format: String) -> Result<String> {
    strftime(&ZonedDateTime::now(), &format)
}
