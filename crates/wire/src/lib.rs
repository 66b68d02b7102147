//! Messages, ZMTP framing, TLS and delivery. `docs/delivery.md` describes the protocol.

pub mod body;
pub mod bus_frames;
mod channel;
mod chunks;
pub mod delivery;
mod ids;
mod keys;
pub mod local;
pub mod message;
mod outbox;
mod outcome;
pub mod sockets;
pub mod time;
mod tls;
pub mod zmtp;

pub use brine_engine::Return;
pub use channel::{Channel, HEARTBEAT};
pub use ids::{Jid, MinionId};
pub use keys::{KeyPair, PublicKey, Token, key_folder};
pub use outbox::{Outbox, Packet};
pub use outcome::Outcome;
pub use tls::{Acceptor, Connector};

#[cfg(test)]
mod tests;
