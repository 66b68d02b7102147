//! ZMTP 3.0 with the NULL mechanism, for ROUTER and DEALER sockets. The decoder passes a frame on as it arrives
//! and reserves nothing for a declared length, which is why the `zeromq` crate does not face the network.

use brine_data::{Result, bail};

const GREETING_LENGTH: usize = 64;
const MECHANISM: std::ops::Range<usize> = 12..32;
const LONGEST_COMMAND: u64 = 1024;

pub(crate) const LONGEST_HEADER: usize = 9;

const MORE: u8 = 1;
const LONG: u8 = 2;
const COMMAND: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Router,
    Dealer,
}

impl Role {
    /// The greeting and the READY command, with which a connection opens.
    pub fn opening(self) -> Vec<u8> {
        let mut bytes = vec![0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0x7f, 3, 0];
        bytes.extend(b"NULL");
        bytes.resize(GREETING_LENGTH, 0);
        let name: &[u8] = if self == Role::Router { b"ROUTER" } else { b"DEALER" };
        let ready = [b"\x05READY\x0bSocket-Type\0\0\0\x06", name].concat();
        bytes.extend([COMMAND, ready.len() as u8]);
        bytes.extend(ready);
        bytes
    }

    fn talks_to(self, socket_type: &[u8]) -> bool {
        match self {
            Role::Router => matches!(socket_type, b"DEALER" | b"REQ"),
            Role::Dealer => socket_type == b"ROUTER",
        }
    }
}

/// Appends the header of a frame of `length` bytes.
pub fn write_header(out: &mut Vec<u8>, length: usize, more: bool) {
    let flags = if more { MORE } else { 0 };
    if let Ok(short) = u8::try_from(length) {
        out.extend([flags, short]);
    } else {
        out.push(flags | LONG);
        out.extend((length as u64).to_be_bytes());
    }
}

/// Some of a frame's contents.
#[derive(Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    pub bytes: &'a [u8],
    pub ends_frame: bool,
    pub ends_message: bool,
}

pub struct Decoder {
    role: Role,
    longest_frame: u64,
    state: State,
    ready: bool,
    /// The part of a greeting, header or command that has arrived.
    partial: Vec<u8>,
}

#[derive(Clone, Copy)]
enum State {
    Greeting,
    Header,
    Command { length: usize },
    Body { left: u64, more: bool },
}

impl Decoder {
    pub fn new(role: Role, longest_frame: usize) -> Decoder {
        Decoder { role, longest_frame: longest_frame as u64, state: State::Greeting, ready: false, partial: Vec::new() }
    }

    /// Consumes `input` up to the end of the next piece. `None` means that all of it is used up.
    pub fn next<'a>(&mut self, input: &mut &'a [u8]) -> Result<Option<Piece<'a>>> {
        loop {
            let complete = match self.state {
                State::Greeting => self.read_greeting(input)?,
                State::Header => self.read_header(input)?,
                State::Command { length } => self.read_command(input, length)?,
                State::Body { left, .. } if left > 0 && input.is_empty() => false,
                State::Body { left, more } => {
                    let bytes = take(input, usize::try_from(left).unwrap_or(usize::MAX));
                    let left = left - bytes.len() as u64;
                    self.state = if left == 0 { State::Header } else { State::Body { left, more } };
                    return Ok(Some(Piece { bytes, ends_frame: left == 0, ends_message: left == 0 && !more }));
                }
            };
            if !complete {
                return Ok(None);
            }
            self.partial.clear();
        }
    }

    fn gather(&mut self, input: &mut &[u8], length: usize) -> bool {
        let missing = length.saturating_sub(self.partial.len());
        self.partial.extend(take(input, missing));
        self.partial.len() >= length
    }

    fn read_greeting(&mut self, input: &mut &[u8]) -> Result<bool> {
        let complete = self.gather(input, GREETING_LENGTH);
        let seen = |at: usize, fits: fn(&u8) -> bool| self.partial.get(at).is_none_or(fits);
        if !(seen(0, |byte| *byte == 0xff) && seen(9, |byte| byte & 1 == 1) && seen(10, |major| *major >= 3)) {
            bail!("the peer does not speak ZMTP 3");
        }
        if complete {
            if !self.partial[MECHANISM].starts_with(b"NULL\0") {
                bail!("the peer asks for a ZMTP mechanism other than NULL");
            }
            self.state = State::Header;
        }
        Ok(complete)
    }

    fn read_header(&mut self, input: &mut &[u8]) -> Result<bool> {
        if !self.gather(input, 2) {
            return Ok(false);
        }
        let flags = self.partial[0];
        if flags & LONG != 0 && !self.gather(input, LONGEST_HEADER) {
            return Ok(false);
        }
        let length = self.partial[1..].iter().fold(0, |length, byte| length << 8 | u64::from(*byte));
        let command = flags & COMMAND != 0;
        let longest = if command { LONGEST_COMMAND } else { self.longest_frame };
        if flags & !(MORE | LONG | COMMAND) != 0 || !(command || self.ready) {
            bail!("the peer sent a malformed ZMTP frame");
        } else if length > longest {
            bail!("the peer announced a frame of {length} bytes; the limit is {longest}");
        }
        self.state = match command {
            true => State::Command { length: length as usize },
            false => State::Body { left: length, more: flags & MORE != 0 },
        };
        Ok(true)
    }

    /// Commands after the first carry nothing that these sockets need.
    fn read_command(&mut self, input: &mut &[u8], length: usize) -> Result<bool> {
        if !self.gather(input, length) {
            return Ok(false);
        }
        if !self.ready && !socket_type(&self.partial).is_some_and(|name| self.role.talks_to(name)) {
            bail!("the peer is the wrong kind of ZeroMQ socket");
        }
        (self.ready, self.state) = (true, State::Header);
        Ok(true)
    }
}

pub(crate) fn take<'a>(input: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    let (taken, rest) = input.split_at(at_most.min(input.len()));
    *input = rest;
    taken
}

fn socket_type(command: &[u8]) -> Option<&[u8]> {
    let mut properties = command.strip_prefix(b"\x05READY")?;
    loop {
        let (length, rest) = properties.split_first()?;
        let (name, rest) = rest.split_at_checked(usize::from(*length))?;
        let (length, rest) = rest.split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        if name.eq_ignore_ascii_case(b"Socket-Type") {
            return Some(value);
        }
        properties = rest;
    }
}
