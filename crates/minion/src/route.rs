//! Reaching one master: connecting, checking its key, and being let in.

use std::time::Duration;

use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::{Error, Result, error};
use brine_wire::message::{self, Admission, Enrol, LONGEST_HEAD, PROTOCOL, VERSION, Verdict};
use brine_wire::{Channel, Connector, KeyPair, MinionId, PublicKey, Token};
use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::identity::Identity;

const CONNECT_PATIENCE: Duration = Duration::from_secs(10);
const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(20);
/// Answers about files and pillar are not held to the master's limit on jobs and returns.
const LONGEST_ANSWER: usize = 256 << 20;

/// The settings that a connection depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    id: MinionId,
    host: String,
    port: u16,
    fingers: Vec<String>,
    token: Option<Token>,
    identity: Identity,
    is_one_of_several: bool,
}

#[derive(Clone, Debug)]
pub enum Setback {
    /// It may pass by itself.
    Unreachable(Error),
    /// It lasts until someone acts.
    Refused(Error),
}

impl From<Setback> for Error {
    fn from(setback: Setback) -> Error {
        let (Setback::Unreachable(error) | Setback::Refused(error)) = setback;
        error
    }
}

impl Route {
    pub fn at(config: &Config, master: &str, is_one_of_several: bool) -> Result<Route> {
        let (host, port) = split_port(master);
        Ok(Route {
            id: config.id().parse()?,
            host: host.to_owned(),
            port: port.unwrap_or(config.get("master_port")?),
            fingers: config.get::<OneOrMany<String>>("master_finger")?.0,
            token: config.get::<Option<String>>("enrolment_token")?.map(Token::from),
            identity: Identity::of(config),
            is_one_of_several,
        })
    }

    pub fn address(&self) -> (&str, u16) {
        (&self.host, self.port)
    }

    pub fn id(&self) -> &MinionId {
        &self.id
    }

    /// Whether both bring the same minion to the same master.
    pub fn leads_as(&self, other: &Route) -> bool {
        (&self.id, &self.identity, self.address()) == (&other.id, &other.identity, other.address())
    }

    /// A channel to a master that has accepted this minion, and the largest body that it takes.
    pub async fn dial(&self) -> Result<(Channel, usize), Setback> {
        let (mut channel, mut verdict) = self.enrol(&self.identity.present().map_err(Setback::Refused)?).await?;
        if verdict.admission == Admission::Denied
            && let Some(next) = self.identity.next().map_err(Setback::Refused)?
        {
            (channel, verdict) = self.enrol(&next).await?;
            if verdict.admission == Admission::Accepted {
                self.identity.promote(&next).map_err(Setback::Refused)?;
            }
        }
        self.check_admission(verdict.admission).map_err(Setback::Refused)?;
        channel.allow(verdict.longest_body.max(LONGEST_ANSWER).saturating_add(LONGEST_HEAD));
        Ok((channel, verdict.longest_body))
    }

    /// A channel on which nothing has been said, and the key of whoever is at its other end.
    pub async fn connect(&self, keys: &KeyPair) -> Result<(Channel, PublicKey), Setback> {
        let connector = Connector::new(keys).map_err(Setback::Refused)?;
        let socket = match timeout(CONNECT_PATIENCE, TcpStream::connect(self.address())).await {
            Ok(connected) => connected.map_err(|cause| self.unreachable(cause))?,
            Err(_) => return Err(self.unreachable("no answer")),
        };
        self.in_handshake(connector.connect(socket)).await
    }

    pub fn unreachable(&self, cause: impl std::fmt::Display) -> Setback {
        let hint =
            "check that it is running, that 'master' and 'master_port' are right, and that no firewall is between";
        Setback::Unreachable(error!("cannot reach the master at {self}: {cause}").with_hint(hint))
    }

