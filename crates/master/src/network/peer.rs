//! What an accepted minion may say.

use std::convert::Infallible;
use std::sync::Arc;

use brine_data::{Map, Result, bail, error};
use brine_engine::JobSpec;
use brine_wire::delivery::Session;
use brine_wire::local::Update;
use brine_wire::message::{self, Admission, MOST_OPEN_QUESTIONS, Question, ToMaster, ToMinion};
use brine_wire::time::Moment;
use brine_wire::{Jid, Outbox, Outcome, PublicKey, body};
use bytes::Bytes;
use tokio::sync::Semaphore;

use super::intake::{Seat, Turn};
use super::{Admitted, Port};
use crate::Master;
use crate::dispatch::{Ending, Order};

/// A larger return is decoded on a blocking thread, while the connection carries on.
const SMALL: usize = 64 << 10;
const LONGEST_PROGRESS: usize = 1 << 20;
/// How many threads one connection may keep busy with questions, and with returns.
const MOST_AT_WORK: usize = 4;

/// What the tasks of one connection share.
pub struct Party {
    pub session: Session,
    pub key: PublicKey,
    pub outbox: Arc<Outbox>,
    pub at_work: Semaphore,
    large_returns: Arc<Semaphore>,
}

impl Port {
    pub(super) async fn converse(self: &Arc<Self>, admitted: &mut Admitted) -> Result<Infallible> {
        let Admitted { channel, key, session } = admitted;
        let (session, outbox) = (session.clone(), channel.outbox().clone());
        let (at_work, large_returns) = (Semaphore::new(MOST_AT_WORK), Arc::new(Semaphore::new(MOST_AT_WORK)));
        let party = Arc::new(Party { session, key: *key, outbox, at_work, large_returns });
        let questions = Arc::new(Semaphore::new(MOST_OPEN_QUESTIONS));
        let (dispatcher, mut greeted, mut told_mark) = (&self.master.dispatcher, false, None);
        let mut seat = Seat::default();
        loop {
            let ((message, body), turn) = tokio::select! {
                biased;
                () = party.outbox.until_closed() => bail!("{}", party.outbox.closed().unwrap_or_default()),
                received = self.intake.receive(channel, &mut seat) => received?,
            };
            let (session, weight) = (party.session.clone(), body.len());
            match message {
                ToMaster::Ping { sent } => {
                    party.send(&ToMinion::Pong { sent, now: Moment::now() });
                    let mark = self.master.settings().trees.pillar_mark();
                    if let Some(mark) = mark.filter(|mark| told_mark.replace(mark.digest) != Some(mark.digest)) {
                        party.send(&ToMinion::PillarMark { mark });
                    }
                }
                ToMaster::Hello { .. } if greeted => bail!("it said hello twice"),
                ToMaster::Hello { held } => {
                    greeted = true;
                    self.master.roster.greet(&session);
                    self.announce(&session.minion, *key, Admission::Accepted);
                    let weight = size_of_val(held.as_slice());
                    dispatcher.submit(Order::Hello { session, held, outbox: party.outbox.clone() }, weight).await;
                }
                ToMaster::Gathering => self.master.roster.gathering(&session.minion, true),
                ToMaster::Gathered => self.master.roster.gathering(&session.minion, false),
                ToMaster::Started { jid, pid } => dispatcher.submit(Order::Started { session, jid, pid }, 0).await,
                ToMaster::Progress { jid } if weight <= LONGEST_PROGRESS => {
                    let (key, result): (String, Map) = body::decode(&body)?;
                    let update = Update::Progress { minion: session.minion.clone(), key, result };
                    dispatcher.submit(Order::Progress { session, jid, update, weight }, weight).await;
                }
                ToMaster::Finished { jid } => self.take(finished, &party, jid, body, turn).await,
                ToMaster::Called { jid } => self.take(called, &party, jid, body, turn).await,
                ToMaster::Ask { id, question } => {
                    if let Some(answer) = self.ready_answer(&party, id, &question, &body) {
                        party.outbox.push(answer);
                        continue;
                    }
                    // The other questions may wait long, for a pillar or for a job.
                    let turn = turn.filter(|_| matches!(question, Question::Grains { .. } | Question::Start { .. }));
                    let Ok(place) = questions.clone().try_acquire_owned() else {
                        bail!("it has more than {MOST_OPEN_QUESTIONS} questions open");
                    };
                    let (port, party) = (self.clone(), party.clone());
                    tokio::spawn(async move {
                        let answer = port.answer(&party, id, question, body).await;
                        drop((place, turn));
                        if let Some(answer) = answer {
                            party.outbox.push(answer);
                        }
                    });
                }
                ToMaster::Progress { .. } | ToMaster::Unknown => {}
            }
        }
    }

