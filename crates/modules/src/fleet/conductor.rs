//! What an orchestration asks of the master that runs it.

pub trait Conductor: Send + Sync {}
