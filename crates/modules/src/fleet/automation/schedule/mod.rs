//! A schedule's entries, read from Salt's keys.

mod dates;
#[cfg(test)]
mod tests;
mod timetable;

use std::ops::RangeInclusive;
use std::time::Duration;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Args, Arguments, Error, FromValue, Map, Result, Value, bail, error, map};
use croner::Cron;
use croner::parser::CronParser;
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use self::dates::Period;
pub(crate) use self::dates::When;
pub use self::timetable::{Now, Timetable};
use super::entries::{options, read_each};
use super::{Listed, Problem};

/// Keys beside the entries, which hold for each that lacks its own.
pub(crate) const SHARED_KEYS: [&str; 4] = ["enabled", "splay", "skip_function", "skip_during_range"];
pub(crate) const TIME_FORMAT: &str = "%Y-%m-%dT%H:%M:%S";
const LONGEST_SPAN: Duration = Duration::from_secs(100 * 366 * 86_400);

/// What to start.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub name: String,
    pub function: String,
    pub args: Args,
    /// With Salt's `_TOS`, `_TS` and `_TT` once the task is due.
    pub metadata: Option<Map>,
    pub most_running: usize,
    pub return_job: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    key: String,
    task: Task,
    trigger: Trigger,
    enabled: bool,
    run_on_start: bool,
    dry_run: bool,
    splay: Option<Splay>,
    range: Option<Period>,
    after: Option<When>,
    until: Option<When>,
    skip_during: Option<Period>,
    run_after_skip_range: bool,
    skip_function: Option<String>,
    extra_times: Vec<When>,
    skipped_times: Vec<When>,
}

#[derive(Clone, Debug, PartialEq)]
enum Trigger {
    Every(Duration),
    Cron(Box<Cron>),
    At(Vec<When>),
}

/// In seconds.
#[derive(Clone, Debug, PartialEq)]
struct Splay(RangeInclusive<u64>);

#[derive(Arguments)]
struct Written {
    function: Option<String>,
    func: Option<String>,
    fun: Option<String>,
    args: OneOrMany<Value>,
    kwargs: Option<Map>,
    name: Option<String>,
    seconds: Option<Duration>,
    minutes: Option<Duration>,
    hours: Option<Duration>,
    days: Option<Duration>,
    cron: Option<String>,
    when: OneOrMany<Value>,
    once: Option<String>,
    once_fmt: Option<String>,
    #[arg(default = true)]
    enabled: bool,
    run_on_start: Option<bool>,
    #[arg(default)]
    dry_run: bool,
    splay: Option<Splay>,
    range: Option<Period>,
    after: Option<When>,
    until: Option<When>,
    skip_during_range: Option<Period>,
    #[arg(default)]
    run_after_skip_range: bool,
    skip_function: Option<String>,
    run_explicit: OneOrMany<Explicit>,
    skip_explicit: OneOrMany<Explicit>,
    maxrunning: Option<usize>,
    #[arg(default = true)]
    jid_include: bool,
    return_job: Option<Value>,
    metadata: Option<Map>,
    _returner: Unsupported,
    _return_config: Unsupported,
    _return_kwargs: Unsupported,
    // Salt leaves these in the entries that it saves.
    _run: NoEffect,
    _saved: NoEffect,
    _persist: NoEffect,
}

/// `whens` gives names to times, for `when`.
pub fn read(listed: &[Listed], whens: &Map) -> (Vec<Entry>, Vec<Problem>) {
    let is_shared = |entry: &&Listed| SHARED_KEYS.contains(&entry.name.as_str());
    let mut shared: Map = listed.iter().filter(is_shared).map(|entry| (&entry.name, &entry.value)).collect();
    let all_enabled = shared.remove("enabled").is_none_or(|enabled| bool::from_value(enabled).unwrap_or(true));
    read_each("scheduled job", listed.iter().filter(|entry| !is_shared(entry)), |listed, warn| {
        let mut fields = shared.clone();
        fields.extend(Map::from_value(listed.value.clone())?.into_iter().filter(|(_, value)| !value.is_null()));
        let entry = Entry::read(&listed.name, fields, whens, warn)?;
        Ok(Entry { enabled: entry.enabled && all_enabled, ..entry })
    })
}

