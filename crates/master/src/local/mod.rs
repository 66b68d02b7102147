//! The local ZeroMQ socket, for commands and listeners. Other users may be able to reach it, so it has brine's own
//! bounded framing.

mod events;
mod requests;
mod visits;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use brine_data::msgpack;
use brine_system::{daemon, ipc};
use brine_wire::bus_frames::{open_message, read_messages};
use brine_wire::local::Reply;
use brine_wire::sockets::{PrivateListener, drain};
use brine_wire::zmtp::{self, Role};
use brine_wire::{Outbox, Packet};
use bytes::Bytes;
use serde::Serialize;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;

use crate::Master;
use crate::bus::BACKLOG;

/// These three hold for users other than the owner.
const MOST_CONNECTIONS: usize = 32;
const LONGEST_REQUEST: usize = 1 << 20;
const IDLE: Duration = Duration::from_secs(10);

/// The way back to whoever made a request.
#[derive(Clone)]
pub struct Replies {
    pub outbox: Arc<Outbox>,
    /// The frames that came before the request's own two, which start each reply.
    envelope: Bytes,
}

impl Replies {
    pub fn send(&self, reply: &Reply) {
        match msgpack::encode(reply) {
            Ok(bytes) => drop(self.frame(&[], bytes.into())),
            Err(error) => self.send(&Reply::Error { error }),
        }
    }

    /// Sends `shape` with `last`, which is in MessagePack already, in place of the null that it ends in.
    pub fn splice(&self, shape: &impl Serialize, last: Bytes) -> bool {
        let shape = msgpack::encode(shape).unwrap_or_default();
        shape.split_last().is_some_and(|(_null, start)| self.frame(start, last))
    }

    fn frame(&self, start: &[u8], body: Bytes) -> bool {
        let mut head = self.envelope.to_vec();
        zmtp::write_header(&mut head, start.len() + body.len(), false);
        head.extend(start);
        self.outbox.push(Packet { head: head.into(), body })
    }
}

pub async fn serve(master: Arc<Master>, listener: Arc<PrivateListener>) {
    let mut places: HashMap<u32, Arc<Semaphore>> = HashMap::new();
    loop {
        let (socket, uid) = listener.accept_anyone().await;
        let most = if daemon::is_owner(uid) { Semaphore::MAX_PERMITS } else { MOST_CONNECTIONS };
        let own = places.entry(uid).or_insert_with(|| Arc::new(Semaphore::new(most)));
        let Ok(place) = own.clone().try_acquire_owned() else { continue };
        let master = master.clone();
        tokio::spawn(async move {
            connection(&master, socket, uid).await;
            drop(place);
        });
    }
}

/// Requests are served one after another. One that has arrived is carried out even if its sender has gone.
async fn connection(master: &Arc<Master>, socket: ipc::Stream, uid: u32) {
    let ((reader, writer), outbox) = (socket.into_split(), Outbox::ordered(BACKLOG));
    outbox.push(Role::Router.opening().into());
    let (sender, mut messages) = mpsc::channel(1);
    let (longest, patience) = match daemon::is_owner(uid) {
        true => (master.settings().max_return_size.saturating_mul(2), Duration::MAX),
        false => (LONGEST_REQUEST, IDLE),
    };
    let transport = async {
        tokio::select! {
            _ = drain(&outbox, writer) => {}
            read = read_messages(reader, longest, sender) => {
                read.unwrap_or_else(|error| tracing::warn!("disconnected a command of user {uid}: {error}"));
            }
        }
        outbox.close("the connection has ended");
    };
    let service = async {
        loop {
            let frames = match timeout(patience, messages.recv()).await {
                Ok(Some(frames)) => frames,
                // A reader that is slow, as behind a pager, is not idle.
                Err(_) if !outbox.is_empty() => continue,
                Ok(None) | Err(_) => break,
            };
            let (envelope, request) = open_message(frames);
            let replies = Replies { outbox: outbox.clone(), envelope };
            if let Err(error) = async { requests::serve(master, uid, request?, &replies).await }.await {
                replies.send(&Reply::Error { error });
            }
        }
        outbox.close("it has been idle for too long");
    };
    tokio::join!(transport, service);
}
