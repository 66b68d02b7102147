//! What workers and `call` say to the daemon on its socket. A message has a length of four bytes, and then a head
//! and a body as on the network. After an upgrade the two ends may be of different versions.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::path::PathBuf;
use std::time::Duration;

use brine_config::Config;
use brine_data::Error;
use brine_system::ipc;
use brine_wire::message::{self, Question};
use brine_wire::{Jid, Packet};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub fn socket_path(config: &Config) -> PathBuf {
    config.sock_dir().join("minion.ipc")
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ToDaemon {
    /// Passed on to the master, and answered.
    Ask {
        question: Question,
    },
    /// The body is a state's key and its return.
    Progress {
        jid: Jid,
    },
    Log {
        jid: Jid,
        line: String,
    },
    /// The body is an outcome that could not be written to the journal. It is answered.
    Keep {
        jid: Jid,
    },
    /// The body is the `Call`. The job is ended if the connection is.
    Call(CallRequest),
    /// The body is an automation `Request`, and that of the answer a value.
    Automation {
        config_dir: PathBuf,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct CallRequest {
    /// Two minions that are left with the default `sock_dir` must not run each other's calls.
    pub config_dir: PathBuf,
    /// How long to wait for the master.
    pub patience: Duration,
    pub user: String,
    pub progress: bool,
    pub log_level: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FromDaemon {
    Answer {
        error: Option<Error>,
        /// The master that gave it.
        #[serde(default)]
        master: Option<String>,
    },
    /// The daemon reads another configuration than the caller.
    NotMine,
    Started {
        jid: Jid,
    },
    Progress,
    Log {
        line: String,
    },
    /// The body is the `Outcome`.
    Finished,
    #[serde(other)]
    Unknown,
}

pub fn counted(message: &impl Serialize, body: Bytes) -> Packet {
    let packet = message::pack(message, body);
    let length = u32::try_from(packet.size()).unwrap_or(u32::MAX).to_be_bytes();
    Packet { head: [&length[..], &packet.head].concat().into(), body: packet.body }
}

/// The blocking end of the socket.
pub struct Connection(ipc::BlockingStream);

impl Connection {
    pub fn open(config: &Config) -> io::Result<Connection> {
        ipc::connect_blocking(&socket_path(config)).map(Connection)
    }

    /// For messages that are better lost than waited for.
    pub fn impatient(self) -> io::Result<Connection> {
        self.0.set_write_timeout(Some(Duration::from_secs(1))).map(|()| self)
    }

    pub fn waiting_at_most(self, patience: Duration) -> io::Result<Connection> {
        self.0.set_write_timeout(Some(patience)).and(self.0.set_read_timeout(Some(patience))).map(|()| self)
    }

    /// Waits a little for the daemon to have read all that was sent, which it shows by hanging up.
    pub fn finish(mut self) {
        let closed =
            self.0.set_read_timeout(Some(Duration::from_secs(5))).and_then(|()| self.0.shutdown(Shutdown::Write));
        let _ = closed.and_then(|()| self.0.read(&mut [0]));
    }

    pub fn send(&mut self, message: &ToDaemon, body: Bytes) -> io::Result<()> {
        let packet = counted(message, body);
        self.0.write_all(&packet.head)?;
        self.0.write_all(&packet.body)
    }

    pub fn receive(&mut self) -> io::Result<(FromDaemon, Bytes)> {
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut bytes)?;
        message::unpack(bytes.into()).map_err(io::Error::other)
    }
}
