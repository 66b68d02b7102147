//! What a job may learn of other minions, and ask of them.

pub trait Peers: Send + Sync {}
