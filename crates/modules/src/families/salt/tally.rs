//! Running a step's job on its targets, and counting those that fail.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Args, Arguments, Map, Result, Value, error, map};
use brine_state::{Outcome, Verdict};

use super::{conductor, secrecy};
use crate::Reader;
use crate::fleet::conductor::{Answer, Fate, Order};

/// How many minions a comment gives the reason for.
const MOST_EXPLAINED: usize = 20;

/// Where a step's job runs, and how much failure it takes.
#[derive(Arguments)]
pub(super) struct Targets {
    /// The minions.
    pub tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
    /// `False` passes over targets that do not answer, instead of counting them as failed.
    #[arg(default = true)]
    pub expect_minions: bool,
    /// Minions whose failure does not count, as a list or with commas between them.
    #[arg(default)]
    fail_minions: OneOrMany<String>,
    /// How many minions may fail before the step does.
    #[arg(default = 0)]
    allow_fail: usize,
    /// Seconds to wait for a target that is out of contact. One that is at work is waited for.
    timeout: Option<f64>,
    /// Runs on this many at a time, such as `3` or `25%`.
    batch: Option<String>,
    /// Seconds between one target's end and the start of the next.
    #[arg(default = 0.0)]
    batch_wait: f64,
    /// Runs on only this many of the targets.
    subset: Option<usize>,
    /// If the step fails, the orchestration ends. A batch starts no further target once the step is sure to fail.
    failhard: Option<bool>,
    _ssh: Unsupported,
    _roster: Unsupported,
    _ret: Unsupported,
    _ret_config: Unsupported,
    _ret_kwargs: Unsupported,
    _orchestration_jid: NoEffect,
}

/// What a step makes of one answer.
pub(super) struct Ruling {
    pub verdict: Verdict,
    pub changed: bool,
    /// Why it failed, where the return does not show that at a glance.
    pub reason: Option<String>,
}

pub(super) struct Entry {
    pub answer: Answer,
    pub ruling: Ruling,
    /// Whether it is a failure that counts.
    counts: bool,
}

pub(super) struct Tally {
    /// By minion.
    pub entries: BTreeMap<String, Entry>,
    passed_over: Vec<String>,
    allowed: usize,
    jid: Option<String>,
}

pub(super) type Judge<'a> = &'a dyn Fn(&Answer) -> Ruling;

impl Targets {
    pub fn run(&self, job: &Reader, function: &str, args: Args, judge: Judge) -> Result<Tally> {
        let (conductor, key) = (conductor(job)?, step_key(job));
        let halts = self.failhard.map_or_else(|| job.option("failhard"), Ok)? && !job.option::<bool>("test")?;
        let halts = halts && self.batch.is_some();
        let order = Order {
            target: self.tgt.clone(),
            target_type: self.tgt_type.clone(),
            function: function.to_owned(),
            args,
            timeout: self.timeout.filter(|seconds| *seconds != 0.0),
            batch: self.batch.clone(),
            batch_wait: self.batch_wait,
            max_failures: halts.then(|| self.allow_fail.saturating_add(self.excused().count())),
            subset: self.subset,
            secrecy: secrecy(job),
        };
        let (mut tally, mut failures) = (self.empty_tally(), 0);
        let jid = conductor.publish(order, &mut |answer| {
            if let Some(Entry { answer, ruling, counts }) = self.enter(&mut tally, answer, judge) {
                let changes = if ruling.changed {
                    map! { &answer.minion => true }
                } else {
                    Map::new()
                };
                let result = map! { "result" => ruling.verdict, "changes" => changes };
                conductor.target_finished(&answer.minion, &key, &result);
                failures += usize::from(*counts);
            }
            if halts && failures > self.allow_fail { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        Ok(Tally { jid, ..tally })
    }

    /// For a host that is its own only target.
    pub fn tally_of(&self, answer: Answer, judge: Judge) -> Tally {
        let mut tally = self.empty_tally();
        self.enter(&mut tally, answer, judge);
        tally
    }

    fn empty_tally(&self) -> Tally {
        Tally { entries: BTreeMap::new(), passed_over: Vec::new(), allowed: self.allow_fail, jid: None }
    }

    fn enter<'a>(&self, tally: &'a mut Tally, mut answer: Answer, judge: Judge) -> Option<&'a Entry> {
        let failure = |reason: String| Ruling { verdict: Verdict::Failed, changed: false, reason: Some(reason) };
        let ruling = match answer.fate {
            Fate::Silent if !self.expect_minions => {
                tally.passed_over.push(answer.minion);
                return None;
            }
            // As in Salt, it stands in the changes as False.
            Fate::Silent => failure(format!("did not return: {}", std::mem::replace(&mut answer.value, false.into()))),
            Fate::Raised => failure(format!("failed: {}", answer.value)),
            Fate::Succeeded | Fate::Failed => judge(&answer),
        };
        let counts = ruling.verdict == Verdict::Failed && !self.excused().any(|minion| minion == answer.minion);
        Some(tally.entries.entry(answer.minion.clone()).or_insert(Entry { answer, ruling, counts }))
    }

    fn excused(&self) -> impl Iterator<Item = &str> {
        self.fail_minions.0.iter().flat_map(|ids| ids.split(',')).map(str::trim)
    }
}

impl Tally {
    pub fn minions(&self, fits: impl Fn(&Entry) -> bool) -> String {
        let ids = self.entries.iter().filter(|(_, entry)| fits(entry)).map(|(minion, _)| minion.as_str());
        ids.collect::<Vec<_>>().join(", ")
    }

    /// The minions that have failed the step, if they have.
    pub fn culprits(&self) -> Option<String> {
        let failures = self.entries.values().filter(|entry| entry.counts).count();
        (failures > self.allowed).then(|| self.minions(|entry| entry.counts))
    }

    /// What each minion that answered has returned, as `view` shows it.
    pub fn returns(&self, view: impl Fn(&Value) -> Value) -> Value {
        let answered = self.entries.iter().filter(|(_, entry)| entry.answer.fate != Fate::Silent);
        answered.map(|(minion, entry)| (minion, view(&entry.answer.value))).collect::<Map>().into()
    }

    /// Adds the job's id, the reason for each failure, and the targets that were passed over.
    pub fn complete(&self, mut outcome: Outcome) -> Outcome {
        let mut reasons =
            self.entries.iter().filter_map(|(minion, entry)| Some((minion, entry.ruling.reason.as_ref()?)));
        for (minion, reason) in reasons.by_ref().take(MOST_EXPLAINED) {
            outcome.comment += &format!("\nMinion {minion} {reason}");
        }
        if let others @ 1.. = reasons.count() {
            outcome.comment += &format!("\nAnd {others} more");
        }
        if !self.passed_over.is_empty() {
            outcome.warn(&error!("no answer came from {}", self.passed_over.join(", ")));
        }
        outcome.extra.extend(self.jid.as_ref().map(|jid| ("__jid__", jid)));
        outcome
    }
}

/// The ID stands for the name too, which may hold a secret.
fn step_key(job: &Reader) -> String {
    let part = |key: &str| job.scope().state.as_ref().and_then(|low| low.get(key)).cloned().unwrap_or_default();
    format!("salt_|-{id}_|-{id}_|-{}", part("fun"), id = part("__id__"))
}
