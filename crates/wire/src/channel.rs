//! One connection between a minion and its master: TCP, then ZMTP frames, then TLS, then chunks of messages.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{self, Poll, ready};
use std::time::Duration;

use brine_data::{Context, Result, bail, error};
use bytes::{Buf, Bytes};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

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
/// The most that is read at once: while only brief messages are expected, and otherwise.
const GLANCE: usize = 2 << 10;
const GULP: usize = 128 << 10;

thread_local! {
    /// Shared, so that an idle connection holds no buffer.
    static SCRATCH: RefCell<Vec<u8>> = RefCell::new(vec![0; GULP]);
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
    /// Never later than the peer is to be given up. It is moved only when it rings, which spares each message a timer.
    alarm: Pin<Box<Sleep>>,
    /// Whether the last read took all that it could.
    brimming: bool,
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
            alarm: Box::pin(sleep(SILENCE)),
            brimming: false,
        };
        while channel.tls.is_handshaking() {
            channel.pump(GULP).await?;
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
            self.pump(GULP).await?;
        }
    }

    /// As [`Channel::receive`], but `None` as soon as the peer has much to say. The rest then waits in the socket,
    /// where it holds the peer back and takes none of this process's memory.
    pub async fn receive_if_brief<M: DeserializeOwned>(&mut self) -> Result<Option<(M, Bytes)>> {
        loop {
            match self.inbox.pop_front() {
                Some(bytes) => return message::unpack(bytes).map(Some),
                None if self.brimming => return Ok(None),
                None => self.pump(GLANCE).await?,
            }
        }
    }

    /// Whether messages have arrived that are not yet received, or a large one is on its way.
    pub fn has_more(&self) -> bool {
        !self.inbox.is_empty() || self.brimming || self.joiner.is_in_large_message()
    }

    /// Writes all that is put in the outbox, and reads nothing. It is safe to cancel.
    pub async fn only_send(&mut self) -> Result<Infallible> {
        loop {
            self.flush().await?;
            self.outbox.changed().await;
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

    async fn pump(&mut self, most: usize) -> Result<()> {
        self.refill()?;
        if self.unsent.is_empty()
            && let Some(reason) = self.outbox.finished()
        {
            bail!("{reason}");
        }
        self.write()?;
        self.refill()?;
        let writing = !self.unsent.is_empty();
        let outbox = self.outbox.clone();
        let mut changed = pin!(outbox.changed());
        poll_fn(|task| {
            if let Poll::Ready(read) = self.poll_read(task, most) {
                return Poll::Ready(read);
            }
            let can_go_on =
                if writing { self.socket.poll_write_ready(task).is_ready() } else { outbox.finished().is_some() };
            if can_go_on || changed.as_mut().poll(task).is_ready() {
                return Poll::Ready(Ok(()));
            }
            self.poll_silence(task, writing)
        })
        .await
    }

    fn poll_silence(&mut self, task: &mut task::Context<'_>, writing: bool) -> Poll<Result<()>> {
        loop {
            ready!(self.alarm.as_mut().poll(task));
            let last_sign_of_life = if writing { self.last_read.min(self.last_written) } else { self.last_read };
            if last_sign_of_life.elapsed() >= SILENCE {
                return Poll::Ready(Err(error!("no sign of life for {} s", SILENCE.as_secs())));
            }
            self.alarm.as_mut().reset(last_sign_of_life + SILENCE);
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
        if self.tls.wants_write() {
            // The records are written behind room for the longest header, and the real one is put up against them.
            let mut frame = Vec::with_capacity(plain.len() + plain.len() / 256 + 64);
            frame.resize(zmtp::LONGEST_HEADER, 0);
            while self.tls.wants_write() {
                self.tls.write_tls(&mut frame).context(|| "TLS failed")?;
            }
            let mut header = Vec::with_capacity(zmtp::LONGEST_HEADER);
            zmtp::write_header(&mut header, frame.len() - zmtp::LONGEST_HEADER, false);
            let start = zmtp::LONGEST_HEADER - header.len();
            frame[start..zmtp::LONGEST_HEADER].copy_from_slice(&header);
            (self.unsent, self.last_written) = (frame.into(), Instant::now());
            self.unsent.advance(start);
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

    /// Through `AsyncRead`, which takes a short read to mean that the socket is empty, and so saves a second call.
    fn poll_read(&mut self, task: &mut task::Context<'_>, most: usize) -> Poll<Result<()>> {
        SCRATCH.with_borrow_mut(|scratch| {
            let mut buffer = ReadBuf::new(&mut scratch[..most]);
            let read = ready!(Pin::new(&mut self.socket).poll_read(task, &mut buffer));
            self.brimming = buffer.remaining() == 0;
            Poll::Ready(read.context(|| "the connection failed").and_then(|()| self.take_in(buffer.filled())))
        })
    }

    fn take_in(&mut self, mut input: &[u8]) -> Result<()> {
        if input.is_empty() {
            bail!("the peer closed the connection");
        }
        self.last_read = Instant::now();
        while let Some(piece) = self.frames.next(&mut input)? {
            self.decrypt(piece.bytes)?;
        }
        if !self.inbox.is_empty() {
            // rustls shrinks its buffer only before a read, and an idle connection would keep one for a whole record.
            let _ = self.tls.read_tls(&mut NothingYet);
        }
        Ok(())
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

struct NothingYet;

impl Read for NothingYet {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(ErrorKind::WouldBlock.into())
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.outbox.close("the connection has ended");
    }
}
