//! Without the database. Nothing is acknowledged, so minions keep their returns, and nothing is decided.

use std::sync::Arc;
use std::time::Duration;

use brine_data::{Error, ErrorKind, Result, error};
use brine_store::postgres::Link;
use brine_wire::time::Moment;
use brine_wire::{Jid, MinionId, Outbox};

use super::SharedDesk;
use super::deciding::{Draft, Then};
use crate::bus::Unnumbered;
use crate::dispatch::follow::Feed;
use crate::dispatch::{Order, open};

const PAUSE: Duration = Duration::from_millis(250);
/// For a database that answers, and then fails every turn.
const PAUSE_AFTER_BRIEF_CONTACT: Duration = Duration::from_secs(2);
/// Perhaps only this master is cut off, so after this it lets go of the minions that do not need it for a running job.
const BEFORE_LETTING_GO: Duration = Duration::from_secs(5);
/// However short their time-outs, commands wait this long for the database.
const FOLLOWERS_PATIENCE: Duration = Duration::from_secs(60);
/// Longer than minions wait between attempts to reconnect.
const TIME_TO_COME_BACK: Duration = Duration::from_secs(15);
const AWAY: &str = "the database is away";

pub struct Outage {
    cause: Error,
    since: Moment,
    next_try: Moment,
    /// The last turn, if nobody knows whether it counts: its number, its run, and the events that would then be stored.
    doubt: Option<(i64, i32, Unnumbered)>,
}

impl SharedDesk {
    pub(super) fn lose(&mut self, link: Link, cause: Error, draft: Draft, lasted: Duration) -> Outage {
        tracing::error!("new jobs are refused and minions keep their returns: {cause}");
        let cause = self.report(cause);
        let Draft { fired, then, is_handed_in, .. } = draft;
        for then in then {
            match then {
                Then::Welcome(outbox) => outbox.close(AWAY),
                Then::Published { jid, stored } => {
                    self.open.remove(&jid);
                    let _ = stored.send(Err(if is_handed_in { in_doubt(jid, &cause) } else { not_started(&cause) }));
                }
                Then::Withdrawn { reply, .. } => drop(reply.send(Err(cause.clone()))),
                Then::Called { minion, outbox, .. } => self.turn_away_call(&minion, &outbox),
                Then::Send(..) | Then::Ended { .. } | Then::Closed { .. } => {}
            }
        }
        self.unfinished.runs.push(link.run());
        let (since, mut doubt) = (Moment::now(), None);
        if let Some(outgoing) = &self.bus.outgoing {
            outgoing.stall();
            if is_handed_in { doubt = Some((link.turn(), link.run(), fired)) } else { outgoing.put_back(fired) }
        }
        let pause = if lasted < PAUSE_AFTER_BRIEF_CONTACT { PAUSE_AFTER_BRIEF_CONTACT } else { PAUSE };
        Outage { cause, since, next_try: since + pause, doubt }
    }

    /// The ledger no longer counts. It is only kept up so far as to know which minions are busy.
    pub(super) fn refuse(&mut self, order: Order, outage: &Outage) {
        match order {
            Order::Publish { stored, .. } => drop(stored.send(Err(not_started(&outage.cause)))),
            Order::Withdraw { reply, .. } => drop(reply.send(Err(outage.cause.clone()))),
            Order::Active { reply } => drop(reply.send(Err(outage.cause.clone()))),
            Order::Attach { mut feed, .. } => feed.give_up(outage.cause.message()),
            Order::Hello { outbox, .. } => outbox.close(AWAY),
            Order::Started { session, jid, pid } => self.ledger.heard_of_start(jid, &session.minion, pid),
            Order::Finished { session, jid, .. } => self.ledger.heard_of_end(jid, &session.minion, true, Moment::now()),
            Order::Called { minion, outbox, .. } => self.turn_away_call(&minion, &outbox),
            Order::Dismiss { minion } => self.unfinished.dismissed.push(minion),
            _ => {}
        }
    }

    /// A `call` without a daemon would wait for its acknowledgement for ever. A daemon may need its connection for a
    /// running job, and sends the return again when the outage ends that.
    fn turn_away_call(&self, minion: &MinionId, outbox: &Arc<Outbox>) {
        if !self.outboxes.get(minion).is_some_and(|daemons| Arc::ptr_eq(daemons, outbox)) {
            outbox.close(AWAY);
        }
    }

    /// Gives a new link as soon as one can be had.
    pub(super) fn endure(&mut self, outage: &mut Outage) -> Option<Link> {
        if Moment::now() < outage.next_try {
            return None;
        }
        match self.rejoin(outage) {
            Ok(link) => return Some(link),
            Err(cause) => outage.cause = self.report(cause),
        }
        let now = Moment::now();
        let lasted = now.since(outage.since);
        outage.next_try = now + PAUSE;
        if lasted >= BEFORE_LETTING_GO {
            self.outboxes
                .extract_if(|minion, _| !self.ledger.is_busy(minion))
                .for_each(|(_, outbox)| outbox.close(AWAY));
        }
        for (jid, open) in &mut self.open {
            let waited = open.feeds.extract_if(.., |feed| lasted >= feed.timeout().max(FOLLOWERS_PATIENCE));
            waited.for_each(|mut feed| feed.give_up(&format!("job {jid} may still be running, but {AWAY}")));
        }
        None
    }

    fn rejoin(&mut self, outage: &mut Outage) -> Result<Link> {
        let link = self.start_from_tables()?;
        let counts = outage.doubt.as_ref().map(|(turn, run, _)| link.was_taken_by(*turn, *run)).transpose()?;
        if let (Some(outgoing), Some((.., mut events))) = (&self.bus.outgoing, outage.doubt.take())
            && counts != Some(Some(true))
        {
            if counts == Some(None) {
                // Better a gap than a reaction that fires twice.
                events.missed += std::mem::take(&mut events.entries).len() as u64;
            }
            outgoing.put_back(events);
        }
        self.outboxes.drain().for_each(|(_, outbox)| outbox.close("the database is back, and the master starts anew"));
        tracing::warn!("the database can be used again");
        self.cluster.keys_changed.notify_one();
        Ok(link)
    }

    pub(super) fn follow_again(&mut self, jid: Jid, mut feed: Feed) {
        feed.be_patient(Moment::now() + TIME_TO_COME_BACK);
        open::attach(&mut self.open, &self.ledger, jid, feed);
    }

    /// All else in this master that needs the database now fails at once.
    fn report(&self, cause: Error) -> Error {
        let cause = cause
            .of_kind(ErrorKind::Unavailable)
            .with_hint("the master carries on by itself once it can use the database");
        self.cluster.database.set_outage(Some(cause.clone()));
        cause
    }
}

fn not_started(cause: &Error) -> Error {
    cause.clone().within("the job was not started, because it cannot be stored")
}

fn in_doubt(jid: Jid, cause: &Error) -> Error {
    error!("job {jid} may or may not have been stored: {}", cause.message())
        .with_hint("if jobs.list_job knows it once the database is back, it is carried out or expires")
}
