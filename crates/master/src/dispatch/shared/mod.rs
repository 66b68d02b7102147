//! The desk of a master that shares its store.
//!
//! Every master keeps the whole ledger, and none leads. To change it, a master takes a turn: it enters what the
//! others have decided (`hearing`), decides (`deciding`), and commits. Only then does it send anything, and only to
//! the minions that are connected to itself. A job therefore belongs to no master, and outlives any.
//!
//! A turn that fails leaves the ledger ahead of the tables. The master then refuses work until it can start again
//! from them (`outage`), and has its minions say `Hello` anew, as after a restart.

mod deciding;
mod hearing;
mod outage;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use brine_data::Result;
use brine_store::postgres::{Link, Wake};
use brine_wire::delivery::Ledger;
use brine_wire::message::{self, ToMinion};
use brine_wire::time::Moment;
use brine_wire::{Jid, MinionId, Outbox, Packet};

use self::deciding::Draft;
use self::outage::Outage;
use super::open::{self, Open, acknowledgement};
use super::{Letter, Order};
use crate::Master;
use crate::bus::Bus;
use crate::cluster::Cluster;
use crate::surroundings::OnMaster;

const TICK: Duration = Duration::from_millis(100);
/// How often a master shows the database that it is alive, and looks whether the others are.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// The orders that go in one turn.
const ROUND: usize = 2048;

pub struct SharedDesk {
    ledger: Ledger,
    open: HashMap<Jid, Open>,
    /// Of the minions whose newest connection is to this master.
    outboxes: HashMap<MinionId, Arc<Outbox>>,
    /// The last message of a job, which is the same for all whose turn has come together.
    last_sent: Option<(ToMinion, Packet)>,
    /// It is dealt with in the first turn after joining.
    unfinished: Unfinished,
    next_heartbeat: Moment,
    next_tick: Moment,
    is_woken: Arc<AtomicBool>,
    own: mpsc::Sender<Letter>,
    cluster: Arc<Cluster>,
    bus: Arc<Bus>,
    surroundings: Arc<OnMaster>,
    max_event_size: usize,
}

#[derive(Default)]
struct Unfinished {
    /// This master's earlier sessions, which the database may not have ended yet.
    runs: Vec<i32>,
    /// Jobs whose secret arguments are gone.
    without_secrets: Vec<Jid>,
    dismissed: Vec<MinionId>,
}

impl SharedDesk {
    pub fn new(
        cluster: Arc<Cluster>,
        bus: Arc<Bus>,
        surroundings: Arc<OnMaster>,
        own: mpsc::Sender<Letter>,
        max_event_size: usize,
    ) -> SharedDesk {
        let (open, outboxes, last_sent, unfinished, next_heartbeat, next_tick, is_woken) = Default::default();
        if let Some(outgoing) = &bus.outgoing {
            let own = own.clone();
            outgoing.on_arrival(move || drop(own.send((Order::Wake, None))));
        }
        SharedDesk {
            ledger: Ledger::new(Moment::now()),
            open,
            outboxes,
            last_sent,
            unfinished,
            next_heartbeat,
            next_tick,
            is_woken,
            own,
            cluster,
            bus,
            surroundings,
            max_event_size,
        }
    }

    pub fn work(&mut self, link: Link, letters: &mpsc::Receiver<Letter>) {
        let (mut standing, mut joined): (Result<Link, Outage>, _) = (Ok(link), Moment(0));
        loop {
            let is_idle = self.open.is_empty() && standing.is_ok();
            let first = letters.recv_timeout(if is_idle { self.next_heartbeat.since(Moment::now()) } else { TICK });
            // The permits are held until the turn is over.
            let (orders, _permits): (Vec<_>, Vec<_>) = first.into_iter().chain(letters.try_iter().take(ROUND)).unzip();
            let is_last = orders.iter().any(|order| matches!(order, Order::Stop));
            let (mut orders, mut draft) = (orders.into_iter().collect(), Draft::default());
            standing = match standing {
                Ok(mut link) => match self.serve(&mut link, &mut orders, &mut draft, is_last) {
                    Ok(()) => Ok(link),
                    Err(error) => Err(self.lose(link, error, draft, Moment::now().since(joined))),
                },
                away => away,
            };
            if let Err(mut outage) = standing {
                orders.into_iter().for_each(|order| self.refuse(order, &outage));
                self.bus.outgoing.iter().for_each(|outgoing| outgoing.note_debt());
                standing = if is_last { None } else { self.endure(&mut outage) }.ok_or(outage);
                joined = Moment::now();
            }
            if is_last {
                return;
            }
        }
    }

