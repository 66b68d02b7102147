use brine_engine::fleet::peers::Peers;

use crate::line::Surroundings;

impl Peers for Surroundings {}
