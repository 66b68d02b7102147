//! What both daemons need to serve local sockets and signals.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use brine_data::{Context, Result, bail};
pub use brine_system::Signal;
use brine_system::daemon;
use brine_system::ipc::{self, Listener, Stream};
pub use brine_system::signals::Signals;
use bytes::{Buf, BufMut, Bytes};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::Outbox;

/// Accepting fails when descriptors run out, and trying again at once would spin.
pub const PAUSE_AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// A socket for this user and root alone. Its file is removed when it is dropped.
pub struct PrivateListener {
    listener: Listener,
    path: PathBuf,
}

impl PrivateListener {
    pub fn bind(path: &Path) -> Result<PrivateListener> {
        Ok(PrivateListener { listener: Listener::bind(path)?, path: path.to_owned() })
    }

    /// Opens the socket to other users, for [`PrivateListener::accept_anyone`], or closes it to them again.
    pub fn share(&self, shared: bool) -> Result<()> {
        ipc::share(&self.path, shared)
    }

    /// A connection of the owner's. It is safe to cancel.
    pub async fn accept(&self) -> Stream {
        loop {
            match self.accept_anyone().await {
                (socket, uid) if daemon::is_owner(uid) => return socket,
                (_, uid) => tracing::warn!("refused user {uid} on {}", self.path.display()),
            }
        }
    }

    /// A connection and its user's id, as the kernel gives it. It is safe to cancel.
    pub async fn accept_anyone(&self) -> (Stream, u32) {
        loop {
            match self.listener.accept().await {
                Ok(accepted) => return accepted,
                Err(error) => {
                    tracing::warn!("cannot accept a connection on {}: {error}", self.path.display());
                    tokio::time::sleep(PAUSE_AFTER_FAILED_ACCEPT).await;
                }
            }
        }
    }
}

impl Drop for PrivateListener {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Writes an outbox to a socket until one of them is closed, and says why it stopped. A reader may pause for as
/// long as it likes, as behind a pager, unless the outbox has overflowed.
pub async fn drain(outbox: &Outbox, mut socket: impl AsyncWrite + Unpin) -> String {
    const GATHERED: usize = 64 << 10;
    const PATIENCE: Duration = Duration::from_secs(30);
    loop {
        let (mut small, mut large) = (Vec::new(), Bytes::new());
        while small.len() < GATHERED
            && large.is_empty()
            && let Some(packet) = outbox.take_quick()
        {
            small.put(packet.head);
            if packet.body.len() > GATHERED { large = packet.body } else { small.put(packet.body) }
        }
        let mut unsent = Bytes::from(small).chain(large);
        if !unsent.has_remaining() {
            match outbox.finished() {
                Some(reason) => return reason.to_owned(),
                None => outbox.changed().await,
            }
        }
        while unsent.has_remaining() {
            match (tokio::time::timeout(PATIENCE, socket.write_buf(&mut unsent)).await, outbox.closed()) {
                (Ok(Err(error)), _) => return error.to_string(),
                (Err(_), Some(reason)) => return reason.to_owned(),
                _ => {}
            }
        }
    }
}

/// Reads a length of four bytes and then that many. `None` means that the peer has gone.
pub async fn read_counted(socket: &mut (impl AsyncRead + Unpin), longest: usize) -> Result<Option<Bytes>> {
    let length = match socket.read_u32().await {
        Err(error) if matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset) => {
            return Ok(None);
        }
        length => length.context(|| "cannot read from the socket")? as usize,
    };
    if length > longest {
        bail!("a message of {length} bytes is over the limit of {longest}");
    }
    let mut bytes = Vec::with_capacity(length.min(1 << 20));
    socket.take(length as u64).read_to_end(&mut bytes).await.context(|| "cannot read from the socket")?;
    Ok((bytes.len() == length).then(|| bytes.into()))
}
