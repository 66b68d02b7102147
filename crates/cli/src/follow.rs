//! Following a job on the master until each of its targets is accounted for.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use brine_client::{Client, Jid, Outcome, Return, Run, Update};
use brine_data::{Context, Error, Map, Result};
use brine_system::signals;

use crate::console;
use crate::exit::{Ending, Exit};

/// Scripts written for Salt look for these words.
const NO_RETURN: &str = "Minion did not return";
/// How long a master that went away mid-job is given to come back.
const RESTART_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// Runs a command's talk with the master. Signals have a thread of their own, since printing can block this one.
pub fn block_on(work: impl Future<Output = Ending>) -> Ending {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.context(|| "cannot start")?.block_on(work)
}

/// From now on Ctrl-C ends this process at once, saying how to pick up the job whose id is put in the cell.
pub fn detach_on_interrupt(run_command: String) -> Result<Arc<OnceLock<Jid>>> {
    let interrupt = signals::interrupt()?;
    let cell = Arc::new(OnceLock::new());
    let published = cell.clone();
    tokio::spawn(async move {
        interrupt.await;
        console::note(match published.get() {
            Some(jid) => {
                format!(
                    "\nDetached. Job {jid} carries on; to stop it:\n  {run_command} jobs.stop {jid} kill=True\n\
                     To follow it again:\n  {run_command} jobs.attach {jid}"
                )
            }
            None => {
                format!("\nInterrupted. The master may have taken the job; to see:\n  {run_command} jobs.list_jobs")
            }
        });
        Exit::INTERRUPTED.now();
    });
    Ok(cell)
}

pub enum News {
    State { minion: String, key: String, result: Map },
    Answer(Answer),
}

/// The last word on one target.
pub struct Answer {
    pub minion: String,
    /// For a target that gave none, a failed return that says why.
    pub returned: Return,
    pub silent: bool,
}

impl Answer {
    pub fn succeeded(&self) -> bool {
        self.returned.success && self.returned.retcode == 0
    }

    fn silence(minion: String, sentence: String) -> Answer {
        let returned =
            Return { value: sentence.into(), retcode: 1, success: false, outputter: None, warnings: Vec::new() };
        Answer { minion, returned, silent: true }
    }

    fn of(minion: String, outcome: Outcome) -> Answer {
        match outcome {
            Outcome::Expired { .. } => Answer::silence(minion, format!("{NO_RETURN}. {}", outcome.into_return().value)),
            other => Answer { minion, returned: other.into_return(), silent: false },
        }
    }
}

pub struct Follower<'a> {
    client: &'a Client,
    run: Run,
    timeout: Option<Duration>,
    awaited: BTreeSet<String>,
    /// Listed ids that have no key.
    unknown: Vec<String>,
}

impl<'a> Follower<'a> {
    pub fn new(client: &'a Client, run: Run, timeout: Option<Duration>) -> Follower<'a> {
        let awaited = run.published().minions.iter().map(ToString::to_string).collect();
        Follower { client, unknown: run.published().missing.clone(), run, timeout, awaited }
    }

    pub fn jid(&self) -> Jid {
        self.run.published().jid
    }

    /// How many answers are still to come.
    pub fn remaining(&self) -> usize {
        self.awaited.len() + self.unknown.len()
    }

    /// Gives exactly one answer for each target, even across a restart of the master.
    pub async fn next(&mut self) -> Result<Option<News>> {
        if let Some(id) = self.unknown.pop() {
            return Ok(Some(News::Answer(Answer::silence(
                id,
                format!("{NO_RETURN}: no key with this id is accepted"),
            ))));
        }
        while let Some(unheard) = self.awaited.first() {
            let answer = match self.run.next().await {
                Ok(Some(Update::Progress { minion, key, result })) => {
                    return Ok(Some(News::State { minion: minion.to_string(), key, result }));
                }
                Ok(Some(Update::Ended { minion, outcome })) => Answer::of(minion.to_string(), outcome),
                Ok(Some(Update::Silent { minion, reason })) => {
                    Answer::silence(minion.to_string(), format!("{NO_RETURN}: {reason}"))
                }
                Ok(Some(_)) => continue,
                Ok(None) => Answer::silence(unheard.clone(), format!("{NO_RETURN}: the master has no news of it")),
                Err(lost) => {
                    self.reattach(lost).await?;
                    continue;
                }
            };
            if self.awaited.remove(&answer.minion) {
                return Ok(Some(News::Answer(answer)));
            }
        }
        Ok(None)
    }

    async fn reattach(&mut self, lost: Error) -> Result<()> {
        let deadline = Instant::now() + RESTART_PATIENCE;
        while Instant::now() < deadline {
            tokio::time::sleep(RETRY_PAUSE).await;
            if let Ok(run) = self.client.attach(self.jid(), self.timeout).await {
                self.run = run;
                return Ok(());
            }
        }
        Err(lost.with_hint(format!("job {} may still be running; the runner jobs.attach follows it", self.jid())))
    }
}
