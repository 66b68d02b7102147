//! A DEALER with brine's own framing. The `zeromq` crate cannot show the token that the master's port asks for.

use std::collections::VecDeque;
use std::path::Path;

use brine_data::Result;
use brine_system::ipc;
use brine_wire::local::PROTOCOL;
use brine_wire::zmtp::{self, Decoder, Role};
use bytes::Bytes;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::{lost, unreachable};

pub struct Dealer {
    socket: ipc::Stream,
    decoder: Decoder,
    buffer: Vec<u8>,
    /// A request has no envelope, so a reply is one frame.
    arriving: Vec<u8>,
    arrived: VecDeque<Bytes>,
}

impl Dealer {
    pub async fn open(path: &Path, request: Vec<u8>) -> Result<Dealer> {
        let mut socket = ipc::connect(path).await.map_err(|cause| unreachable(path, &cause))?;
        let mut bytes = Role::Dealer.opening();
        for (frame, more) in [(PROTOCOL, true), (&request[..], false)] {
            zmtp::write_header(&mut bytes, frame.len(), more);
            bytes.extend(frame);
        }
        socket.write_all(&bytes).await.map_err(|cause| unreachable(path, &cause))?;
        let decoder = Decoder::new(Role::Dealer, usize::MAX);
        Ok(Dealer { socket, decoder, buffer: vec![0; 64 << 10], arriving: Vec::new(), arrived: VecDeque::new() })
    }

    /// It is safe to cancel.
    pub async fn receive(&mut self) -> Result<Bytes> {
        loop {
            if let Some(reply) = self.arrived.pop_front() {
                return Ok(reply);
            }
            let Ok(count @ 1..) = self.socket.read(&mut self.buffer).await else { return Err(lost()) };
            let mut input = &self.buffer[..count];
            while let Some(piece) = self.decoder.next(&mut input)? {
                self.arriving.extend(piece.bytes);
                if piece.ends_message {
                    self.arrived.push_back(std::mem::take(&mut self.arriving).into());
                }
            }
        }
    }
}
