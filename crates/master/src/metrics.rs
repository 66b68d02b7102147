use std::sync::Arc;

use brine_data::Result;

use crate::Master;

pub fn start(_: &Arc<Master>) -> Result<()> {
    Ok(())
}
