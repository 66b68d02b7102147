use brine_engine::fleet::peers::Peers;

use crate::surroundings::OnMaster;

impl Peers for OnMaster {}