    async fn take(self: &Arc<Self>, read: Reader, party: &Arc<Party>, jid: Jid, body: Bytes, turn: Turn) {
        let weight = body.len();
        if weight <= SMALL {
            return self.master.dispatcher.submit(read(&self.master, party, jid, body), weight).await;
        }
        // Giants wait for each other, and must not keep the rest waiting with them.
        let turn = turn.filter(|_| weight <= Ending::LARGE);
        let (place, port, party) = (party.large_returns.clone().acquire_owned().await, self.clone(), party.clone());
        tokio::spawn(async move {
            // Everyday highstates do not queue behind the giants.
            let _turn = if weight > Ending::LARGE { &port.bulk_work } else { &port.return_work }.acquire().await;
            if let Ok(order) = port.master.blocking(move |master| Ok(read(master, &party, jid, body))).await {
                port.master.dispatcher.submit(order, weight).await;
            }
            drop((place, turn));
        });
    }
}

impl Party {
    pub fn send(&self, message: &ToMinion) {
        self.outbox.push(message::pack(message, Bytes::new()));
    }
}

type Reader = fn(&Master, &Party, Jid, Bytes) -> Order;

/// A return that cannot be read fails its job. Ending the connection would only have it sent again.
fn finished(master: &Master, party: &Party, jid: Jid, body: Bytes) -> Order {
    let minion = &party.session.minion;
    // A long return is written before the desk finds it surplus, and by then the veil of a secret one may be gone.
    let is_repeated = body.len() > Ending::LARGE / 2 && matches!(master.store.outcome(jid, minion), Ok(Some(_)));
    let outcome = match is_repeated {
        true => Outcome::Returned(error!("it has returned already").into()),
        false => body::decode(&body).unwrap_or_else(unreadable),
    };
    drop(body);
    let ending = ending(master, master.surroundings.veils.cover(jid, minion, outcome));
    Order::Finished { session: party.session.clone(), jid, ending, outbox: party.outbox.clone() }
}

fn called(master: &Master, party: &Party, jid: Jid, body: Bytes) -> Order {
    let outbox = party.outbox.clone();
    match body::decode::<(JobSpec, Outcome)>(&body) {
        Ok((spec, outcome)) if jid.is_from_minion() => {
            let (minion, ending) = (party.session.minion.clone(), ending(master, outcome));
            // The user is only the minion's word, so it must not pass for one of the master's.
            let user = format!("{:.64}@{minion}", spec.user);
            Order::Called { minion, jid, spec: Box::new(JobSpec { user, ..spec }), ending, outbox }
        }
        refused => {
            let cause = refused.err().map_or("its id is one of the master's".to_owned(), |error| error.to_string());
            tracing::warn!("dropped the record of call {jid} on {}: {cause}", party.session.minion);
            Order::Acknowledge { jid, outbox }
        }
    }
}

fn ending(master: &Master, mut outcome: Outcome) -> Ending {
    let settings = master.settings();
    if let Outcome::Returned(returned) = &mut outcome {
        settings.trees.reveal(returned);
    }
    Ending::new(outcome, &*master.store, settings.max_event_size)
}

fn unreadable(error: brine_data::Error) -> Outcome {
    Outcome::Returned(error.within("the job ran, but the master cannot take its return").into())
}
