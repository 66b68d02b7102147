//! Keeping the connection to a master up, and what is said over it.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::{Error, Result, bail};
use brine_wire::message::{self, MOST_OPEN_QUESTIONS, Question, ToMaster, ToMinion};
use brine_wire::time::Moment;
use brine_wire::{HEARTBEAT, Jid, Outbox};
use bytes::Bytes;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::{MissedTickBehavior, interval_at, sleep, timeout};

use super::Agent;
use crate::direct::ping;
use crate::line::{MOST_ATTEMPTS, Reply, keeps_breaking, perhaps_published};
use crate::masters::{Dialled, Masters, Rota};
use crate::route::{Route, Setback};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// The pause after a connection that did not last, as when two hosts share a key and displace each other.
const PAUSE_AFTER_BRIEF_CONTACT: Duration = Duration::from_secs(1);
/// As many as fit in the silence after which any connection is given up.
const MOST_MISSED_HEARTBEATS: u32 = 3;

pub enum Standing {
    Up(Rc<Link>),
    Down(Setback),
}

/// One connection.
pub struct Link {
    pub route: Route,
    pub outbox: Arc<Outbox>,
    pub longest_body: usize,
    /// The jobs that this master has acknowledged, and that another had sent.
    pub took_for_another: RefCell<HashSet<Jid>>,
    asked: Cell<u64>,
    places: Semaphore,
    waiting: RefCell<HashMap<u64, oneshot::Sender<Result<Bytes>>>>,
}

impl Link {
    pub fn send(&self, message: &ToMaster, body: Bytes) {
        self.outbox.push(message::pack(message, body));
    }

    pub fn has_open_questions(&self) -> bool {
        !self.waiting.borrow().is_empty()
    }

    /// `None` if the connection ends first.
    async fn ask(&self, question: Question, body: Bytes) -> Option<Result<Bytes>> {
        let _place = self.places.acquire().await;
        let (id, (sender, answer)) = (self.asked.replace(self.asked.get() + 1), oneshot::channel());
        self.waiting.borrow_mut().insert(id, sender);
        self.outbox.send(message::pack(&ToMaster::Ask { id, question }, body)).await;
        tokio::select! {
            biased;
            answer = answer => answer.ok(),
            () = self.outbox.until_closed() => None,
        }
    }
}

impl Agent {
    pub(super) fn link(&self) -> Option<Rc<Link>> {
        match &*self.standing.borrow() {
            Standing::Up(link) => Some(link.clone()),
            Standing::Down(_) => None,
        }
    }

    /// Waits for the master to be reached, unless a fresh attempt shows that it turns this minion away.
    pub(super) async fn connected(&self, patience: Duration) -> Result<Rc<Link>> {
        let mut standing = self.standing.subscribe();
        if self.link().is_none() {
            self.hurry.notify_one();
            let settled = async {
                let passing = |standing: &Standing| matches!(standing, Standing::Down(Setback::Unreachable(_)));
                while standing.changed().await.is_ok() && passing(&standing.borrow()) {}
            };
            let _ = timeout(patience, settled).await;
        }
        match &*self.standing.borrow() {
            Standing::Up(link) => Ok(link.clone()),
            Standing::Down(setback) => Err(setback.clone().into()),
        }
    }

    /// Asks again on a new connection if one is lost.
    pub(super) async fn ask(&self, mut question: Question, body: Bytes) -> Result<Reply> {
        for _ in 0..MOST_ATTEMPTS {
            let link = self.connected(self.config().get("request_channel_timeout")?).await?;
            if body.len() > link.longest_body {
                bail!("{} bytes are more than the master takes; see max_return_size there", body.len());
            }
            if let Question::Grains { starting } = &mut question {
                *starting = !self.announced.replace(true);
            }
            let asked = match self.config().get::<Vec<String>>("start_event_grains").unwrap_or_default() {
                grains if !grains.is_empty() && question == (Question::Grains { starting: true }) => {
                    Question::Start { grains }
                }
                _ => question.clone(),
            };
            match link.ask(asked, body.clone()).await {
                Some(answer) => return answer.map(|body| Reply { body, master: Some(link.route.to_string()) }),
                None if question == (Question::Grains { starting: true }) => self.announced.set(false),
                None if question == Question::Publish => return Err(perhaps_published()),
                None => {}
            }
            // Lets the task that holds the connection see its end.
            sleep(FIRST_PAUSE).await;
        }
        Err(keeps_breaking())
    }

