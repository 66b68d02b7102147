//! Replacing the minion's key. The next key is on disk before the master hears of it, and takes the present one's
//! place only once the master has it, so no crash on either side locks the minion out.

use brine_config::Config;
use brine_data::{Result, msgpack};
use brine_wire::message::{Question, Rekey};

use crate::identity::Identity;
use crate::line::Line;
use crate::masters::Masters;

/// Gives the new fingerprint, once the master has let the minion in with that key.
pub fn rotate(config: &Config, line: &dyn Line) -> Result<String> {
    let identity = Identity::of(config);
    let (from, to) = (identity.present()?.public(), identity.prepare_next()?.public());
    let has_several_masters = Masters::of(config)?.routes().len() > 1;
    let rekey = msgpack::encode(&Rekey { from, to, has_several_masters })?;
    // The master hangs up when it has changed the key, and the line asks again on a new connection.
    line.ask(Question::Rekey, rekey.into())?;
    Ok(to.fingerprint())
}
