//! Replacing the minion's key. The next key is on disk before the master hears of it, and takes the present one's
//! place only once the master has it, so no crash on either side locks the minion out.

use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::{Result, msgpack};
use brine_wire::message::{Question, Rekey};

use crate::identity::Identity;
use crate::line::Line;

/// Gives the new fingerprint, once the master has let the minion in with that key.
pub fn rotate(config: &Config, line: &dyn Line) -> Result<String> {
    let identity = Identity::of(config);
    let (from, to) = (identity.present()?.public(), identity.prepare_next()?.public());
    let has_several_masters = config.get::<OneOrMany<String>>("master")?.0.len() > 1;
    let rekey = msgpack::encode(&Rekey { from, to, has_several_masters })?;
    // The master hangs up when it has changed the key, and not every line asks again by itself.
    line.ask(Question::Rekey, rekey.clone().into()).or_else(|_| line.ask(Question::Rekey, rekey.into()))?;
    Ok(to.fingerprint())
}
