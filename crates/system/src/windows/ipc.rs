//! Local sockets, each known by a path. Here a socket is a TCP port on loopback, and the path a private file:
//!
//! ```text
//! brine-socket-1 PORT CALLER_TOKEN DAEMON_TOKEN
//! ```
//!
//! The caller sends its token and the daemon answers with its own. Without the answer, any user could take the port
//! of a daemon that has died, and pose as it.

use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
pub use std::net::TcpStream as BlockingStream;
use std::path::Path;
use std::time::Duration;

use brine_data::{Context, Result, bail, error};
use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
pub use tokio::net::TcpStream as Stream;
pub use tokio::net::tcp::OwnedReadHalf as ReadHalf;
use tokio::sync::{Mutex, mpsc};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::timeout;

use super::accounts::OWN_ID;
use crate::private::{self, Durability};

const FORMAT: &str = "brine-socket-1";
const TOKEN_LENGTH: usize = 64;
/// For a caller to show its token.
const PATIENCE_OF_DAEMON: Duration = Duration::from_secs(5);
const PATIENCE_OF_CALLER: Duration = Duration::from_secs(60);
/// Callers that have not shown a token yet. One more ends the oldest, so that strangers cannot lock the owner out.
const MOST_STRANGERS: usize = 256;

type Token = [u8; TOKEN_LENGTH];

#[derive(Clone, Copy)]
struct Endpoint {
    port: u16,
    caller: Token,
    daemon: Token,
}

impl Endpoint {
    fn read(path: &Path) -> io::Result<Endpoint> {
        let parse = |text: &str| {
            let [FORMAT, port, caller, daemon] = *text.split_whitespace().collect::<Vec<_>>() else { return None };
            let token = |text: &str| text.as_bytes().try_into().ok();
            Some(Endpoint { port: port.parse().ok()?, caller: token(caller)?, daemon: token(daemon)? })
        };
        parse(&std::fs::read_to_string(path)?).ok_or_else(|| io::Error::other("the file names no socket of brine's"))
    }

    fn write(&self, path: &Path) -> Result<()> {
        let start = format!("{FORMAT} {} ", self.port);
        private::write(path, &[start.as_bytes(), &self.caller, b" ", &self.daemon, b"\n"].concat(), Durability::Cached)
    }

    fn check_answer(&self, answer: &Token) -> io::Result<()> {
        match are_equal(answer, &self.daemon) {
            true => Ok(()),
            false => Err(io::Error::new(io::ErrorKind::ConnectionRefused, "another program has the daemon's port")),
        }
    }

    async fn admit(self, mut socket: Stream) -> io::Result<Stream> {
        let mut shown = [0; TOKEN_LENGTH];
        timeout(PATIENCE_OF_DAEMON, socket.read_exact(&mut shown)).await??;
        if !are_equal(&shown, &self.caller) {
            return Err(io::Error::other("its token is wrong"));
        }
        socket.set_nodelay(true)?;
        socket.write_all(&self.daemon).await.map(|()| socket)
    }
}

/// By their hashes, so that the time it takes tells nothing of the token.
fn are_equal(one: &Token, other: &Token) -> bool {
    digest(&SHA256, one).as_ref() == digest(&SHA256, other).as_ref()
}

fn new_token() -> Result<Token> {
    let (mut random, mut token) = ([0; TOKEN_LENGTH / 2], [0; TOKEN_LENGTH]);
    SystemRandom::new().fill(&mut random).map_err(|_| error!("the system gives no random numbers"))?;
    hex::encode_to_slice(random, &mut token).context(|| "cannot spell a token")?;
    Ok(token)
}

pub struct Listener {
    admitted: Mutex<mpsc::UnboundedReceiver<io::Result<Stream>>>,
    door: AbortHandle,
}

impl Listener {
    /// Listens with new tokens, in the place of any that an earlier daemon left behind.
    pub fn bind(path: &Path) -> Result<Listener> {
        let listening = || format!("cannot listen on loopback for {}", path.display());
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).context(listening)?;
        let port = listener.local_addr().context(listening)?.port();
        // Never read back: whoever can write to the folder could swap the file, and so choose the tokens.
        let endpoint = Endpoint { port, caller: new_token()?, daemon: new_token()? };
        endpoint.write(path)?;
        let listener = listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener));
        let (sender, admitted) = mpsc::unbounded_channel();
        let door = keep_door(listener.context(listening)?, endpoint, sender);
        Ok(Listener { admitted: Mutex::new(admitted), door: tokio::spawn(door).abort_handle() })
    }

    /// A connection and its user's id. Whoever can read the token counts as the owner. It is safe to cancel.
    pub async fn accept(&self) -> io::Result<(Stream, u32)> {
        let socket = self.admitted.lock().await.recv().await.ok_or(io::ErrorKind::BrokenPipe)??;
        Ok((socket, OWN_ID))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.door.abort();
    }
}

async fn keep_door(listener: TcpListener, endpoint: Endpoint, admitted: mpsc::UnboundedSender<io::Result<Stream>>) {
    let (mut greetings, mut strangers) = (JoinSet::new(), std::collections::VecDeque::<AbortHandle>::new());
    loop {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                let _ = admitted.send(Err(error));
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        while greetings.try_join_next().is_some() {}
        strangers.retain(|greeting| !greeting.is_finished());
        if strangers.len() >= MOST_STRANGERS {
            strangers.pop_front().inspect(|oldest| oldest.abort());
        }
        let admitted = admitted.clone();
        strangers.push_back(greetings.spawn(async move {
            match endpoint.admit(socket).await {
                Ok(socket) => drop(admitted.send(Ok(socket))),
                Err(error) => tracing::debug!("refused a caller on port {}: {error}", endpoint.port),
            }
        }));
    }
}

/// Nothing tells which user is at the other end of a port, so only administrators can connect.
pub fn share(_path: &Path, shared: bool) -> Result<()> {
    if shared {
        bail!("opening the master to other local users, as publisher_acl does, is not supported on Windows");
    }
    Ok(())
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    let (endpoint, mut answer) = (Endpoint::read(path)?, [0; TOKEN_LENGTH]);
    let mut socket = Stream::connect((Ipv4Addr::LOCALHOST, endpoint.port)).await?;
    socket.set_nodelay(true)?;
    socket.write_all(&endpoint.caller).await?;
    timeout(PATIENCE_OF_CALLER, socket.read_exact(&mut answer)).await??;
    endpoint.check_answer(&answer).map(|()| socket)
}

pub fn connect_blocking(path: &Path) -> io::Result<BlockingStream> {
    let (endpoint, mut answer) = (Endpoint::read(path)?, [0; TOKEN_LENGTH]);
    let mut socket = BlockingStream::connect((Ipv4Addr::LOCALHOST, endpoint.port))?;
    socket.set_nodelay(true)?;
    socket.write_all(&endpoint.caller)?;
    socket.set_read_timeout(Some(PATIENCE_OF_CALLER))?;
    socket.read_exact(&mut answer)?;
    socket.set_read_timeout(None)?;
    endpoint.check_answer(&answer).map(|()| socket)
}
