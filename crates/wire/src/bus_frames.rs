//! The framing of a daemon's event sockets: Salt's two, and the ZeroMQ one. `docs/events.md` describes both.

use std::collections::HashMap;
use std::io::{self, Read};

use brine_data::{Context, Map, Result, Value, bail, error};
use bytes::Bytes;
use serde::de::IgnoredAny;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::mpsc;

use crate::body;
use crate::local::PROTOCOL;
use crate::zmtp::{self, Decoder, Role};

const SALT_OPENING: &[u8] = b"\x82\xa4head\x80\xa4body\xc6";
const LONGEST_TAG: usize = 1024;
const MOST_FRAMES: usize = 8;

/// A line feed in a tag would let its sender write the event's data too.
pub fn check_tag(tag: &str) -> Result<()> {
    if tag.is_empty() || tag.len() > LONGEST_TAG || tag.contains(char::is_control) {
        bail!("an event's tag must have 1 to {LONGEST_TAG} bytes and no control characters");
    }
    Ok(())
}

/// For a tag that holds text from outside, such as a file's name.
pub fn tidy_tag(tag: &str) -> String {
    let tag = tag.replace(char::is_control, "?");
    tag.char_indices()
        .take_while(|(at, letter)| at + letter.len_utf8() <= LONGEST_TAG)
        .map(|(_, letter)| letter)
        .collect()
}

/// All of a frame of Salt's that comes before the data: `{"head": {}, "body": <tag, two line feeds, ...`.
pub fn salt_head(tag: &str, data_length: usize) -> Bytes {
    let length = u32::try_from(tag.len() + 2 + data_length).unwrap_or(u32::MAX);
    [SALT_OPENING, &length.to_be_bytes(), tag.as_bytes(), b"\n\n"].concat().into()
}

/// The tag and the data of a frame of Salt's.
pub fn open_salt_frame(frame: &[u8]) -> Result<(String, Bytes)> {
    let Some(Value::Bytes(body)) = body::decode::<Map>(frame)?.remove("body") else { bail!("it has no body") };
    let (tag, data) = split_salt_body(body)?;
    // Salt's own client can send types that no `Value` holds, so the data is passed on as it came.
    body::decode::<HashMap<Value, IgnoredAny>>(&data)?;
    Ok((tag, data))
}

/// The next event on a brine daemon's socket for Salt's listeners.
pub fn read_salt_frame(socket: &mut impl Read) -> Result<(String, Bytes)> {
    let mut read = || {
        let (mut opening, mut length, mut body) = ([0; SALT_OPENING.len()], [0; 4], Vec::new());
        socket.read_exact(&mut opening)?;
        if opening != SALT_OPENING {
            return Err(io::Error::other("it is not a brine daemon's"));
        }
        socket.read_exact(&mut length)?;
        socket.by_ref().take(u32::from_be_bytes(length).into()).read_to_end(&mut body).map(|_| body)
    };
    split_salt_body(read().context(|| "cannot read from the event socket")?)
}

fn split_salt_body(body: Vec<u8>) -> Result<(String, Bytes)> {
    let split = body.windows(2).position(|pair| pair == b"\n\n").ok_or_else(|| error!("it has no tag"))?;
    Ok((String::from_utf8_lossy(&body[..split]).into_owned(), Bytes::from(body).slice(split + 2..)))
}

/// Reads a ZeroMQ peer's messages, each as its frames, until it leaves.
pub async fn read_messages(
    mut socket: impl AsyncRead + Unpin,
    longest: usize,
    messages: mpsc::Sender<Vec<Vec<u8>>>,
) -> Result<()> {
    let (mut decoder, mut buffer) = (Decoder::new(Role::Router, longest), vec![0; 16 << 10]);
    let (mut frames, mut frame, mut size) = (Vec::new(), Vec::new(), 0);
    // A reset is how a command usually leaves.
    while let Ok(count @ 1..) = socket.read(&mut buffer).await {
        let mut input = &buffer[..count];
        while let Some(piece) = decoder.next(&mut input)? {
            size += piece.bytes.len();
            if size > longest || frames.len() >= MOST_FRAMES {
                bail!("a request may have {MOST_FRAMES} frames and {longest} bytes");
            }
            frame.extend(piece.bytes);
            if piece.ends_frame {
                frames.push(std::mem::take(&mut frame));
            }
            if piece.ends_message {
                size = 0;
                messages.send(std::mem::take(&mut frames)).await.context(|| "it was idle for too long")?;
            }
        }
    }
    Ok(())
}

/// The frames that start each reply, ready to send, and the request.
pub fn open_message(mut frames: Vec<Vec<u8>>) -> (Bytes, Result<Vec<u8>>) {
    let (request, protocol) = (frames.pop(), frames.pop());
    let mut envelope = Vec::new();
    for frame in frames {
        zmtp::write_header(&mut envelope, frame.len(), true);
        envelope.extend(frame);
    }
    let request = request.filter(|_| protocol.as_deref() == Some(PROTOCOL));
    (envelope.into(), request.ok_or_else(|| error!("a request is two frames: 'brine/1' and a mapping")))
}
