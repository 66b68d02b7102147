//! Entering what other masters have decided, and what the tables hold.

use std::sync::Arc;

use brine_data::{Result, msgpack};
use brine_engine::JobSpec;
use brine_engine::fleet::conductor::Secrecy;
use brine_store::StoredJob;
use brine_store::postgres::{Link, Note, OpenJob, Standing, Taken};
use brine_wire::delivery::{Effect, Ledger, Session};
use brine_wire::time::Moment;
use brine_wire::{Jid, MinionId};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::SharedDesk;
use crate::dispatch::announce::Herald;
use crate::dispatch::follow::Feed;
use crate::dispatch::open::Open;
use crate::dispatch::{pack_spec, restore};
use crate::roster::Roster;

/// What the job store must not hold of a job, and other masters need.
#[derive(Serialize, Deserialize)]
pub struct Secret {
    pub spec: ByteBuf,
    pub secrecy: Secrecy,
}

impl SharedDesk {
    /// Joins the masters with a new ledger. All that came before is forgotten, but for who follows which job.
    pub fn start_from_tables(&mut self) -> Result<Link> {
        let (database, now) = (self.cluster.database.clone(), Moment::now());
        let Standing { turn, contacts, jobs } = database.standing()?;
        let (mut ledger, mut open, mut without_secrets) = (Ledger::new(now), Vec::new(), Vec::new());
        for (session, is_connected) in contacts {
            ledger.heard_of_hello(&session, now);
            if !is_connected {
                ledger.disconnected(&session, now);
            }
        }
        for OpenJob { job, releases, ended, started, secret } in jobs {
            ledger.heard_of_open(job.jid, job.terms, restore::histories(&database, &job, releases, ended, now), now);
            started.iter().for_each(|(minion, pid)| ledger.heard_of_start(job.jid, minion, *pid));
            without_secrets.extend((job.secret && secret.is_none()).then_some(job.jid));
            open.push((job.jid, self.take_on(job, secret, false)?));
        }
        let link = Link::open(&database, &self.cluster.name, (turn, self.bus.head()), self.waker())?;

        let earlier = std::mem::replace(&mut self.open, open.into_iter().collect());
        (self.ledger, self.unfinished.without_secrets, self.next_heartbeat) = (ledger, without_secrets, now);
        self.surroundings.veils.release(|jid| !self.open.contains_key(&jid));
        for (jid, Open { feeds, .. }) in earlier {
            feeds.into_iter().for_each(|feed| self.follow_again(jid, feed));
        }
        Ok(link)
    }

    pub(super) fn catch_up(&mut self, link: &mut Link) -> Result<()> {
        let mut sends = Vec::new();
        loop {
            let (turns, is_all) = link.read()?;
            let now = Moment::now();
            for Taken { notes, age } in turns {
                let then = Moment(now.0.saturating_sub(age.as_millis().try_into().unwrap_or(u64::MAX)));
                for note in notes {
                    self.hear(link, note, then)?;
                    for effect in self.ledger.take_effects() {
                        let Effect::Send { jid, minion, deadline } = effect else { continue };
                        sends.extend(self.job_message(jid, &minion, deadline).map(|message| (jid, minion, message)));
                    }
                }
            }
            if is_all {
                break;
            }
        }
        // A master that was far behind has read of jobs that are long over.
        for (_, _, (outbox, packet)) in sends.into_iter().filter(|(jid, minion, _)| self.ledger.is_open(*jid, minion)) {
            outbox.push(packet);
        }
        self.bus.advance(link.last_event(), Vec::new());
        Ok(())
    }