    async fn enrol(&self, keys: &KeyPair) -> Result<(Channel, Verdict), Setback> {
        let (mut channel, key) = self.connect(keys).await?;
        self.pin(key).map_err(Setback::Refused)?;
        let (id, token) = (self.id.clone(), self.token.clone());
        let enrol = Enrol { protocol: PROTOCOL, version: VERSION.to_owned(), id, token };
        channel.outbox().push(message::pack(&enrol, Bytes::new()));
        let (verdict, _) = self.in_handshake(channel.receive()).await?;
        Ok((channel, verdict))
    }

    async fn in_handshake<T>(&self, step: impl Future<Output = Result<T>>) -> Result<T, Setback> {
        match timeout(HANDSHAKE_PATIENCE, step).await {
            Ok(done) => done.map_err(|cause| self.unreachable(cause)),
            Err(_) => Err(self.unreachable("it does not finish the handshake")),
        }
    }

    fn pin(&self, key: PublicKey) -> Result<()> {
        self.check_trust(key)?;
        let path = self.identity.pin_file();
        if PublicKey::read(&path)? == Some(key) { Ok(()) } else { key.write(&path) }
    }

    /// `master_finger` decides if it is set. Otherwise the first key that is seen does, and false says that this is it.
    pub fn check_trust(&self, key: PublicKey) -> Result<bool> {
        let (path, shown) = (self.identity.pin_file(), key.fingerprint());
        if self.fingers.iter().any(|finger| finger.trim().eq_ignore_ascii_case(&shown)) {
            return Ok(true);
        }
        if !self.fingers.is_empty() {
            return Err(error!("the master at {self} has the fingerprint {shown}, which is not master_finger")
                .with_hint("'key -f master.pub' on the real master shows what master_finger must be"));
        }
        match PublicKey::read(&path)? {
            Some(pinned) if pinned != key => {
                let mut hint = format!("if the master was replaced on purpose, delete {}", path.display());
                if self.is_one_of_several {
                    hint += "; masters with keys of their own must each be listed in master_finger";
                }
                Err(error!("the master at {self} has another key than the one this minion knows: {shown}")
                    .with_hint(hint))
            }
            pinned => Ok(pinned.is_some()),
        }
    }

    pub fn check_admission(&self, admission: Admission) -> Result<()> {
        let id = &self.id;
        let (what, hint) = match admission {
            Admission::Accepted => return Ok(()),
            Admission::Pending if self.token.is_some() => {
                ("has not accepted", "enrolment_token is spent, expired or for another id; get a new one".to_owned())
            }
            Admission::Pending => ("has not yet accepted", format!("run 'key -a {id}' on the master")),
            Admission::Rejected => ("has rejected", format!("'key -a {id} --include-rejected' there accepts it")),
            Admission::Denied => ("has denied", format!("it holds another key for this id; 'key -d {id}' frees it")),
            Admission::Full => ("has no room for", "too many keys are waiting there; see max_pending_keys".to_owned()),
            Admission::Refused => ("has refused", "its log says why".to_owned()),
        };
        Err(error!("the master at {self} {what} the key of '{id}'").with_hint(hint))
    }
}

impl std::fmt::Display for Route {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Route { host, port, .. } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// Reads `host`, `host:port`, `::1`, `[::1]` or `[::1]:port`.
fn split_port(master: &str) -> (&str, Option<u16>) {
    let with_port = master.rsplit_once(':').filter(|(host, _)| host.ends_with(']') || !host.contains(':'));
    let with_port = with_port.and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
    let (host, port) = with_port.unwrap_or((master, None));
    (host.trim_matches(['[', ']']), port)
}

#[cfg(test)]
mod tests {
    use super::split_port;

    #[test]
    fn a_master_may_be_written_with_a_port() {
        assert_eq!(split_port("salt"), ("salt", None));
        assert_eq!(split_port("salt:1"), ("salt", Some(1)));
        assert_eq!(split_port("fe80::1"), ("fe80::1", None));
        assert_eq!(split_port("[fe80::1]"), ("fe80::1", None));
        assert_eq!(split_port("[::1]:2"), ("::1", Some(2)));
    }
}
