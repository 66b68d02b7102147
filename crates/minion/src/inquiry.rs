//! For `doctor`: how far this minion gets with each of its masters. Nothing is written on either side.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Context, Error, Result, error};
use brine_wire::message::{self, Admission, Inquiry, KeyReport};
use brine_wire::time::calendar_micros;
use brine_wire::{Channel, KeyPair, MinionId};
use bytes::Bytes;
use tokio::net::lookup_host;
use tokio::time::timeout;

use crate::identity::Identity;
use crate::local::Connection;
use crate::masters::Masters;
use crate::route::Route;

const PATIENCE: Duration = Duration::from_secs(10);

/// Each step holds the next, which is tried only if it has succeeded.
pub struct Contact {
    /// Its name and port.
    pub master: String,
    pub resolved: Result<Resolved>,
}

pub struct Resolved {
    pub addresses: Vec<IpAddr>,
    pub reached: Result<Reached>,
}

pub struct Reached {
    pub fingerprint: String,
    /// An error if this is not the master that the minion trusts.
    pub trusted: Result<Trusted>,
}

pub struct Trusted {
    /// False if the minion would trust any master, because it has met none and has no `master_finger`.
    pub is_pinned: bool,
    /// `None` from a master that does not answer inquiries.
    pub answer: Option<Answer>,
}

pub struct Answer {
    pub accepted: Result<()>,
    /// How far this host's calendar is ahead of the master's, beyond what the journey explains.
    pub seconds_ahead: f64,
}

pub fn daemon_is_running(config: &Config) -> bool {
    Connection::open(config).is_ok()
}

/// The masters are asked side by side, and reported in the order of the configuration.
pub async fn inquire(config: &Config) -> Result<Vec<Contact>> {
    let (id, own): (MinionId, _) = (config.id().parse()?, Identity::of(config).existing()?);
    let mut inquiries = Vec::new();
    for route in Masters::of(config)?.routes() {
        let inquirer = Inquirer { route: route.clone(), id: id.clone(), own: own.clone() };
        inquiries.push(tokio::spawn(async move {
            Contact { master: inquirer.route.to_string(), resolved: inquirer.resolve().await }
        }));
    }
    let mut contacts = Vec::new();
    for inquiry in inquiries {
        contacts.push(inquiry.await.context(|| "an inquiry did not finish")?);
    }
    Ok(contacts)
}

struct Inquirer {
    route: Route,
    id: MinionId,
    own: Option<KeyPair>,
}

impl Inquirer {
    async fn resolve(&self) -> Result<Resolved> {
        let (host, port) = self.route.address();
        let unresolved = |cause: String| {
            error!("cannot resolve '{host}': {cause}")
                .with_hint("correct 'master', or add the name to DNS or the hosts file")
        };
        let found = timeout(PATIENCE, lookup_host((host, port))).await.map_err(|_| unresolved("no answer".into()))?;
        let addresses = found.map_err(|cause| unresolved(cause.to_string()))?.map(|address| address.ip()).collect();
        Ok(Resolved { addresses, reached: self.reach().await })
    }

    async fn reach(&self) -> Result<Reached> {
        let keys = self.own.clone().map_or_else(KeyPair::generate, Ok)?;
        let (channel, key) = self.route.connect(&keys).await?;
        let trusted = match self.route.check_trust(key) {
            Ok(is_pinned) => Ok(Trusted { is_pinned, answer: self.ask(channel).await }),
            Err(error) => Err(error),
        };
        Ok(Reached { fingerprint: key.fingerprint(), trusted })
    }

    async fn ask(&self, mut channel: Channel) -> Option<Answer> {
        let asked = Instant::now();
        channel.outbox().push(message::pack(&Inquiry { inquire: self.id.clone() }, Bytes::new()));
        let (KeyReport { admission, calendar_micros: theirs }, _) =
            timeout(PATIENCE, channel.receive()).await.ok()?.ok()?;
        let apart = calendar_micros().saturating_sub(theirs) as f64 / 1e6;
        let seconds_ahead = apart - apart.clamp(0.0, asked.elapsed().as_secs_f64());
        Some(Answer { accepted: self.judge(admission), seconds_ahead })
    }

    fn judge(&self, admission: Option<Admission>) -> Result<()> {
        admission.map_or_else(|| Err(self.unknown()), |admission| self.route.check_admission(admission))
    }

    fn unknown(&self) -> Error {
        let Inquirer { route, id, own } = self;
        let error = match own {
            Some(_) => error!("the master at {route} has not seen the key of '{id}'"),
            None => error!("this minion has no key yet"),
        };
        error.with_hint(format!("start the minion, and then run 'key -a {id}' on the master"))
    }
}
