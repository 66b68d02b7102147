use brine_engine::fleet::automation::Automation;

use crate::line::Surroundings;

impl Automation for Surroundings {}
