//! The events of a job, with Salt's tags and fields.

use brine_data::{Map, Value, map, msgpack};
use brine_engine::{Call, Scheduled};
use brine_store::StoredJob;
use brine_wire::MinionId;
use brine_wire::delivery::Tally;
use brine_wire::time::{calendar_micros, stamp};
use serde::Serialize;

use super::Ending;
use crate::bus::{self, Audience};
use crate::metrics::COUNTERS;

/// What the events of one job have in common.
pub struct Herald {
    jid: String,
    fun: Value,
    arg: Value,
    tgt: Value,
    tgt_type: String,
    /// `None` for a job that a minion started itself.
    user: Option<String>,
    /// `schedule` and `metadata`, for a job of a minion's schedule.
    schedule: Map,
}

/// There is one for each target of each job, so it is written without building a mapping.
#[derive(Serialize)]
struct ReturnEvent<'a> {
    cmd: &'a str,
    id: &'a MinionId,
    jid: &'a str,
    fun: &'a Value,
    fun_args: &'a Value,
    r#return: &'a Value,
    retcode: i32,
    success: bool,
    outcome: &'a str,
    ts: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    out: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arg: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tgt: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tgt_type: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<&'a Value>,
    _stamp: String,
}

impl Herald {
    pub fn new(job: &StoredJob, max_event_size: usize) -> Herald {
        let (fun, arg) = Call::describe(&job.calls);
        let arg = match bus::trimmed(arg, max_event_size) {
            arg @ Value::List(_) => arg,
            trimmed => vec![trimmed].into(),
        };
        let user = Some(job.user.clone()).filter(|_| !job.jid.is_from_minion());
        let (tgt, tgt_type) = (job.target.tgt.clone(), job.target.tgt_type.clone());
        let mut schedule = Map::new();
        if let Some(Scheduled { name, metadata }) = job.schedule.clone() {
            schedule.insert("schedule", bus::trimmed(name.into(), max_event_size));
            schedule.extend(metadata.map(|metadata| ("metadata", bus::trimmed(metadata, max_event_size))));
        }
        Herald { jid: job.jid.to_string(), fun, arg, tgt, tgt_type, user, schedule }
    }

    pub fn published(&self, bus: &impl Audience, job: &StoredJob) {
        let (mut new, mut publish) = (self.about_job(), self.about_job());
        let minions: Value = job.minions.iter().collect();
        new.extend(map! { "arg" => &self.arg, "minions" => minions, "missing" => job.missing.clone() });
        publish.extend(map! { "arg" => &self.arg, "ret" => "" });
        bus.fire(&format!("salt/job/{}/new", self.jid), new);
        bus.fire(&format!("salt/job/{}/publish", self.jid), publish);
    }

    /// A job that never ran is no return: listeners take one as a sign of life.
    pub fn ended(&self, bus: &impl Audience, minion: &MinionId, Ending { summary, name, .. }: Ending) {
        let counter = if summary.success && summary.retcode == 0 { &COUNTERS.successes } else { &COUNTERS.failures };
        counter.add();
        let is_own = self.user.is_none();
        let fields = ReturnEvent {
            cmd: "_return",
            id: minion,
            jid: &self.jid,
            fun: &self.fun,
            fun_args: &self.arg,
            r#return: &summary.value,
            retcode: summary.retcode,
            success: summary.success,
            outcome: name,
            ts: bus::seconds_now(),
            out: summary.outputter.as_deref(),
            user: self.user.as_deref(),
            arg: is_own.then_some(&self.arg),
            tgt: is_own.then_some(&self.tgt),
            tgt_type: is_own.then_some(self.tgt_type.as_str()),
            schedule: self.schedule.get("schedule"),
            metadata: self.schedule.get("metadata"),
            _stamp: stamp(calendar_micros()),
        };
        let step = if name == "expired" { name } else { "ret" };
        let tag = ["salt/job", &self.jid, step, minion.as_str()].join("/");
        match msgpack::encode(&fields) {
            Ok(data) => bus.relay(&tag, data.into()),
            Err(error) => tracing::error!("cannot fire {tag}: {error}"),
        }
    }

    pub fn batch(&self, bus: &impl Audience, step: &str, Tally { active, queued, failed, halted }: Tally) {
        let state = map! { "active" => active, "queued" => queued, "failed" => failed, "halted" => halted };
        let mut data = self.about_job();
        data.extend(map! { "driver" => "master", "state" => state });
        bus.fire(&format!("salt/batch/{}/{step}", self.jid), data);
    }

    fn about_job(&self) -> Map {
        map! {
            "jid" => &self.jid,
            "tgt" => &self.tgt,
            "tgt_type" => &self.tgt_type,
            "user" => self.user.clone(),
            "fun" => &self.fun,
        }
    }
}
