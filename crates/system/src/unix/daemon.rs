//! What the two daemons and their workers need from Unix.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use brine_data::{Context, Result, bail, error};
use nix::errno::Errno;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, kill};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Pid, dup2_stdin, geteuid};

/// A clock that is never set, and that keeps counting while the host sleeps.
pub fn steady_time() -> Duration {
    clock_gettime(ClockId::CLOCK_BOOTTIME).map(Duration::from).unwrap_or_default()
}

/// Whether this user may command a daemon that runs as ours.
pub fn is_owner(uid: u32) -> bool {
    uid == 0 || uid == geteuid().as_raw()
}

/// A service manager starts a daemon like any other program here.
pub fn as_service(_name: &str, _work: impl FnOnce() -> Result<()>) -> Result<()> {
    bail!("--service is only for Windows")
}

/// A master holds a descriptor for each minion.
pub fn allow_many_files() {
    if let Ok((_, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, hard, hard);
    }
}

/// Has large blocks returned to the system as soon as they are freed. By default glibc keeps ever larger ones,
/// and one big return would swell a daemon for good.
#[allow(unsafe_code)]
pub fn keep_heap_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes two plain numbers and only tunes the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
}

/// Hands back to the system the small blocks that a burst of work has left free.
#[allow(unsafe_code)]
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `malloc_trim` takes a plain number, locks each arena itself, and touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// This very program, even if its file has since been replaced.
pub fn running_program() -> PathBuf {
    let running = Path::new("/proc/self/exe");
    if running.exists() { running.into() } else { std::env::current_exe().unwrap_or_default() }
}

/// A worker has a process group of its own, so that a signal for the daemon's group leaves jobs alone.
pub fn worker_command(subcommand: &str, stdin: File) -> Command {
    let mut command = Command::new(running_program());
    command.arg0("brine").arg(subcommand).stdin(stdin).stdout(Stdio::null()).process_group(0);
    command
}

/// Names this process as a worker, and takes its standard input away from the programs that it will start.
pub fn become_worker() -> Result<File> {
    let _ = nix::sys::prctl::set_name(c"brine-worker");
    let input = std::io::stdin().as_fd().try_clone_to_owned().context(|| "cannot take over standard input")?;
    let nothing = File::open("/dev/null").context(|| "cannot open /dev/null")?;
    dup2_stdin(nothing).context(|| "cannot close standard input")?;
    Ok(input.into())
}

/// Whether a signal is one with which people mean to end a process.
pub fn is_fatal_signal(number: i32) -> bool {
    use Signal::{SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
    matches!(Signal::try_from(number), Ok(SIGHUP | SIGINT | SIGKILL | SIGQUIT | SIGTERM))
}

pub const KILL: i32 = Signal::SIGKILL as i32;
pub const TERMINATE: i32 = Signal::SIGTERM as i32;

/// Signals a process, its descendants and the other members of process groups that they lead. False if the
/// process is gone.
pub fn signal_tree(root: u32, number: i32) -> Result<bool> {
    const ROUNDS: usize = 20;
    let signal = Signal::try_from(number).map_err(|_| error!("there is no signal {number}"))?;
    let Some(root) = i32::try_from(root).ok().filter(|root| *root > 1) else { return Ok(false) };
    match kill(Pid::from_raw(root), None) {
        Err(Errno::ESRCH) => return Ok(false),
        allowed => allowed.context(|| format!("cannot signal process {root}"))?,
    }
    let own = std::process::id() as i32;
    let send = |pids: &BTreeSet<i32>, signal: Signal| {
        for pid in pids.iter().filter(|pid| **pid != own) {
            let _ = kill(Pid::from_raw(*pid), signal);
        }
    };
    // They are held still while they are counted, so that none can slip a new child past.
    let mut tree = BTreeSet::from([root]);
    for _ in 0..ROUNDS {
        send(&tree, Signal::SIGSTOP);
        if !grow(&mut tree) {
            break;
        }
    }
    send(&tree, signal);
    if !matches!(signal, Signal::SIGSTOP | Signal::SIGTSTP) {
        send(&tree, Signal::SIGCONT);
    }
    Ok(true)
}

/// True if any process was added.
fn grow(tree: &mut BTreeSet<i32>) -> bool {
    let kinship = |entry: fs::DirEntry| -> Option<[i32; 3]> {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(str::parse);
        Some([pid, fields.next()?.ok()?, fields.next()?.ok()?])
    };
    let all: Vec<[i32; 3]> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(kinship).collect();
    let before = tree.len();
    loop {
        let size = tree.len();
        for [pid, parent, group] in &all {
            if tree.contains(parent) || tree.contains(group) {
                tree.insert(*pid);
            }
        }
        if tree.len() == size {
            return size > before;
        }
    }
}
