//! `brine call`: through the daemon if one runs and no flag overrides its configuration, otherwise in this process.

use std::sync::Arc;

use brine_config::Config;
use brine_data::{Map, Result, bail, error, msgpack};
use brine_engine::{Call, JobSpec, Return, Setting};
use brine_system::accounts;
use brine_wire::{Jid, Outcome};
use bytes::Bytes;

use crate::direct::Direct;
use crate::journal::{self, Entry, Journal, Part};
use crate::line::{self, Line};
use crate::local::{CallRequest, Connection, FromDaemon, ToDaemon};
use crate::{Progress, Relay};

/// What the person at the terminal wants to see of a job while it runs.
pub struct Caller {
    pub progress: Option<Progress>,
    /// For a job that runs in another process.
    pub log: Relay,
}

pub fn call(config: Config, call: Call, caller: Caller) -> Result<Return> {
    // It prints as it goes, which a worker cannot, and needs no master.
    if call.function == "state.event" {
        return run_here(&line::setting(Arc::new(config), None, None)?, call, None);
    }
    let overridden = config.origin().overrides.keys().any(|key| key.as_str() != Some("auth_timeout"));
    if !overridden
        && !line::is_masterless(&config)
        && let Ok(connection) = Connection::open(&config)
        && let Some(outcome) = through_daemon(connection, &config, &call, &caller)?
    {
        return Ok(msgpack::decode::<Outcome>(&outcome)?.into_return());
    }
    in_this_process(Arc::new(config), call, caller.progress)
}

/// Runs from what earlier jobs have cached, and tells no master.
pub fn call_offline(config: Config, call: Call, progress: Option<Progress>) -> Result<Return> {
    if line::is_masterless(&config) {
        bail!("--offline stands in for a master, and a local run has none");
    }
    brine_engine::prepare_process(&config)?;
    run_here(&line::offline_setting(Arc::new(config), progress)?, call, None)
}

pub(crate) fn own_job(jid: Jid, config: &Config, user: String, call: Call) -> JobSpec {
    JobSpec {
        jid: jid.to_string(),
        calls: vec![call],
        target: config.id().into(),
        target_type: "glob".to_owned(),
        user,
        revision: None,
        schedule: None,
        secrecy: Default::default(),
    }
}

fn operator() -> String {
    std::env::var("SUDO_USER").map_or_else(|_| accounts::current_user_name(), |name| format!("sudo_{name}"))
}

/// The body of `Called`: a MessagePack array of the two.
pub(crate) fn report(spec: &[u8], outcome: Bytes, longest_body: usize) -> Bytes {
    let outcome = journal::within_limit(outcome, longest_body.saturating_sub(spec.len() + 1));
    [&[0x92], spec, &outcome].concat().into()
}

/// `None` if the daemon turns out to be another minion's.
fn through_daemon(mut daemon: Connection, config: &Config, call: &Call, caller: &Caller) -> Result<Option<Bytes>> {
    let request = CallRequest {
        config_dir: config.origin().dir.clone(),
        patience: config.get("auth_timeout")?,
        user: operator(),
        progress: caller.progress.is_some(),
        log_level: caller.log.level.clone(),
    };
    let lost = |cause| error!("the minion daemon stopped during the call: {cause}").with_hint("its log says why");
    daemon.send(&ToDaemon::Call(request), msgpack::encode(call)?.into()).map_err(lost)?;
    let mut entry: Option<Entry> = None;
    loop {
        match (daemon.receive(), &entry) {
            (Ok((FromDaemon::NotMine, _)), _) => return Ok(None),
            (Ok((FromDaemon::Answer { error: Some(error), .. }, _)), _) => return Err(error),
            (Ok((FromDaemon::Started { jid }, _)), _) => entry = Journal::of_daemon(config).open(jid).ok(),
            (Ok((FromDaemon::Log { line }, _)), _) => (caller.log.sink)(&line),
            (Ok((FromDaemon::Progress, body)), _) => {
                let (key, result): (String, Map) = msgpack::decode(&body)?;
                caller.progress.iter().for_each(|progress| progress(&key, &result));
            }
            (Ok((FromDaemon::Finished, outcome)), _) => return Ok(Some(outcome)),
            (Ok(_), _) => {}
            // The worker outlives the daemon, which it may itself be restarting.
            (Err(_), Some(entry)) => {
                entry.wait_for_end();
                return Ok(Some(entry.outcome()));
            }
            (Err(cause), None) => return Err(lost(cause)),
        }
    }
}

fn in_this_process(config: Arc<Config>, call: Call, progress: Option<Progress>) -> Result<Return> {
    brine_engine::prepare_process(&config)?;
    let master = if line::is_masterless(&config) { None } else { Some(Arc::new(Direct::connect(&config)?)) };
    let setting = line::setting(config, master.clone().map(|master| master as Arc<dyn Line>), progress)?;
    run_here(&setting, call, master.as_deref())
}

fn run_here(setting: &Setting, call: Call, master: Option<&Direct>) -> Result<Return> {
    let (jid, config) = (Jid::for_minion(), &setting.config);
    let spec = own_job(jid, config, operator(), call);
    let packed_spec = msgpack::encode(&spec)?;

    // A user who may not write the state folder can still make a call.
    let calls = Journal::of_calls(config);
    let listed = calls.create(jid, &[(Part::Spec, &packed_spec), (Part::Pid, &std::process::id().to_be_bytes())]);
    let outcome = Outcome::Returned(brine_engine::execute(&spec, setting));
    if listed.is_ok() {
        calls.remove(jid);
    }

    let told = master.map_or(Ok(()), |master| master.report(jid, &packed_spec, &journal::pack(&outcome)));
    let mut returned = outcome.into_return();
    returned.warnings.extend(told.err().map(|error| format!("the master has no record of this call: {error}")));
    Ok(returned)
}
