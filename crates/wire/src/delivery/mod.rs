//! Delivery as two state machines that are handed time and messages and do no I/O, so that a simulation can drive
//! the same code as the daemons: the master's [`Ledger`] and the minion's [`Intake`].
//!
//! A job runs at most once because of one chain: the minion journals it before it starts, lists it in every
//! `Hello` until the master has stored its outcome, and the master sends again only what a `Hello` leaves out.

mod batch;
mod intake;
mod ledger;
mod terms;

pub use batch::{BatchPlan, Tally};
pub use intake::{Intake, Offer};
pub use ledger::Ledger;
pub use terms::{Effect, History, Receipt, Session, Silence, Terms};

#[cfg(test)]
mod simulation;
