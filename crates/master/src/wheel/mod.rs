//! Functions that manage the master itself.

use brine_data::error;
use brine_engine::Return;

use crate::Master;
use crate::access::{Grant, Wheel};

pub fn run(_: &Master, grant: &Grant<Wheel>) -> Return {
    error!("there is no wheel function '{}'", grant.subject().call.function).into()
}
