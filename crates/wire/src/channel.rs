//! One connection between a minion and its master: TCP, then ZMTP frames, then TLS, then chunks of messages.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{BufRead, ErrorKind, Write};
use std::sync::Arc;
use std::time::Duration;

use brine_data::{Context, Result, bail, error};
use bytes::{Buf, Bytes};
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep_until};

use crate::chunks::{Joiner, Splitter};
use crate::zmtp::{self, Decoder, Role};
use crate::{Outbox, PublicKey, message};

/// How often a minion sends a ping.
pub const HEARTBEAT: Duration = Duration::from_secs(10);
/// A peer that neither sends nor takes a byte for this long is gone.
const SILENCE: Duration = Duration::from_secs(30);

const LONGEST_FRAME: usize = 256 << 10;
const LONGEST_MESSAGE_FROM_A_STRANGER: usize = 4 << 10;
const OUTBOX_LIMIT: usize = 64 << 20;

thread_local! {
    /// Shared, so that an idle connection holds no buffer.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; 64 << 10]);
}

pub struct Channel {
    socket: TcpStream,
    frames: Decoder,
    tls: rustls::Connection,
    joiner: Joiner,
    splitter: Splitter,
    inbox: VecDeque<Bytes>,
    outbox: Arc<Outbox>,
    unsent: Bytes,
    last_read: Instant,
    last_written: Instant,
}

impl Channel {
    pub(crate) async fn open(socket: TcpStream, role: Role, mut tls: rustls::Connection) -> Result<(Self, PublicKey)> {
        socket.set_nodelay(true).context(|| "cannot set up the connection")?;
        // The splitter hands over a bounded amount at a time.
        tls.set_buffer_limit(None);
        let mut channel = Channel {
            socket,
            frames: Decoder::new(role, LONGEST_FRAME),
            tls,
            joiner: Joiner::new(LONGEST_MESSAGE_FROM_A_STRANGER),
            splitter: Splitter::default(),
            inbox: VecDeque::new(),
            outbox: Outbox::with_bulk_lane(OUTBOX_LIMIT),
            unsent: role.opening().into(),
            last_read: Instant::now(),
            last_written: Instant::now(),
        };
        while channel.tls.is_handshaking() {
            channel.pump().await?;
        }
        let key = channel.tls.peer_certificates().and_then(<[_]>::first);
        let key = PublicKey::from_der(key.ok_or_else(|| error!("the peer showed no key"))?)?;
        Ok((channel, key))
    }

    /// Lifts the small limit on messages, once the peer is trusted.
    pub fn allow(&mut self, longest_message: usize) {
        self.joiner.longest_message = longest_message;
    }

    /// What is put here is written while [`Channel::receive`] or [`Channel::flush`] is awaited.
    pub fn outbox(&self) -> &Arc<Outbox> {
        &self.outbox
    }

    /// The next message and its body. It is safe to cancel. Any error ends the connection.
    pub async fn receive<M: DeserializeOwned>(&mut self) -> Result<(M, Bytes)> {
        loop {
            if let Some(bytes) = self.inbox.pop_front() {
                return message::unpack(bytes);
            }
            self.pump().await?;
        }
    }

    pub async fn flush(&mut self) -> Result<()> {
        loop {
            self.refill()?;
            if self.unsent.is_empty() {
                return Ok(());
            }
            let ready = tokio::time::timeout(SILENCE, self.socket.writable()).await;
            ready.map_err(|_| error!("the peer has stopped reading"))?.context(|| "the connection failed")?;
            self.write()?;
        }
    }

    async fn pump(&mut self) -> Result<()> {
        self.refill()?;
        if self.unsent.is_empty()
            && let Some(reason) = self.outbox.finished()
        {
            bail!("{reason}");
        }
        self.write()?;
        self.refill()?;
        let writing = !self.unsent.is_empty();
        let last_sign_of_life = if writing { self.last_read.min(self.last_written) } else { self.last_read };
        tokio::select! {
            biased;
            ready = self.socket.readable() => ready.context(|| "the connection failed").and_then(|()| self.read()),
            _ = self.socket.writable(), if writing => Ok(()),
            () = std::future::ready(()), if !writing && self.outbox.finished().is_some() => Ok(()),
            () = self.outbox.changed() => Ok(()),
            () = sleep_until(last_sign_of_life + SILENCE) => bail!("no sign of life for {} s", SILENCE.as_secs()),
        }
    }

    /// Makes the next frame, once the last has gone.
    fn refill(&mut self) -> Result<()> {
        if !self.unsent.is_empty() {
            return Ok(());
        }
        let plain = self.splitter.next(&self.outbox);
        if !plain.is_empty() {
            self.tls.writer().write_all(&plain).context(|| "TLS failed")?;
        }
        let mut records = Vec::new();
        while self.tls.wants_write() {
            self.tls.write_tls(&mut records).context(|| "TLS failed")?;
        }
        if !records.is_empty() {
            let mut frame = Vec::with_capacity(records.len() + 9);
            zmtp::write_header(&mut frame, records.len(), false);
            frame.extend(records);
            (self.unsent, self.last_written) = (frame.into(), Instant::now());
        }
        Ok(())
    }

    fn write(&mut self) -> Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        match self.socket.try_write(&self.unsent) {
            Ok(count) if count == self.unsent.len() => self.unsent = Bytes::new(),
            Ok(count) => {
                self.unsent.advance(count);
                self.last_written = Instant::now();
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => bail!("the connection failed: {error}"),
        }
        Ok(())
    }

    fn read(&mut self) -> Result<()> {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut input = match self.socket.try_read(scratch) {
                Ok(0) => bail!("the peer closed the connection"),
                Ok(count) => &scratch[..count],
                Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
                Err(error) => bail!("the connection failed: {error}"),
            };
            self.last_read = Instant::now();
            while let Some(piece) = self.frames.next(&mut input)? {
                self.decrypt(piece.bytes)?;
            }
            Ok(())
        })
    }

    fn decrypt(&mut self, mut records: &[u8]) -> Result<()> {
        while !records.is_empty() {
            if self.tls.read_tls(&mut records).context(|| "TLS failed")? == 0 {
                bail!("the peer closed the connection");
            }
            self.tls.process_new_packets().context(|| "TLS failed")?;
            let mut reader = self.tls.reader();
            while let Ok(mut plain @ [_, ..]) = reader.fill_buf() {
                let count = plain.len();
                while let Some(message) = self.joiner.next(&mut plain)? {
                    self.inbox.push_back(message);
                }
                reader.consume(count);
            }
        }
        Ok(())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.outbox.close("the connection has ended");
    }
}
