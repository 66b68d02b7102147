//! The DEALER of the `zeromq` crate, on the master's Unix socket.

use std::path::Path;

use brine_data::{Context, Result};
use brine_wire::local::PROTOCOL;
use bytes::Bytes;
use tokio::net::UnixStream;
use tokio::task::JoinHandle;
use zeromq::{DealerSocket, Socket, SocketEvent, SocketRecv, SocketSend, ZmqMessage};

use super::{lost, unexpected, unreachable};

pub struct Dealer {
    socket: DealerSocket,
    /// Ends when the connection does, which the socket's `recv` would never report.
    closed: JoinHandle<()>,
}

impl Dealer {
    pub async fn open(path: &Path, request: Vec<u8>) -> Result<Dealer> {
        // The socket would wait for a master to appear, and could not say why there is none.
        UnixStream::connect(path).await.map_err(|cause| unreachable(path, &cause))?;
        let mut socket = DealerSocket::new();
        let mut monitor = socket.monitor();
        let reaching = || format!("cannot reach the master at {}", path.display());
        socket.connect(&format!("ipc://{}", path.display())).await.context(reaching)?;
        let mut message = ZmqMessage::from(Bytes::from_static(PROTOCOL));
        message.push_back(request.into());
        socket.send(message).await.context(reaching)?;
        let closed = tokio::spawn(async move {
            while monitor.recv().await.is_ok_and(|event| !matches!(event, SocketEvent::Disconnected(_))) {}
        });
        Ok(Dealer { socket, closed })
    }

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

impl Drop for Dealer {
    fn drop(&mut self) {
        self.closed.abort();
    }
}
