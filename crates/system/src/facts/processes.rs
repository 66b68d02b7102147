//! The processes that are running.

use std::path::PathBuf;

use brine_data::Result;

use super::{names_in, pairs, read, usage};
use crate::Permit;

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    /// Empty for the kernel's threads.
    pub command: Vec<String>,
    pub uid: u32,
    pub status: &'static str,
    pub nice: i64,
    pub threads: i64,
    /// In seconds since the host started.
    pub started: f64,
    /// Seconds spent, by what on.
    pub cpu: [(&'static str, f64); 5],
}

/// In order of id.
pub fn list() -> Vec<Process> {
    let mut processes: Vec<Process> = names_in("/proc").iter().filter_map(|name| find(name.parse().ok()?)).collect();
    processes.sort_by_key(|process| process.pid);
    processes
}

pub fn find(pid: u32) -> Option<Process> {
    let stat = read(format!("/proc/{pid}/stat"))?;
    // The program's name is in brackets, and may hold anything.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = rest.split_whitespace().collect();
    // By the numbers that proc(5) gives them.
    let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
    let seconds = |number: usize| field(number).unwrap_or_default() as f64 / usage::TICKS_PER_SECOND;
    let command: Vec<String> = read(format!("/proc/{pid}/cmdline"))?.split_terminator('\0').map(String::from).collect();
    let status = read(format!("/proc/{pid}/status"))?;
    let (_, uids) = pairs(&status, ':').find(|(key, _)| *key == "Uid")?;
    Some(Process {
        pid,
        parent: field(4)?.try_into().ok()?,
        name: full_name(name, &command),
        command,
        uid: uids.split_whitespace().next()?.parse().ok()?,
        status: status_name(fields.first()?),
        nice: field(19)?,
        threads: field(20)?,
        started: seconds(22),
        cpu: [("user", 14), ("system", 15), ("children_user", 16), ("children_system", 17), ("iowait", 42)]
            .map(|(name, number)| (name, seconds(number))),
    })
}

#[cfg(windows)]
pub fn signal(_permit: &Permit, _pid: u32, number: i32) -> Result<bool> {
    Err(crate::not_on_windows(format_args!("signal {number}")))
}

/// Gives false if there is no such process. The signal 0 only tests for that.
#[cfg(unix)]
pub fn signal(permit: &Permit, pid: u32, number: i32) -> Result<bool> {
    use brine_data::{Context, bail};
    use nix::errno::Errno;
    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    // To the kernel, 0 and negative ids mean whole groups of processes.
    let Ok(target @ 1..) = i32::try_from(pid) else { bail!("{pid} is not a process id") };
    let signal = (number != 0).then(|| Signal::try_from(number)).transpose();
    let signal = signal.context(|| format!("{number} is not a signal"))?;
    permit.host().forget_observations();
    match kill(Pid::from_raw(target), signal) {
        Err(Errno::ESRCH) => Ok(false),
        sent => sent.map(|()| true).context(|| format!("cannot signal process {pid}")),
    }
}

impl Process {
    /// Bytes in use, by kind.
    pub fn memory(&self) -> Vec<(&'static str, u64)> {
        let pages = read(format!("/proc/{}/statm", self.pid)).unwrap_or_default();
        let bytes = pages.split_whitespace().map(|count| count.parse::<u64>().unwrap_or_default() * usage::page_size());
        ["vms", "rss", "shared", "text", "lib", "data", "dirty"].into_iter().zip(bytes).collect()
    }

    pub fn executable(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/exe", self.pid)).ok()
    }

    pub fn folder(&self) -> Option<PathBuf> {
        std::fs::read_link(format!("/proc/{}/cwd", self.pid)).ok()
    }

    /// The inodes of the sockets that it has open.
    pub fn sockets(&self) -> Vec<u64> {
        let inode = |descriptor: &String| {
            let target = std::fs::read_link(format!("/proc/{}/fd/{descriptor}", self.pid)).ok()?;
            target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.parse().ok()
        };
        names_in(format!("/proc/{}/fd", self.pid)).iter().filter_map(inode).collect()
    }
}

/// The kernel keeps 15 bytes of a name. The command line may have the rest.
fn full_name(short: &str, command: &[String]) -> String {
    let program = command.first().and_then(|path| path.rsplit('/').next());
    program.filter(|program| short.len() == 15 && program.starts_with(short)).unwrap_or(short).to_owned()
}

fn status_name(letter: &str) -> &'static str {
    match letter {
        "R" => "running",
        "S" => "sleeping",
        "D" => "disk-sleep",
        "T" => "stopped",
        "t" => "tracing-stop",
        "Z" => "zombie",
        "I" => "idle",
        "P" => "parked",
        _ => "dead",
    }
}
