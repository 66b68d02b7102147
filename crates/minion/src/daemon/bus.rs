//! The minion's own event bus, and its sockets. It keeps no log, and firing never waits: a listener that falls too
//! far behind is disconnected.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use brine_data::{Map, Result, bail, glob, map, msgpack};
use brine_system::ipc;
use brine_wire::bus_frames::{check_tag, open_message, open_salt_frame, read_messages, salt_head};
use brine_wire::local::{Listen, Reply, Request};
use brine_wire::sockets::{PrivateListener, drain, read_counted};
use brine_wire::time::{calendar_micros, stamp};
use brine_wire::zmtp::{self, Role};
use brine_wire::{Outbox, Packet, body};
use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::task::spawn_local;

use super::Agent;
use crate::automation::salt_socket;

const ZEROMQ_SOCKET: &str = "minion_bus.ipc";
/// The bytes that may wait for one listener.
const BACKLOG: usize = 4 << 20;
const LARGEST_EVENT: usize = 1 << 20;
/// Room for the tag and the frame around an event's data.
const FRAMING: usize = 4096;

/// Is told the tag and the data, a mapping in MessagePack.
type Subscriber = Rc<dyn Fn(&str, &Bytes)>;

#[derive(Default)]
pub struct Bus {
    listeners: RefCell<Vec<Listener>>,
    subscribers: RefCell<Vec<Subscriber>>,
}

enum Listener {
    Salt(Arc<Outbox>),
    ZeroMq { replies: Replies, tags: Vec<String> },
}

#[derive(Clone)]
struct Replies {
    outbox: Arc<Outbox>,
    envelope: Bytes,
}

impl Bus {
    /// For the daemon's own parts. A subscriber must not block.
    pub fn subscribe(&self, subscriber: impl Fn(&str, &Bytes) + 'static) {
        self.subscribers.borrow_mut().push(Rc::new(subscriber));
    }

    /// Adds `_stamp`.
    pub fn fire(&self, tag: &str, mut data: Map) -> Result<()> {
        check_tag(tag)?;
        data.insert("_stamp", stamp(calendar_micros()));
        let data = msgpack::encode(&data)?;
        if data.len() > LARGEST_EVENT {
            bail!("an event on the minion's bus may have at most {LARGEST_EVENT} bytes");
        }
        self.relay(tag, &data.into());
        Ok(())
    }

    fn relay(&self, tag: &str, data: &Bytes) {
        self.listeners.borrow_mut().retain(|listener| match listener {
            Listener::Salt(outbox) => outbox.push(Packet { head: salt_head(tag, data.len()), body: data.clone() }),
            Listener::ZeroMq { replies, tags } if tags.iter().any(|pattern| glob::matches(pattern, tag)) => {
                // The data is in MessagePack already, and takes the place of the null at the end.
                let shape =
                    msgpack::encode(&map! { "type" => "event", "tag" => tag, "data" => () }).unwrap_or_default();
                shape.split_last().is_some_and(|(_null, start)| replies.frame(start, data.clone()))
            }
            Listener::ZeroMq { .. } => listener.is_open(),
        });
        let subscribers = self.subscribers.borrow().clone();
        subscribers.iter().for_each(|subscriber| subscriber(tag, data));
    }

    fn add(&self, listener: Listener) {
        let mut listeners = self.listeners.borrow_mut();
        listeners.retain(Listener::is_open);
        listeners.push(listener);
    }

    fn answer(&self, request: &[u8], replies: &Replies) -> Result<Reply> {
        match body::decode(request)? {
            Request::Fire { tag, data } => self.fire(&tag, data).map(|()| Reply::Done),
            Request::Listen(Listen { after: Some(_), .. }) => bail!("a minion keeps no log of events to resume from"),
            Request::Listen(Listen { tags, .. }) => {
                self.add(Listener::ZeroMq { replies: replies.clone(), tags });
                Ok(Reply::Listening { after: 0 })
            }
            _ => bail!("a minion's bus takes only 'listen' and 'fire'"),
        }
    }
}

