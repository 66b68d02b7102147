//! Jobs and runners that a minion starts. Waiting for a job takes no thread, and runners take only a few.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Args, Map, Result, Value, bail, error, map, msgpack};
use brine_engine::fleet::peers::{Publication, Selection};
use brine_engine::{Call, Return};
use brine_wire::local::{FunctionCall, Job, Target};
use brine_wire::{Jid, MinionId, Outcome, body};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::access::PeerGate;
use crate::dispatch::{Follow, News};
use crate::targeting::Survey;
use crate::{Master, publish, runners};

const LONGEST_REQUEST: usize = 1 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);
/// Well below `MOST_OPEN_QUESTIONS`, so that the minion can still ask for files and pillar.
const MOST_OPEN_OF_ONE: usize = 16;
const MOST_RUNNERS_OF_ALL: usize = 16;
/// How many threads may be busy starting jobs and gathering their returns.
const MOST_AT_WORK: usize = 4;

pub struct Publisher {
    open: Arc<Mutex<HashMap<MinionId, usize>>>,
    at_work: Semaphore,
    runners: Arc<Semaphore>,
}

/// One of a minion's open publications.
struct Place {
    open: Arc<Mutex<HashMap<MinionId, usize>>>,
    minion: MinionId,
}

impl Default for Publisher {
    fn default() -> Publisher {
        let runners = Arc::new(Semaphore::new(MOST_RUNNERS_OF_ALL));
        Publisher { open: Arc::default(), at_work: Semaphore::new(MOST_AT_WORK), runners }
    }
}

impl Publisher {
    /// The answer is a value in MessagePack.
    pub async fn answer(&self, master: &Arc<Master>, minion: &MinionId, request: &[u8]) -> Result<Vec<u8>> {
        if request.len() > LONGEST_REQUEST {
            bail!("the master refuses a request of {} bytes: the limit is {LONGEST_REQUEST}", request.len());
        }
        let place = self.enter(minion)?;
        match body::decode(request)? {
            Publication::Job { timeout, .. } | Publication::Runner { timeout, .. } if timeout > LONGEST_WAIT => {
                bail!("the timeout may be at most {} seconds", LONGEST_WAIT.as_secs())
            }
            Publication::Job { minions, calls, timeout } => self.job(master, place, minions, calls, timeout).await,
            Publication::Runner { function, args, timeout: patience } => {
                let late = error!("the runner {function} gave no answer in time, and may still be running");
                timeout(patience, self.runner(master, place, Call { function, args })).await.unwrap_or(Err(late))
            }
        }
    }

    async fn job(
        &self,
        master: &Arc<Master>,
        place: Place,
        minions: Selection,
        calls: Vec<(String, Args)>,
        patience: Duration,
    ) -> Result<Vec<u8>> {
        let (turn, minion) = (self.at_work.acquire().await, place.minion.clone());
        let started = master.blocking(move |master| start(master, &minion, minions, calls, patience)).await?;
        drop(turn);
        let Some((jid, mut follow)) = started else { return msgpack::encode(&Map::new()) };
        // Returns wait in the store, not in memory, until the wait is over.
        let mut ended = Vec::new();
        let all_ended = async {
            while let Some(news) = follow.next().await {
                if let News::Ended { minion, .. } = news {
                    ended.push(minion);
                }
            }
        };
        let _ = timeout(patience, all_ended).await;
        drop(follow);
        let _turn = self.at_work.acquire().await;
        master.blocking(move |master| gather(master, jid, ended)).await
    }

    async fn runner(&self, master: &Arc<Master>, place: Place, call: Call) -> Result<Vec<u8>> {
        // A minion without the right must not take a turn from those that have it.
        let (turn, minion) = (self.at_work.acquire().await, place.minion.clone());
        let grant = master.blocking(move |master| PeerGate::new(&master.settings(), &minion).runner(call)).await?;
        drop(turn);
        let turn = self.runners.clone().acquire_owned().await;
        let work = move |master: &Master| {
            let _held_even_if_nobody_waits = (turn, place);
            let Return { mut value, success, .. } = runners::run(master, &grant);
            master.settings().trees.conceal(&mut value);
            if success { pack(master, &value) } else { Err(error!("{value}")) }
        };
        master.blocking(work).await
    }

    fn enter(&self, minion: &MinionId) -> Result<Place> {
        let mut open = self.open.lock();
        let own = open.entry(minion.clone()).or_default();
        if *own >= MOST_OPEN_OF_ONE {
            bail!("{minion} is waiting for {MOST_OPEN_OF_ONE} publications already");
        }
        *own += 1;
        Ok(Place { open: self.open.clone(), minion: minion.clone() })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut open = self.open.lock();
        match open.get_mut(&self.minion) {
            Some(own) if *own > 1 => *own -= 1,
            _ => drop(open.remove(&self.minion)),
        }
    }
}

/// `None` if nobody fits the target.
fn start(
    master: &Master,
    minion: &MinionId,
    minions: Selection,
    calls: Vec<(String, Args)>,
    patience: Duration,
) -> Result<Option<(Jid, Follow)>> {
    let settings = master.settings();
    let survey = Survey::new(master, &settings);
    let calls: Vec<Call> = calls.into_iter().map(|(function, args)| Call { function, args }).collect();
    let Some(grant) = PeerGate::new(&settings, minion).job(&survey, &minions, &calls)? else { return Ok(None) };
    let mut job = Job::new(Target::new(&minions.tgt_type, minions.tgt), "", Args::default());
    job.calls = calls.into_iter().map(|call| FunctionCall::new(&call.function, call.args)).collect();
    job.timeout = Some(patience.as_secs_f64());
    let (published, follow) = publish::publish(master, &survey, grant, job, true)?;
    Ok(follow.map(|follow| (published.jid, follow)))
}

fn gather(master: &Master, jid: Jid, mut ended: Vec<MinionId>) -> Result<Vec<u8>> {
    let (mut returns, mut size) = (Map::new(), 0);
    ended.sort();
    for minion in ended {
        let Some(packed) = master.store.packed_outcome(jid, &minion)? else { continue };
        size += packed.len();
        check_size(master, size)?;
        let Outcome::Returned(Return { mut value, outputter, .. }) = msgpack::decode(&packed)? else { continue };
        master.settings().trees.conceal(&mut value);
        let mut data = map! { "ret" => value };
        data.extend(outputter.map(|outputter| ("out", outputter)));
        returns.insert(&minion, data);
    }
    pack(master, &returns.into())
}

fn pack(master: &Master, answer: &Value) -> Result<Vec<u8>> {
    let packed = msgpack::encode(answer)?;
    check_size(master, packed.len()).map(|()| packed)
}

fn check_size(master: &Master, size: usize) -> Result<()> {
    let limit = master.settings().max_return_size;
    if size > limit {
        bail!("it ran, but the answer is over the master's max_return_size, which is {limit} bytes");
    }
    Ok(())
}