    fn hear(&mut self, link: &Link, note: Note, then: Moment) -> Result<()> {
        match note {
            Note::Published { jid, progress, is_veiled } => {
                let Some(job) = link.job(jid)? else { return Ok(()) };
                let secret = if is_veiled { link.secret(jid)? } else { None };
                self.ledger.heard_of_job(jid, job.terms, &job.minions, then);
                self.open.insert(jid, self.take_on(job, secret, progress)?);
            }
            Note::Released { jid, minions } => self.ledger.heard_of_release(jid, &minions, then),
            Note::PassedOver { jid, minions } => self.ledger.heard_of_passing_over(jid, &minions, then),
            Note::Stopped { jid } => self.ledger.heard_of_stop(jid, then),
            Note::Started { jid, minion, pid } => self.ledger.heard_of_start(jid, &minion, pid),
            Note::Ended { jid, minion, succeeded, outcome } => {
                self.ledger.heard_of_end(jid, &minion, succeeded, then);
                self.pass_on(jid, &minion, outcome.map(|outcome| outcome.into_vec().into()));
            }
            Note::Closed { jid } => {
                self.ledger.heard_of_close(jid);
                self.close(jid);
            }
            Note::Progress { jid, update: packed } => {
                if let Some(open) = self.open.get(&jid).filter(|open| !open.feeds.is_empty())
                    && let Ok(update) = msgpack::decode(&packed)
                {
                    open.feeds.iter().for_each(|feed| feed.progress(&update, packed.len()));
                }
            }
            Note::Arrived { minion, session: number, .. } => {
                self.let_go(&minion, "a newer connection to another master has taken its place");
                self.with_roster(|roster| roster.grains.expect(&minion));
                self.ledger.heard_of_hello(&Session { minion, number }, then);
            }
            Note::Left { minion, session: number } => {
                self.with_roster(|roster| roster.grains.stop_expecting(&minion));
                self.ledger.disconnected(&Session { minion, number }, then);
            }
            Note::Stranded { sessions } => self.strand(&sessions, then),
            Note::Dismissed { minion } => {
                self.let_go(&minion, "its key has changed");
                self.ledger.heard_of_dismissal(&minion);
            }
            Note::Gathering { minion } => self.with_roster(|roster| roster.grains.expect(&minion)),
            Note::Gathered { minion } => self.with_roster(|roster| {
                roster.grains.doubt();
                roster.grains.stop_expecting(&minion);
            }),
            Note::GatherGrains => self.with_roster(Roster::ask_for_grains),
            Note::Unknown => {}
        }
        Ok(())
    }

    pub(super) fn strand(&mut self, sessions: &[(MinionId, u64)], now: Moment) {
        for (minion, number) in sessions {
            if self.ledger.stranded(&Session { minion: minion.clone(), number: *number }, now) {
                self.let_go(minion, "the master is stopping");
                self.with_roster(|roster| roster.grains.stop_expecting(minion));
            }
        }
    }

    /// Without the outcome, followers read it from the store.
    pub(super) fn pass_on(&mut self, jid: Jid, minion: &MinionId, outcome: Option<Bytes>) {
        let Some(open) = self.open.get_mut(&jid) else { return };
        open.feeds.iter_mut().for_each(|feed| feed.ended(minion, outcome.as_ref()));
        open.feeds.retain(Feed::is_wanted);
    }

    pub(super) fn let_go(&mut self, minion: &MinionId, reason: &'static str) {
        self.outboxes.remove(minion).into_iter().for_each(|outbox| outbox.close(reason));
    }

    /// A revision means something only to the master that gave it, so the job gets one of this master's. That is
    /// later, and so has every edit that was made here before the job was typed.
    fn take_on(&self, job: StoredJob, secret: Option<Vec<u8>>, progress: bool) -> Result<Open> {
        let revision = self.master().map(|master| master.settings().trees.revision()).or(job.revision);
        let job = Arc::new(StoredJob { revision, ..job });
        let secret: Option<Secret> = secret.map(|secret| msgpack::decode(&secret)).transpose()?;
        if job.secret || secret.is_some() {
            self.surroundings.veils.adopt(job.jid, secret.as_ref().map(|secret| &secret.secrecy), &job.minions);
        }
        let spec = match secret {
            Some(Secret { spec, .. }) => msgpack::encode(&JobSpec { revision, ..msgpack::decode(&spec)? })?.into(),
            None => pack_spec(&job, Secrecy::default())?,
        };
        Ok(Open { herald: Herald::new(&job, self.max_event_size), job, spec, progress, feeds: Vec::new() })
    }

    fn with_roster(&self, work: impl FnOnce(&Roster)) {
        if let Some(master) = self.master() {
            work(&master.roster);
        }
    }
}
