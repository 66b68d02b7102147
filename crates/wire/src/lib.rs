//! Messages, ZMTP framing, TLS and delivery.

mod ids;
mod keys;
pub mod local;
mod outcome;
pub mod time;

pub use brine_engine::Return;
pub use ids::{Jid, MinionId};
pub use keys::{KeyPair, PublicKey, key_folder};
pub use outcome::Outcome;
