//! One state run at a time on a minion.
//!
//! The run holds an OS lock on one file, which the kernel releases however the process ends. A run that waits holds
//! a locked ticket of its own, so that runs take their turns in the order of their job ids.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use brine_data::{Context, Error, FromValue, Result, Value, error};
use brine_system::{lock, private};
use parking_lot::Mutex;

use super::pauses;
use super::session::Halt;
use crate::{Reader, function};

/// How many runs may be ahead of one that still waits.
#[derive(Clone, Copy)]
pub(super) struct Queue(usize);

impl FromValue for Queue {
    fn from_value(value: Value) -> Result<Queue> {
        match value {
            Value::Int(0) => Ok(Queue(usize::MAX)),
            Value::Int(_) => Ok(Queue(usize::from_value(value)? - 1)),
            other => Ok(Queue(if bool::from_value(other)? { usize::MAX } else { 0 })),
        }
    }
}

/// The right to run states. Runs that are nested in one job share it.
pub(super) struct Turn {
    _lock: Option<Arc<Held>>,
}

struct Held {
    /// `None` on a master, where any number of orchestrations run at once.
    file: Option<File>,
    pauses: PathBuf,
}

impl Drop for Held {
    fn drop(&mut self) {
        // Neither matters to a later run, which has another job id and writes its own description.
        let _ = std::fs::remove_file(&self.pauses);
        let _ = self.file.as_ref().map(|file| file.set_len(0));
    }
}

#[derive(Default)]
struct JobsLock(Mutex<Weak<Held>>);

pub(super) fn take(job: &Reader, queue: Option<Queue>, concurrent: bool) -> Result<Turn, Halt> {
    let shared = job.host().note::<JobsLock>();
    let mut own = shared.0.lock();
    if let Some(held) = own.upgrade() {
        return Ok(Turn { _lock: Some(held) });
    }
    let mut hold = |file| {
        let held = Arc::new(Held { file, pauses: pauses::path(job, &job.info().jid) });
        *own = Arc::downgrade(&held);
        Ok(Turn { _lock: Some(held) })
    };
    if job.is_on_master() {
        return hold(None);
    }
    let path = lock_path(job);
    let mut file = private::open(&path)?;
    let Queue(patience) = queue.map_or_else(|| job.option("state_queue"), Ok)?;
    if patience > 0 {
        wait(job, &file, patience)?;
    } else if !try_lock(&file).context(|| format!("cannot lock {}", path.display()))? {
        return if concurrent { Ok(Turn { _lock: None }) } else { Err(vec![busy(&path)].into()) };
    }
    let (info, started) = (job.info(), jiff::Timestamp::now());
    let description = format!(
        "{} has been running since {started:.0}, as process {} and job {}",
        info.function,
        std::process::id(),
        info.jid
    );
    // A full disk must not keep the states that would repair it from running.
    let _ = file.set_len(0).and_then(|()| file.write_all(description.as_bytes()));
    hold(Some(file))
}

/// Describes the state run that is at work on this minion, if another job has one.
#[function]
fn running(
    job: &Reader,
    /// Answers as if there were none.
    #[arg(default)]
    concurrent: bool,
) -> Result<Vec<String>> {
    let is_own = job.host().note::<JobsLock>().0.lock().strong_count() > 0;
    Ok(holder(job).filter(|_| !concurrent && !is_own).into_iter().collect())
}

pub(super) fn holder(job: &Reader) -> Option<String> {
    let path = lock_path(job);
    is_locked(&path).then(|| describe(&path))
}

fn lock_path(job: &Reader) -> PathBuf {
    job.config().state_dir().join("state.lock")
}

/// Someone who only looks holds a shared lock for a moment, which is no reason to refuse a run.
fn try_lock(file: &File) -> std::io::Result<bool> {
    loop {
        match lock::try_exclusive(file) {
            Ok(()) => return Ok(true),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if file.try_lock_shared().is_err() => return Ok(false),
            Err(TryLockError::WouldBlock) => file.unlock()?,
        }
        std::thread::yield_now();
    }
}

fn is_locked(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn describe(path: &Path) -> String {
    std::fs::read_to_string(path).ok().filter(|text| !text.is_empty()).unwrap_or_else(|| "it has just begun".to_owned())
}

fn busy(path: &Path) -> Error {
    error!("another state run is at work: {}", describe(path)).with_hint("add queue=True to wait for it")
}

fn wait(job: &Reader, file: &File, patience: usize) -> Result<(), Halt> {
    let folder = job.config().state_dir().join("state_queue");
    let own = folder.join(format!("{}-{}", pauses::file_name(&job.info().jid), std::process::id()));
    let ticket = private::open(&own)?;
    ticket.lock().context(|| format!("cannot lock {}", own.display()))?;

    let listed = std::fs::read_dir(&folder).context(|| format!("cannot read {}", folder.display()))?;
    let earlier: Vec<PathBuf> = listed.flatten().map(|entry| entry.path()).filter(|path| *path < own).collect();
    let ahead = earlier.iter().filter(|path| is_locked(path)).count() + usize::from(is_locked(&lock_path(job)));
    let waited = if ahead > patience {
        Err(vec![error!("the queue is full: {ahead} state runs are ahead of this one")].into())
    } else {
        for path in earlier {
            // A ticket is released when its run has the turn, or has died and left the file behind.
            let _ =
                File::open(&path).and_then(|ticket| ticket.lock_shared()).and_then(|()| std::fs::remove_file(&path));
        }
        lock::exclusive(file).context(|| "cannot wait for the state lock").map_err(Halt::from)
    };
    let _ = std::fs::remove_file(&own);
    waited
}
