//! The test's own end of a connection, to say what a well-behaved daemon never would.

use std::net::TcpListener;

use brine_data::{Result, msgpack};
use brine_wire::message::{self, Admission, Enrol, PROTOCOL, Question, ToMaster, ToMinion, Verdict};
use brine_wire::{Acceptor, Channel, Connector, KeyPair, Token};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::runtime::Runtime;

use super::{Fleet, PATIENCE};

pub struct Peer {
    channel: Channel,
    runtime: Runtime,
}

impl Peer {
    /// Past the TLS handshake with the fleet's master, and no further.
    pub fn connect(fleet: &Fleet, keys: &KeyPair) -> Peer {
        let runtime = runtime();
        let socket = runtime.block_on(TcpStream::connect(("127.0.0.1", fleet.port))).unwrap();
        let (channel, _) = runtime.block_on(Connector::new(keys).unwrap().connect(socket)).unwrap();
        Peer { channel, runtime }
    }

    /// Asks to be let in with a new key.
    pub fn enrol(fleet: &Fleet, id: &str, token: Option<&str>) -> (Peer, Admission) {
        let mut peer = Peer::connect(fleet, &KeyPair::generate().unwrap());
        let token = token.map(|token| Token::from(token.to_owned()));
        peer.send(&Enrol { protocol: PROTOCOL, version: "0".into(), id: id.parse().unwrap(), token }, Vec::new());
        let (verdict, _): (Verdict, _) = peer.receive().unwrap();
        peer.channel.allow(verdict.longest_body);
        (peer, verdict.admission)
    }

    /// A minion that takes jobs, on a master that accepts every key.
    pub fn minion(fleet: &Fleet, id: &str) -> Peer {
        let (mut peer, admission) = Peer::enrol(fleet, id, None);
        assert_eq!(admission, Admission::Accepted);
        peer.send(&ToMaster::Hello { held: Vec::new() }, Vec::new());
        peer.send(&ToMaster::Gathered, Vec::new());
        assert_eq!(peer.receive::<ToMinion>().unwrap().0, ToMinion::Welcome);
        peer
    }

    /// A master that is past the TLS handshake with the next minion, and no further.
    pub fn accept(listener: &TcpListener, keys: &KeyPair) -> Peer {
        let (runtime, (socket, _)) = (runtime(), listener.accept().unwrap());
        socket.set_nonblocking(true).unwrap();
        let accepted = async { Acceptor::new(keys)?.accept(TcpStream::from_std(socket).unwrap()).await };
        Peer { channel: runtime.block_on(accepted).unwrap().0, runtime }
    }

    /// A master that lets the next minion in.
    pub fn master(listener: &TcpListener, keys: &KeyPair) -> Peer {
        let mut peer = Peer::accept(listener, keys);
        peer.receive::<Enrol>().unwrap();
        peer.send(&Verdict { protocol: PROTOCOL, admission: Admission::Accepted, longest_body: 1 << 20 }, Vec::new());
        peer.channel.allow(1 << 20);
        peer
    }

    /// A peer that has hung up shows in `receive`.
    pub fn send(&mut self, message: &impl Serialize, body: Vec<u8>) {
        self.channel.outbox().push(message::pack(message, body.into()));
        let _ = self.runtime.block_on(self.channel.flush());
    }

    #[track_caller]
    pub fn receive<M: DeserializeOwned>(&mut self) -> Result<(M, Vec<u8>)> {
        let received = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, self.channel.receive()).await });
        received.expect("no message came").map(|(message, body)| (message, body.into()))
    }

    #[track_caller]
    pub fn ask(&mut self, question: Question, body: &impl Serialize) -> Result<Vec<u8>> {
        self.send(&ToMaster::Ask { id: 1, question }, msgpack::encode(body).unwrap());
        match self.receive()? {
            (ToMinion::Answer { error, .. }, body) => error.map_or(Ok(body), Err),
            (other, _) => panic!("expected an answer, not {other:?}"),
        }
    }

    /// Asserts that the other side ends the connection without another word.
    #[track_caller]
    pub fn assert_dropped(mut self) {
        let error = self.receive::<brine_data::Value>().unwrap_err().to_string();
        assert!(!error.contains("no sign of life"), "{error}");
    }
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}
