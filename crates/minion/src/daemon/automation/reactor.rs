//! A minion's own reactor: `caller` reactions to the events on its bus, one after another.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use brine_data::{Error, Map, Result, error, map};
use brine_engine::reactor::{
    Cause, Kind, Limits, Loops, Origin, RECORDS, Reaction, Trigger, USER, describe_fault, files_for, read_rules, worker,
};
use brine_wire::body;
use bytes::Bytes;
use tokio::task::{spawn_blocking, spawn_local};

use crate::daemon::Agent;
use crate::daemon::own_jobs::OwnJob;

/// The bytes of events that may wait. There is no log for more to wait in.
const BACKLOG: usize = 4 << 20;

#[derive(Default)]
pub struct Reactor {
    waiting: RefCell<VecDeque<Event>>,
    weight: Cell<usize>,
    /// How many events have been queued.
    head: Cell<u64>,
    /// How many found the queue full, since that was last recorded.
    dropped: Cell<u64>,
    is_working: Cell<bool>,
    loops: RefCell<Loops>,
    /// So that each is logged once.
    faults: RefCell<Vec<Error>>,
}

struct Event {
    number: u64,
    tag: String,
    data: Bytes,
    files: Vec<String>,
}

impl Event {
    fn weight(&self) -> usize {
        self.tag.len() + self.data.len() + self.files.iter().map(String::len).sum::<usize>() + 2 * size_of::<Event>()
    }
}

impl Agent {
    pub(super) fn start_reactor(self: &Rc<Self>) {
        let agent = Rc::downgrade(self);
        self.bus.subscribe(move |tag, data| agent.upgrade().into_iter().for_each(|agent| agent.queue_event(tag, data)));
    }

    fn queue_event(self: &Rc<Self>, tag: &str, data: &Bytes) {
        let (reactor, (rules, faults)) = (&self.automation.reactor, read_rules(&self.config()));
        let logged = reactor.faults.replace(faults.clone());
        for fault in faults.iter().filter(|fault| !logged.contains(fault)) {
            tracing::error!("the reactor leaves out a rule: {fault}");
        }
        let files = files_for(&rules, tag);
        if files.is_empty() {
            return;
        } else if reactor.weight.get() > BACKLOG {
            if reactor.dropped.replace(reactor.dropped.get() + 1) == 0 {
                tracing::error!("the reactor is too far behind, and drops events from {tag} on");
            }
            return;
        }
        reactor.head.update(|head| head + 1);
        let event = Event { number: reactor.head.get(), tag: tag.to_owned(), data: data.clone(), files };
        reactor.weight.update(|weight| weight + event.weight());
        reactor.waiting.borrow_mut().push_back(event);
        if !reactor.is_working.replace(true) {
            spawn_local(self.clone().work_off_events());
        }
    }

    async fn work_off_events(self: Rc<Self>) {
        let reactor = &self.automation.reactor;
        let next = || reactor.waiting.borrow_mut().pop_front();
        while let Some(event) = next() {
            reactor.weight.update(|weight| weight - event.weight());
            if let Err(error) = self.react(&event).await {
                self.record_fault("failed", &event, Map::new(), &error);
            }
            if let dropped @ 1.. = reactor.dropped.take() {
                self.record_reaction("skipped", map! { "error" => format!("{dropped} events found the queue full") });
            }
        }
        reactor.waiting.take();
        reactor.is_working.set(false);
    }

    async fn react(self: &Rc<Self>, event: &Event) -> Result<()> {
        let (reactor, config, data) = (&self.automation.reactor, self.config(), body::decode::<Map>(&event.data)?);
        let question = worker::question(event.files.clone(), &event.tag, data.clone());
        let plan = worker::read_answer(self.run_internal(question).await?)?;
        plan.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        plan.faults.iter().for_each(|fault| self.record_fault("failed", event, Map::new(), fault));
        let (host, limits) = (Some(config.id()), Limits::new(&config)?);
        let (number, tag) = (event.number, event.tag.as_str());
        let trigger = Trigger { number, tag, data: &data, host, origin: Origin::Unknown, cause: Cause::default() };
        for reaction in plan.reactions {
            reactor.loops.borrow_mut().reach(host, Instant::now());
            let verdict =
                reactor.loops.borrow_mut().admit(&trigger, &reaction, limits, reactor.head.get(), Instant::now());
            let done = match verdict {
                Ok(_) => self.carry_out(event, &reaction).await.map_err(|why| ("failed", why)),
                Err(why) => Err(("stopped", why)),
            };
            if let Err((outcome, why)) = done {
                self.record_fault(outcome, event, reaction.describe(), &why.at(reaction.place));
            }
        }
        Ok(())
    }

    /// Waits for the job's end, so that a burst of events starts no burst of processes.
    async fn carry_out(self: &Rc<Self>, event: &Event, reaction: &Reaction) -> Result<()> {
        if !matches!(reaction.kind, Kind::Caller) {
            return Err(error!("a minion's reactor runs only 'caller' reactions"));
        }
        let jid = self.start_own(OwnJob::new(reaction.call.clone(), USER))?;
        let mut details = reaction.describe();
        details.extend(map! { "tag" => &event.tag, "jid" => &jid });
        self.record_reaction("ran", details);
        if let Ok(entry) = self.journal.open(jid) {
            let _ = spawn_blocking(move || entry.wait_for_end()).await;
        }
        Ok(())
    }

    fn record_fault(&self, outcome: &str, event: &Event, mut details: Map, why: &Error) {
        tracing::error!("a reaction to {} {outcome}: {why}", event.tag);
        details.extend(describe_fault(why));
        details.insert("tag", &event.tag);
        self.record_reaction(outcome, details);
    }

    fn record_reaction(&self, outcome: &str, details: Map) {
        self.bus.fire(&format!("{RECORDS}{outcome}"), details).unwrap_or_else(|error| tracing::warn!("{error}"));
    }
}