    /// If it fails, `orders` holds those that it has not come to.
    fn serve(&mut self, link: &mut Link, orders: &mut Orders, draft: &mut Draft, is_last: bool) -> Result<()> {
        let now = Moment::now();
        let (is_heartbeat, is_tick) = (now >= self.next_heartbeat, now >= self.next_tick);
        orders.extend(self.unfinished.dismissed.drain(..).map(|minion| Order::Dismiss { minion }));
        let mut departed = self.unfinished.runs.clone();
        if is_heartbeat {
            self.next_heartbeat = now + HEARTBEAT;
            departed.extend(link.dead_runs()?);
        }
        let is_asked = orders.iter().any(|order| matches!(order, Order::Attach { .. } | Order::Active { .. }));
        if self.is_woken.swap(false, Ordering::SeqCst) || is_heartbeat || is_asked {
            self.catch_up(link)?;
        }
        let has_events = self.bus.outgoing.as_ref().is_some_and(|outgoing| !outgoing.is_empty());
        let is_owed = !departed.is_empty() || !self.unfinished.without_secrets.is_empty();
        if has_events || is_owed || orders.iter().any(changes_anything) || is_tick && self.ledger.is_due(now) {
            self.take_turn(link, &departed, orders, draft, is_tick)?;
        }
        orders.drain(..).for_each(|order| self.answer(order));
        if is_tick {
            self.next_tick = now + TICK;
            open::look_for_silence(&mut self.open, &self.ledger, Moment::now());
        }
        if is_last {
            let own = link.run();
            self.take_turn(link, &[own], orders, draft, false)?;
        }
        Ok(())
    }

    fn answer(&mut self, order: Order) {
        match order {
            Order::Attach { job, feed } => open::attach(&mut self.open, &self.ledger, job.jid, feed),
            Order::Active { reply } => drop(reply.send(Ok(open::active(&self.open, &self.ledger)))),
            Order::Acknowledge { jid, outbox } => drop(outbox.push(acknowledgement(jid))),
            _ => {}
        }
    }

    /// `None` if the minion is another master's.
    fn job_message(&mut self, jid: Jid, minion: &MinionId, deadline: Moment) -> Option<(Arc<Outbox>, Packet)> {
        let (outbox, open) = (self.outboxes.get(minion)?, self.open.get(&jid)?);
        let job = ToMinion::Job { jid, deadline, progress: open.progress };
        self.last_sent.take_if(|(message, _)| *message != job);
        let pack = || (job.clone(), message::pack(&job, open.spec.clone()));
        Some((outbox.clone(), self.last_sent.get_or_insert_with(pack).1.clone()))
    }

    fn close(&mut self, jid: Jid) {
        self.open.remove(&jid);
        self.last_sent = None;
        self.surroundings.veils.release(|veiled| veiled == jid);
    }

    fn waker(&self) -> impl Fn(Wake) + Send + 'static {
        let (is_woken, own, cluster) = (self.is_woken.clone(), self.own.clone(), self.cluster.clone());
        move |wake| match wake {
            Wake::Keys => cluster.keys_changed.notify_one(),
            Wake::Turns if !is_woken.swap(true, Ordering::SeqCst) => drop(own.send((Order::Wake, None))),
            Wake::Turns => {}
        }
    }

    /// `None` while the daemon starts.
    fn master(&self) -> Option<Arc<Master>> {
        self.surroundings.master().ok()
    }
}

type Orders = std::collections::VecDeque<Order>;

fn changes_anything(order: &Order) -> bool {
    !matches!(
        order,
        Order::Attach { .. }
            | Order::Active { .. }
            | Order::Acknowledge { .. }
            | Order::Synced(_)
            | Order::Wake
            | Order::Stop
    )
}
