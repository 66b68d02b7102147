//! `startup_states`.

use std::cell::Cell;
use std::rc::Rc;

use brine_config::Config;
use brine_data::{Args, Result, Value, bail};
use brine_engine::Call;

use crate::daemon::Agent;
use crate::daemon::own_jobs::OwnJob;

#[derive(Default)]
pub struct Startup {
    done: Cell<bool>,
}

impl Agent {
    /// Once in the daemon's life.
    pub(super) fn apply_startup_states(self: &Rc<Self>) {
        if self.automation.startup.done.replace(true) {
            return;
        }
        let start = |call: Option<Call>| call.map(|call| self.start_own(OwnJob::new(call, "startup"))).transpose();
        if let Err(error) = startup_call(&self.config()).and_then(start) {
            tracing::error!("startup_states: {error}");
        }
    }
}

fn startup_call(config: &Config) -> Result<Option<Call>> {
    let needed = |key: &str| match config.get::<Value>(key)? {
        value if value.is_truthy() => Ok(vec![value]),
        _ => bail!("'{key}' is not set"),
    };
    let kind: Value = config.get("startup_states")?;
    let (function, words): (_, Result<Vec<Value>>) = match kind.as_str() {
        _ if !kind.is_truthy() => return Ok(None),
        Some("sls") => ("state.sls", needed("sls_list")),
        Some("top") => ("state.top", needed("top_file")),
        _ if kind == "highstate".into() || kind == true.into() => ("state.highstate", Ok(Vec::new())),
        _ => bail!("'{kind}' is not highstate, sls or top"),
    };
    // The schedule, or a reaction to the start event, may have begun a run at the same moment.
    Ok(Some(Call { function: function.to_owned(), args: Args::positional(words?).with("queue", true) }))
}
