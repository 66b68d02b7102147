//! What a daemon with several masters owes to which, and when it leaves one that works.
//!
//! A master acknowledges any return, even of a job that it has never heard of, and the minion cannot tell whether
//! two masters share a store. So only the master that sent a job may have it forgotten. Until then the job is listed
//! in every `Hello`, which keeps it from being sent again, and its return goes to each master in case that one shares
//! the sender's store. The minion goes back to the sender as soon as it can.

use std::cell::RefCell;
use std::collections::HashMap;
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use brine_wire::Jid;
use tokio::time::sleep;

use super::Agent;
use super::link::{Link, jittered};
use crate::journal::{Entry, Part};
use crate::masters::{self, Dialled, Rota};
use crate::route::Route;

const BETWEEN_TRIES_OF_A_SENDER: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS_FOR_A_LULL: Duration = Duration::from_millis(200);

/// The master that sent each job of the journal.
#[derive(Default)]
pub struct Senders(RefCell<HashMap<Jid, String>>);

impl Senders {
    pub fn note(&self, jid: Jid, entry: &Entry) {
        let sender = entry.read(Part::Sender).map(|name| String::from_utf8_lossy(&name).into_owned());
        self.0.borrow_mut().extend(sender.map(|sender| (jid, sender)));
    }

    pub fn forget(&self, jid: Jid) {
        self.0.borrow_mut().remove(&jid);
    }
}

impl Agent {
    pub(super) fn acknowledged(self: &Rc<Self>, link: &Link, jid: Jid) {
        if self.other_sender(link, jid).is_some() {
            link.took_for_another.borrow_mut().insert(jid);
            self.settle();
        } else {
            self.stored(jid);
        }
    }

    /// Whether the connection's master has yet to get the outcome of a job that a master sent.
    pub(super) fn owes(&self, link: &Link) -> bool {
        let taken = link.took_for_another.borrow();
        self.intake.borrow().journalled().any(|jid| !jid.is_from_minion() && !taken.contains(&jid))
    }

    /// Ends when there is a master to move to, at a moment when moving disturbs nothing.
    pub(super) async fn better_master(&self, link: &Link, rota: &Rota) -> Dialled {
        if self.masters.borrow().routes().len() == 1 {
            return pending().await;
        }
        let failback = async {
            match &rota.failback {
                Some((first, interval)) if *first != link.route => {
                    self.seek(link, *interval, || vec![first.clone()]).await
                }
                _ => pending().await,
            }
        };
        tokio::select! {
            dialled = self.seek(link, BETWEEN_TRIES_OF_A_SENDER, || self.senders_owed(link)) => dialled,
            dialled = failback => dialled,
        }
    }

    async fn seek(&self, link: &Link, interval: Duration, wanted: impl Fn() -> Vec<Route>) -> Dialled {
        loop {
            sleep(jittered(interval)).await;
            let routes = wanted();
            if routes.is_empty() {
                continue;
            }
            while !self.is_in_a_lull(link) {
                sleep(BETWEEN_LOOKS_FOR_A_LULL).await;
            }
            match masters::race(&routes).await {
                Ok(dialled) if self.is_in_a_lull(link) => return dialled,
                Ok(_) => {}
                Err(setback) => tracing::debug!("{}", brine_data::Error::from(setback)),
            }
        }
    }

    /// Leaving with a job unfinished would put the minion in this master's debt, and have it come back.
    fn is_in_a_lull(&self, link: &Link) -> bool {
        let taken = link.took_for_another.borrow();
        !link.has_open_questions() && self.intake.borrow().journalled().all(|jid| taken.contains(&jid))
    }

    fn senders_owed(&self, link: &Link) -> Vec<Route> {
        let owed: Vec<Route> =
            link.took_for_another.borrow().iter().filter_map(|jid| self.other_sender(link, *jid)).collect();
        self.masters.borrow().routes().iter().filter(|route| owed.contains(route)).cloned().collect()
    }

    /// One that has been taken off the list is owed nothing.
    fn other_sender(&self, link: &Link, jid: Jid) -> Option<Route> {
        let senders = self.senders.0.borrow();
        self.masters.borrow().find(senders.get(&jid)?).filter(|sender| **sender != link.route).cloned()
    }
}
