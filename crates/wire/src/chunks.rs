//! Messages inside the TLS stream. A large one travels in chunks with small ones between them, so that a big
//! return delays neither heartbeats nor other jobs.

use brine_data::{Result, bail};
use bytes::buf::Chain;
use bytes::{Buf, BufMut, Bytes};

use crate::Outbox;
use crate::zmtp::take;

pub const CHUNK: usize = 32 << 10;
const HEADER: usize = 3;
/// Fewer would spend more on system calls than on encryption.
const CHUNKS_AT_ONCE: usize = 4;

const WHOLE: u8 = 0;
const PART: u8 = 1;
const LAST_PART: u8 = 2;

#[derive(Default)]
pub struct Splitter {
    bulk: Option<Chain<Bytes, Bytes>>,
}

impl Splitter {
    /// The next chunks to send: about `CHUNK` bytes of small messages, and a few chunks of a large one.
    pub fn next(&mut self, outbox: &Outbox) -> Vec<u8> {
        let mut out = Vec::new();
        while out.len() < CHUNK
            && let Some(packet) = outbox.take_quick()
        {
            write_chunk(&mut out, WHOLE, packet.head.chain(packet.body));
        }
        let bulk = self.bulk.take().or_else(|| outbox.take_bulk().map(|packet| packet.head.chain(packet.body)));
        if let Some(mut rest) = bulk {
            let chunks = rest.remaining().div_ceil(CHUNK).min(CHUNKS_AT_ONCE);
            out.reserve(rest.remaining().min(chunks * CHUNK) + chunks * HEADER);
            for _ in 0..chunks {
                let kind = if rest.remaining() > CHUNK { PART } else { LAST_PART };
                write_chunk(&mut out, kind, (&mut rest).take(CHUNK));
            }
            self.bulk = Some(rest).filter(Buf::has_remaining);
        }
        out
    }
}

fn write_chunk(out: &mut Vec<u8>, kind: u8, contents: impl Buf) {
    out.reserve(HEADER + contents.remaining());
    out.push(kind);
    out.put_u16(contents.remaining() as u16);
    out.put(contents);
}

pub struct Joiner {
    pub longest_message: usize,
    header: Vec<u8>,
    left: usize,
    small: Vec<u8>,
    large: Vec<u8>,
}

impl Joiner {
    pub fn new(longest_message: usize) -> Joiner {
        Joiner { longest_message, header: Vec::new(), left: 0, small: Vec::new(), large: Vec::new() }
    }

    pub fn is_in_large_message(&self) -> bool {
        !self.large.is_empty()
    }

    /// Consumes `input` up to the end of the next message. `None` means that all of it is used up.
    pub fn next(&mut self, input: &mut &[u8]) -> Result<Option<Bytes>> {
        loop {
            let was_in_header = self.header.len() < HEADER;
            self.header.extend(take(input, HEADER - self.header.len()));
            let [kind, high, low] = self.header[..] else { return Ok(None) };
            let message = if kind == WHOLE { &mut self.small } else { &mut self.large };
            if was_in_header {
                self.left = usize::from(u16::from_be_bytes([high, low]));
                if kind > LAST_PART || self.left == 0 {
                    bail!("the peer sent a malformed chunk");
                } else if message.len() + self.left > self.longest_message {
                    bail!("the peer sent a message of more than {} bytes", self.longest_message);
                }
            }
            let bytes = take(input, self.left);
            message.extend(bytes);
            self.left -= bytes.len();
            if self.left > 0 {
                return Ok(None);
            }
            self.header.clear();
            if kind != PART {
                return Ok(Some(std::mem::take(message).into()));
            }
        }
    }
}
