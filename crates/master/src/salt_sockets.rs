//! Salt's two event sockets, for listeners that were written for Salt.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::Path;

use brine_data::{Context, Map, Result, Value, map, msgpack};
use brine_wire::time::{calendar_micros, stamp};

const PULL: &str = "master_event_pull.ipc";

/// Fires an event from outside the daemon.
pub fn fire(sock_dir: &Path, tag: &str, mut data: Map) -> Result<()> {
    data.insert("_stamp", stamp(calendar_micros()));
    let frame = frame(tag, &data)?;
    let length = u32::try_from(frame.len()).context(|| "the event is too large")?;
    let path = sock_dir.join(PULL);
    let sent = UnixStream::connect(&path)
        .and_then(|mut socket| socket.write_all(&[&length.to_be_bytes(), &frame[..]].concat()));
    sent.context(|| format!("cannot write to {}", path.display()))
}

pub fn frame(tag: &str, data: &Map) -> Result<Vec<u8>> {
    let body = [tag.as_bytes(), b"\n\n", &msgpack::encode(data)?].concat();
    msgpack::encode(&map! { "head" => Map::new(), "body" => Value::Bytes(body) })
}
