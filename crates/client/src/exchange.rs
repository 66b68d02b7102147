//! One request and its replies, over a ZeroMQ DEALER socket.

use std::io;
use std::path::Path;

use brine_data::{Context, Error, Result, error, msgpack};
use brine_wire::local::{PROTOCOL, Reply, Request};
use bytes::Bytes;
use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use zeromq::{DealerSocket, Socket, SocketEvent, SocketRecv, SocketSend, ZmqMessage};

pub struct Exchange {
    socket: DealerSocket,
    /// Ends when the connection does, which the socket's `recv` would never report.
    closed: JoinHandle<()>,
}

impl Exchange {
    pub async fn open(path: &Path, request: &Request) -> Result<Exchange> {
        // The socket would wait for a master to appear, and could not say why there is none.
        UnixStream::connect(path).await.map_err(|cause| unreachable(path, &cause))?;
        let mut socket = DealerSocket::new();
        let mut monitor = socket.monitor();
        let reaching = || format!("cannot reach the master at {}", path.display());
        socket.connect(&format!("ipc://{}", path.display())).await.context(reaching)?;
        let mut message = ZmqMessage::from(Bytes::from_static(PROTOCOL));
        message.push_back(msgpack::encode(request)?.into());
        socket.send(message).await.context(reaching)?;
        let closed = tokio::spawn(async move {
            while monitor.recv().await.is_ok_and(|event| !matches!(event, SocketEvent::Disconnected(_))) {}
        });
        Ok(Exchange { socket, closed })
    }

    pub async fn next(&mut self) -> Result<Reply> {
        loop {
            match msgpack::decode(&self.receive().await?)? {
                Reply::Error { error } => return Err(error),
                Reply::Unknown => {}
                reply => return Ok(reply),
            }
        }
    }

    /// One reply as it came. It fails only if the connection does.
    pub async fn receive(&mut self) -> Result<Bytes> {
        if self.closed.is_finished() {
            return Err(lost());
        }
        let message = tokio::select! {
            biased;
            message = self.socket.recv() => message.map_err(|_| lost())?,
            _ = &mut self.closed => return Err(lost()),
        };
        message.get(0).cloned().ok_or_else(unexpected)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.closed.abort();
    }
}

pub fn unexpected() -> Error {
    error!("the master's reply does not fit the request")
}

fn lost() -> Error {
    error!("the connection to the master was lost").with_hint("its log says why; jobs that it had stored carry on")
}

fn unreachable(path: &Path, cause: &io::Error) -> Error {
    error!("cannot reach the master at {}: {cause}", path.display()).with_hint(match cause.kind() {
        io::ErrorKind::PermissionDenied => "run this as the user that the master runs as",
        _ => "check that the master is running, and that this command reads the same configuration (-c)",
    })
}