    pub(super) async fn stay_connected(self: Rc<Self>) {
        let mut edits = self.masters.subscribe();
        let mut rota = edits.borrow_and_update().rota();
        let (mut pause, mut last_logged, mut ready) = (FIRST_PAUSE, String::new(), None);
        loop {
            let dialled = tokio::select! {
                biased;
                _ = edits.changed() => {
                    (rota, ready) = (edits.borrow().rota(), None);
                    continue;
                }
                dialled = async { match ready.take() { Some(dialled) => Ok(dialled), None => rota.dial().await } } => dialled,
            };
            let setback = match dialled {
                Ok(dialled) => {
                    let (route, since) = (dialled.route.clone(), Instant::now());
                    tracing::info!("connected to the master at {route}");
                    let cause = match self.converse(dialled, &rota, edits.clone()).await {
                        Ok(next) => {
                            ready = next;
                            continue;
                        }
                        Err(cause) => cause,
                    };
                    rota.demote(&route);
                    pause =
                        if since.elapsed() > HEARTBEAT { FIRST_PAUSE } else { pause.min(PAUSE_AFTER_BRIEF_CONTACT) };
                    last_logged.clear();
                    route.unreachable(cause)
                }
                Err(setback) => setback,
            };
            let sentence = Error::from(setback.clone()).to_string();
            if sentence != last_logged {
                tracing::warn!("{sentence}");
                last_logged = sentence;
            }
            let longest = match setback {
                Setback::Refused(_) => self.config().get("acceptance_wait_time").unwrap_or(LONGEST_PAUSE),
                Setback::Unreachable(_) => LONGEST_PAUSE,
            };
            self.standing.send_replace(Standing::Down(setback));
            pause = pause.min(longest).max(FIRST_PAUSE);
            let mut edited = edits.clone();
            pause = tokio::select! {
                () = sleep(jittered(pause)) => pause.saturating_mul(2),
                () = self.hurry.notified() => FIRST_PAUSE,
                _ = edited.changed() => FIRST_PAUSE,
            };
            self.reload();
        }
    }

    /// Ends well when the configuration leads elsewhere, or with a connection to a master that is to be preferred.
    async fn converse(
        self: &Rc<Self>,
        Dialled { route, mut channel, longest_body }: Dialled,
        rota: &Rota,
        mut edits: watch::Receiver<Masters>,
    ) -> Result<Option<Dialled>> {
        let link = Rc::new(Link {
            route,
            outbox: channel.outbox().clone(),
            longest_body,
            took_for_another: RefCell::default(),
            asked: Cell::new(0),
            places: Semaphore::new(MOST_OPEN_QUESTIONS),
            waiting: RefCell::default(),
        });
        let held = self.intake.borrow_mut().connected();
        link.outbox.push(ping());
        link.send(&ToMaster::Hello { held }, Bytes::new());
        let (period, mut missed) = (rota.heartbeat.unwrap_or(HEARTBEAT), 0);
        let mut heartbeat = interval_at(tokio::time::Instant::now() + period, period);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut better = pin!(self.better_master(&link, rota));
        let next = loop {
            tokio::select! {
                biased;
                _ = edits.changed() => break None,
                _ = heartbeat.tick() => {
                    if rota.heartbeat.is_some() && missed == MOST_MISSED_HEARTBEATS {
                        bail!("it has missed {MOST_MISSED_HEARTBEATS} heartbeats");
                    }
                    missed += 1;
                    link.outbox.push(ping());
                    self.check_grains_file();
                    brine_system::daemon::trim_heap();
                }
                received = channel.receive() => {
                    let (message, body) = received?;
                    missed = 0;
                    self.hear(&link, message, body);
                }
                dialled = &mut better => {
                    self.standing.send_replace(Standing::Down(dialled.route.unreachable("no answer")));
                    break Some(dialled);
                }
            }
        };
        let _ = timeout(PAUSE_AFTER_BRIEF_CONTACT, channel.flush()).await;
        Ok(next)
    }

    fn hear(self: &Rc<Self>, link: &Rc<Link>, message: ToMinion, body: Bytes) {
        match message {
            ToMinion::Pong { sent, now } => self.intake.borrow_mut().pong(sent, now, Moment::now()),
            ToMinion::Welcome => {
                self.standing.send_replace(Standing::Up(link.clone()));
                self.intake.borrow().unacknowledged().for_each(|jid| self.deliver(jid));
                self.report_grains();
            }
            ToMinion::Job { jid, deadline, progress } => self.offered(link, jid, deadline, progress, &body),
            ToMinion::GatherGrains => self.report_grains(),
            ToMinion::Stored { jid } => self.acknowledged(link, jid),
            ToMinion::Answer { id, error } => {
                if let Some(asker) = link.waiting.borrow_mut().remove(&id) {
                    let _ = asker.send(error.map_or(Ok(body), Err));
                }
            }
            ToMinion::PillarMark { mark } => self.pillar_marked(mark),
            ToMinion::Unknown => {}
        }
    }
}

/// So that a fleet does not act in step.
pub fn jittered(longest: Duration) -> Duration {
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}
