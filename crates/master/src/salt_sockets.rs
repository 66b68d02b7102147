//! Salt's two event sockets, for listeners that were written for Salt.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use brine_data::{Context, Map, Result, Value, msgpack};
use brine_system::ipc;
use brine_wire::body;
use brine_wire::bus_frames::{open_salt_frame, salt_head};
use brine_wire::local::Gap;
use brine_wire::sockets::{PrivateListener, read_counted};
use brine_wire::time::{calendar_micros, stamp};
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};

use crate::Master;
use crate::bus::{Heard, Reader};

const PULL: &str = "master_event_pull.ipc";
const PUBLISH: &str = "master_event_pub.ipc";
/// Room for the tag and the frame around an event's data.
const FRAMING: usize = 4096;

pub struct SaltSockets {
    pull: PrivateListener,
    publish: PrivateListener,
}

impl SaltSockets {
    pub fn bind(sock_dir: &Path) -> Result<SaltSockets> {
        let publish = PrivateListener::bind(&sock_dir.join(PUBLISH))?;
        Ok(SaltSockets { publish, pull: PrivateListener::bind(&sock_dir.join(PULL))? })
    }

    pub async fn serve(self, master: Arc<Master>) {
        loop {
            // Listeners first, so that one who connects and then fires hears its own event.
            tokio::select! {
                biased;
                socket = self.publish.accept() => {
                    tokio::spawn(feed(socket, master.bus.reader(vec!["*".to_owned()], None)));
                }
                socket = self.pull.accept() => {
                    let master = master.clone();
                    tokio::spawn(async move {
                        let pulled = pull(&master, socket).await;
                        pulled.unwrap_or_else(|error| tracing::warn!("refused an event on {PULL}: {error}"));
                    });
                }
            }
        }
    }
}

async fn feed(mut socket: ipc::Stream, events: Reader) {
    let ((mut reader, writer), mut nowhere) = (socket.split(), tokio::io::sink());
    tokio::select! {
        passed = pass_on(events, BufWriter::with_capacity(64 << 10, writer)) => if let Ok(gap) = passed {
            tracing::warn!("disconnected a listener: {gap}");
        },
        _ = tokio::io::copy(&mut reader, &mut nowhere) => {}
    }
}

/// Ends at a gap, since a listener that was written for Salt would overlook the notice alone.
async fn pass_on(mut events: Reader, mut socket: impl AsyncWrite + Unpin) -> io::Result<Gap> {
    loop {
        for heard in events.next().await {
            match heard {
                Heard::Event(event) => write_event(&mut socket, &event.tag, &event.data).await?,
                Heard::Gap(gap) => {
                    let mut data = gap.fields();
                    data.insert("_stamp", stamp(calendar_micros()));
                    write_event(&mut socket, Gap::TAG, &msgpack::encode(&data).map_err(io::Error::other)?).await?;
                    return socket.flush().await.map(|()| gap);
                }
            }
        }
        socket.flush().await?;
    }
}

async fn write_event(socket: &mut (impl AsyncWrite + Unpin), tag: &str, data: &[u8]) -> io::Result<()> {
    socket.write_all(&salt_head(tag, data.len())).await?;
    socket.write_all(data).await
}

async fn pull(master: &Arc<Master>, mut socket: ipc::Stream) -> Result<()> {
    let longest = master.settings().max_event_size.saturating_add(FRAMING);
    while let Some(frame) = read_counted(&mut socket, longest).await? {
        let (tag, data) = open_salt_frame(&frame)?;
        if tag == "salt/key" {
            let id = body::decode::<Value>(&data)?.get("id").and_then(|id| id.as_str()?.parse().ok());
            master.blocking(move |master| master.roster.key_changed(id.as_ref())).await?;
        }
        master.bus.relay(&tag, data);
    }
    Ok(())
}

/// Fires an event from outside the daemon.
pub fn fire(sock_dir: &Path, tag: &str, mut data: Map) -> Result<()> {
    data.insert("_stamp", stamp(calendar_micros()));
    let data = msgpack::encode(&data)?;
    let head = salt_head(tag, data.len());
    let length = u32::try_from(head.len() + data.len()).context(|| "the event is too large")?;
    let path = sock_dir.join(PULL);
    let sent = ipc::connect_blocking(&path)
        .and_then(|mut socket| socket.write_all(&[&length.to_be_bytes(), &head[..], &data].concat()));
    sent.context(|| format!("cannot write to {}", path.display()))
}
