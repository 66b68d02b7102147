//! Ending a program together with all that it started.

use std::collections::HashSet;

use nix::sys::signal::{Signal, kill as send, killpg};
use nix::unistd::Pid;

/// Kills `root`, which must not have been reaped yet, its process group and their descendants.
pub fn kill(root: u32) {
    let Ok(root) = i32::try_from(root) else { return };
    let signal = |pid: i32, signal| send(Pid::from_raw(pid), signal).ok();
    // Each is stopped first, so that none can fork, or lose its parent, while the rest are being found.
    let mut doomed = HashSet::from([root]);
    signal(root, Signal::SIGSTOP);
    loop {
        let related = |process: &Relations| process.group == root || doomed.contains(&process.parent);
        let found: Vec<i32> =
            processes().filter(related).map(|process| process.pid).filter(|pid| !doomed.contains(pid)).collect();
        let stopped = found.iter().filter_map(|pid| signal(*pid, Signal::SIGSTOP)).count();
        doomed.extend(found);
        if stopped == 0 {
            break;
        }
    }
    killpg(Pid::from_raw(root), Signal::SIGKILL).ok();
    for pid in doomed {
        signal(pid, Signal::SIGKILL);
    }
}

struct Relations {
    pid: i32,
    parent: i32,
    group: i32,
}

fn processes() -> impl Iterator<Item = Relations> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name comes first, in brackets, and may hold anything. Then the state.
        let mut fields = stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(|field| field.parse().ok());
        Some(Relations { pid, parent: fields.next()??, group: fields.next()?? })
    })
}
