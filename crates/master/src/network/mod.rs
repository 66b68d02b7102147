//! The one network port. Until its key is accepted, a connection can only enrol, and only briefly.

mod capacity;
mod flat_events;
mod handshakes;
mod inquiry;
mod intake;
mod peer;
mod questions;

use std::io::ErrorKind;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use brine_config::Config;
use brine_data::{Context, Result, bail, error, map};
use brine_wire::delivery::Session;
use brine_wire::message::{self, Admission, Enrol, LONGEST_HEAD, Opening, PROTOCOL, Verdict};
use brine_wire::sockets::PAUSE_AFTER_FAILED_ACCEPT;
use brine_wire::{Acceptor, Channel, MinionId, PublicKey};
use bytes::Bytes;
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};

use self::capacity::Capacity;
use self::handshakes::{Handshakes, Place};
use self::intake::Intake;
use crate::Master;
use crate::peers::publish::Publisher;
use crate::roster::Peer;

const HANDSHAKE_PATIENCE: Duration = Duration::from_secs(10);
const ACCEPT_QUEUE: u32 = 4096;

struct Port {
    master: Arc<Master>,
    acceptor: Acceptor,
    /// How many threads may be busy with keys, with pillars and sweeps, with files, with everyday returns and
    /// events, and with large returns.
    key_work: Semaphore,
    tree_work: Semaphore,
    file_work: Semaphore,
    return_work: Semaphore,
    bulk_work: Semaphore,
    intake: Intake,
    publisher: Publisher,
}

pub async fn bind(config: &Config) -> Result<TcpListener> {
    let (interface, port): (String, u16) = (config.get("interface")?, config.get("ret_port")?);
    let listening = async {
        let mut addresses = lookup_host((interface.trim_matches(['[', ']']), port)).await?;
        let address = addresses.next().ok_or(ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(ACCEPT_QUEUE)
    };
    listening.await.map_err(|cause| {
        error!("cannot listen on {interface}:{port}: {cause}").with_hint(match cause.kind() {
            ErrorKind::AddrInUse => "another program, perhaps Salt's master, has the port; stop it or change ret_port",
            ErrorKind::PermissionDenied => "a port below 1024 needs root; change ret_port",
            _ => "'interface' must be an address of this host",
        })
    })
}

pub async fn serve(master: Arc<Master>, listener: TcpListener, acceptor: Acceptor) {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let port = Arc::new(Port {
        master,
        acceptor,
        key_work: Semaphore::new(4),
        tree_work: Semaphore::new((4 * cores).clamp(16, 128)),
        file_work: Semaphore::new((2 * cores).max(8)),
        return_work: Semaphore::new(2 * cores),
        bulk_work: Semaphore::new(2),
        intake: Intake::new(),
        publisher: Publisher::default(),
    });
    let (handshakes, mut capacity) = (Handshakes::new(), Capacity::new(port.master.database().is_some()));
    loop {
        match listener.accept().await {
            Ok((socket, address)) => {
                if let Some(room) = capacity.enter()
                    && let Some(place) = handshakes.enter(address.ip())
                {
                    tokio::spawn(port.clone().connection(socket, address, place, room));
                }
            }
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
            }
        }
    }
}

impl Port {
    async fn connection(
        self: Arc<Self>,
        socket: TcpStream,
        address: SocketAddr,
        place: Place,
        _room: OwnedSemaphorePermit,
    ) {
        // Boxed, so that an idle connection does not carry the room that a handshake needs.
        let enrolled = Box::pin(async {
            tokio::select! {
                enrolled = timeout(HANDSHAKE_PATIENCE, self.enrol(socket, address.ip())) => {
                    enrolled.context(|| "the handshake took too long")?
                }
                () = place.lost() => bail!("too many handshakes are in progress"),
            }
        });
        let enrolled = enrolled.await;
        match enrolled {
            Ok(mut admitted) => {
                place.leave_admitted();
                let Err(cause) = self.converse(&mut admitted).await;
                tracing::info!("{} at {address} has gone: {cause}", admitted.session.minion);
                self.master.roster.leave(&admitted.session);
                self.master.dispatcher.gone(admitted.session.clone());
            }
            Err(error) => tracing::debug!("turned away {address}: {error}"),
        }
    }

    async fn enrol(&self, socket: TcpStream, address: IpAddr) -> Result<Box<Admitted>> {
        let (mut channel, key) = self.acceptor.accept(socket).await?;
        let Enrol { protocol, version, id, token } = match channel.receive().await?.0 {
            Opening::Enrol(enrol) => enrol,
            Opening::Inquiry(inquiry) => {
                self.report_key(channel, inquiry.inquire, key).await?;
                bail!("it only asked about its key");
            }
        };
        let settings = self.master.settings();
        let _turn = self.key_work.acquire().await;
        let number = match self.master.database() {
            Some(_) => self.master.blocking(|master| master.roster.next_number()).await?,
            None => self.master.roster.next_number()?,
        };
        let peer = Peer { number, key, outbox: channel.outbox().clone(), address, version, takes_jobs: false };
        let (minion, policy) = (id.clone(), settings.policy);
        let decided = self.master.blocking(move |master| {
            if protocol < PROTOCOL {
                bail!("it asks for protocol {protocol}, and the oldest is {PROTOCOL}");
            }
            let admission = master.roster.keys.admit(&minion, key, token.as_ref(), policy)?;
            if admission == Admission::Accepted {
                master.roster.join(&minion, peer)?;
            }
            Ok(admission)
        });
        let admission = match decided.await {
            Ok(admission) => admission,
            // Without a verdict the minion soon tries again, and other masters too.
            Err(error) if error.kind() == brine_data::ErrorKind::Unavailable => return Err(error),
            Err(error) => {
                tracing::warn!("refused {id} at {address}: {error}");
                Admission::Refused
            }
        };
        drop(_turn);
        let verdict = Verdict { protocol: PROTOCOL, admission, longest_body: settings.max_return_size };
        channel.outbox().push(message::pack(&verdict, Bytes::new()));
        if admission != Admission::Accepted {
            self.announce(&id, key, admission);
            channel.flush().await?;
            bail!("the key of {id} is not accepted");
        }
        channel.allow(settings.max_return_size + LONGEST_HEAD);
        Ok(Box::new(Admitted { channel, key, session: Session { minion: id, number } }))
    }

    fn announce(&self, id: &MinionId, key: PublicKey, admission: Admission) {
        let (result, act) = match admission {
            Admission::Accepted => (true, "accept"),
            Admission::Pending => (true, "pend"),
            Admission::Denied => (false, "denied"),
            Admission::Full => (false, "full"),
            Admission::Rejected | Admission::Refused => (false, "reject"),
        };
        self.master.bus.fire("salt/auth", map! { "result" => result, "act" => act, "id" => id, "pub" => key.to_pem() });
    }
}

/// A connection whose key is accepted. Who is speaking follows from this alone.
struct Admitted {
    channel: Channel,
    key: PublicKey,
    session: Session,
}