impl Listener {
    fn is_open(&self) -> bool {
        let (Listener::Salt(outbox) | Listener::ZeroMq { replies: Replies { outbox, .. }, .. }) = self;
        outbox.closed().is_none()
    }
}

impl Replies {
    fn frame(&self, start: &[u8], body: Bytes) -> bool {
        let mut head = self.envelope.to_vec();
        zmtp::write_header(&mut head, start.len() + body.len(), false);
        head.extend(start);
        self.outbox.push(Packet { head: head.into(), body })
    }
}

impl Agent {
    /// A minion does its jobs even if it cannot have these sockets, whose names are long.
    pub(super) fn open_bus(self: &Rc<Self>) {
        let config = self.config();
        let bind = |path: Result<PathBuf>| {
            path.and_then(|path| PrivateListener::bind(&path)).inspect_err(|error| tracing::warn!("{error}")).ok()
        };
        let salts = |end| bind(salt_socket(&config, config.sock_dir(), end));
        if let Some((publish, pull)) = salts("pull").and_then(|pull| Some((salts("pub")?, pull))) {
            spawn_local(self.clone().serve_salt_sockets(publish, pull));
        }
        if let Some(listener) = bind(Ok(config.sock_dir().join(ZEROMQ_SOCKET))) {
            let agent = self.clone();
            spawn_local(async move {
                loop {
                    spawn_local(agent.clone().serve_zeromq(listener.accept().await));
                }
            });
        }
    }

    async fn serve_salt_sockets(self: Rc<Self>, publish: PrivateListener, pull: PrivateListener) {
        loop {
            // Listeners first, so that one who connects and then fires hears its own event.
            tokio::select! {
                biased;
                socket = publish.accept() => {
                    let outbox = Outbox::ordered(BACKLOG);
                    self.bus.add(Listener::Salt(outbox.clone()));
                    spawn_local(feed(socket, outbox));
                }
                socket = pull.accept() => {
                    let agent = self.clone();
                    spawn_local(async move {
                        agent.pull(socket).await.unwrap_or_else(|error| tracing::warn!("refused an event: {error}"));
                    });
                }
            }
        }
    }

    async fn pull(&self, mut socket: ipc::Stream) -> Result<()> {
        while let Some(frame) = read_counted(&mut socket, LARGEST_EVENT + FRAMING).await? {
            let (tag, data) = open_salt_frame(&frame)?;
            self.bus.relay(&tag, &data);
        }
        Ok(())
    }

    async fn serve_zeromq(self: Rc<Self>, socket: ipc::Stream) {
        let ((reader, writer), outbox) = (socket.into_split(), Outbox::ordered(BACKLOG));
        outbox.push(Role::Router.opening().into());
        let (sender, mut messages) = mpsc::channel(1);
        let transport = async {
            tokio::select! {
                _ = drain(&outbox, writer) => {}
                read = read_messages(reader, LARGEST_EVENT + FRAMING, sender) => {
                    read.unwrap_or_else(|error| tracing::warn!("on {ZEROMQ_SOCKET}: {error}"));
                }
            }
            outbox.close("the connection has ended");
        };
        let service = async {
            while let Some(frames) = messages.recv().await {
                let (envelope, request) = open_message(frames);
                let replies = Replies { outbox: outbox.clone(), envelope };
                let reply = request.and_then(|request| self.bus.answer(&request, &replies));
                let reply = reply.unwrap_or_else(|error| Reply::Error { error });
                replies.frame(&[], msgpack::encode(&reply).unwrap_or_default().into());
                if matches!(reply, Reply::Listening { .. }) {
                    outbox.until_closed().await;
                }
            }
        };
        tokio::join!(transport, service);
    }
}

async fn feed(mut socket: ipc::Stream, outbox: Arc<Outbox>) {
    let ((mut reader, writer), mut nowhere) = (socket.split(), tokio::io::sink());
    tokio::select! {
        _ = drain(&outbox, writer) => {}
        _ = tokio::io::copy(&mut reader, &mut nowhere) => {}
    }
    outbox.close("the listener has gone");
}
