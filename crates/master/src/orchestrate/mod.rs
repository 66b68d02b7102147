use brine_engine::fleet::conductor::Conductor;

use crate::surroundings::OnMaster;

impl Conductor for OnMaster {}