impl Entry {
    pub(crate) fn read(key: &str, fields: Map, whens: &Map, warn: &dyn Fn(Error)) -> Result<Entry> {
        let written: Written = options(fields, warn)?;
        let trigger = written.trigger(whens)?;
        let return_job = match written.return_job {
            Some(Value::Str(word)) if word == "nocache" => bail!("brine does not support 'return_job: nocache'"),
            other => other.map_or(Ok(true), bool::from_value)?,
        };
        let times = |explicit: OneOrMany<Explicit>| explicit.0.into_iter().map(|Explicit(when)| when).collect();
        Ok(Entry {
            key: key.to_owned(),
            task: Task {
                name: written.name.unwrap_or_else(|| key.to_owned()),
                function: written
                    .function
                    .or(written.func)
                    .or(written.fun)
                    .ok_or_else(|| error!("it has no 'function'"))?,
                args: Args { positional: written.args.0, named: written.kwargs.unwrap_or_default() },
                metadata: written.metadata,
                most_running: if written.jid_include { written.maxrunning.unwrap_or(1).max(1) } else { usize::MAX },
                return_job,
            },
            run_on_start: written.run_on_start.unwrap_or(matches!(trigger, Trigger::Every(_))),
            trigger,
            enabled: written.enabled,
            dry_run: written.dry_run,
            splay: written.splay,
            range: written.range,
            after: written.after,
            until: written.until,
            skip_during: written.skip_during_range,
            run_after_skip_range: written.run_after_skip_range,
            skip_function: written.skip_function,
            extra_times: times(written.run_explicit),
            skipped_times: times(written.skip_explicit),
        })
    }
}

impl Written {
    fn trigger(&self, whens: &Map) -> Result<Trigger> {
        let parts = [(self.seconds, 1), (self.minutes, 60), (self.hours, 3600), (self.days, 86_400)];
        let spans = parts.into_iter().filter_map(|(count, unit)| Some(count?.saturating_mul(unit)));
        match (spans.reduce(Duration::saturating_add), &self.cron, &self.when.0[..], &self.once) {
            (Some(interval), None, [], None) => {
                Ok(Trigger::Every(interval.clamp(Duration::from_secs(1), LONGEST_SPAN)))
            }
            (None, Some(line), [], None) => Ok(Trigger::Cron(Box::new(cron(line)?))),
            (None, None, times, None) => {
                let read = |time| When::from_value(whens.get(time).unwrap_or(time).clone());
                times.iter().map(read).collect::<Result<_>>().map(Trigger::At).map_err(|error| error.within("when"))
            }
            (None, None, [], Some(text)) => {
                match self
                    .once_fmt
                    .as_ref()
                    .map_or_else(|| When::parse(text), |format| When::formatted(text, format))?
                {
                    when if when.recurs() => bail!("'once' needs a whole date, such as 2026-03-16T19:00:00"),
                    when => Ok(Trigger::At(vec![when])),
                }
            }
            _ => bail!("it may have only one of 'cron', 'when', 'once' and an interval"),
        }
    }
}

fn cron(line: &str) -> Result<Cron> {
    let mut fields: Vec<&str> = line.split_whitespace().collect();
    // Salt has the seconds in the sixth place, and croner in the first.
    if let Some(first_six) = fields.get_mut(..6) {
        first_six.rotate_right(1);
    }
    let parsed = CronParser::builder().sloppy_ranges(true).build().parse(&fields.join(" "));
    let parsed = parsed.map_err(|cause| error!("'{line}' is not a cron line: {cause}"))?;
    let long_ago = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC);
    parsed.find_next_occurrence(&long_ago, true).map_err(|_| error!("the cron line '{line}' fits no day"))?;
    Ok(parsed)
}

impl Task {
    fn stamped(mut self, now: &ZonedDateTime) -> Task {
        if let Some(metadata) = &mut self.metadata {
            metadata.extend(map! {
                "_TOS" => now.strftime("%z").to_string(),
                "_TS" => now.strftime("%a %b %e %H:%M:%S %Y").to_string(),
                "_TT" => now.timestamp().strftime("%Y %B %d %a %H %m").to_string(),
            });
        }
        self
    }
}

impl FromValue for Splay {
    fn from_value(value: Value) -> Result<Splay> {
        let seconds = |value: &Value| u32::from_value(value.clone()).map(u64::from);
        let (start, end) = match (value.get("start"), value.get("end")) {
            (Some(start), Some(end)) => (seconds(start)?, seconds(end)?),
            _ if !value.is_truthy() => (0, 0),
            _ => (1, seconds(&value).map_err(|error| error.with_hint("give seconds, or 'start' and 'end'"))?),
        };
        if start > end {
            bail!("'end' must not be less than 'start'");
        }
        Ok(Splay(start..=end))
    }
}

/// An item of `run_explicit` or `skip_explicit`.
struct Explicit(When);

impl FromValue for Explicit {
    fn from_value(value: Value) -> Result<Explicit> {
        let Some(time) = value.get("time") else { return When::from_value(value).map(Explicit) };
        let format = value.get("time_fmt").and_then(Value::as_str).unwrap_or(TIME_FORMAT);
        When::formatted(&time.to_string(), format).map(Explicit)
    }
}
