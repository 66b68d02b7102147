//! The beacons that compare a figure with its limits: `load`, `diskusage` and `memusage`.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Error, FromValue, Map, Result, Value, bail, error, map};
use brine_system::facts::usage;
use brine_system::fs;

use super::{Gauge, Sighting, options};

const SPANS: [&str; 3] = ["1m", "5m", "15m"];

fn sighting(data: Map) -> Sighting {
    Sighting { subject: String::new(), data: data.into() }
}

/// To one decimal place.
fn percent(used: u64, total: u64) -> f64 {
    if total == 0 { 0.0 } else { (used as f64 / total as f64 * 1000.0).round() / 10.0 }
}

struct Percent(f64);

impl FromValue for Percent {
    fn from_value(value: Value) -> Result<Percent> {
        let number = f64::from_value(value.to_string().trim_end_matches('%').into());
        number.map(Percent).map_err(|_| error!("'{value}' is not a percentage such as 80%"))
    }
}

#[derive(Arguments)]
pub(super) struct Memory {
    percent: Percent,
}

impl Gauge for Memory {
    fn read(&mut self, _: Duration) -> Result<Vec<Sighting>> {
        let figures = usage::memory()?;
        let figure =
            |wanted: &str| figures.iter().find(|(name, ..)| name == wanted).map_or(0, |(_, amount, _)| *amount);
        let used = percent(figure("MemTotal").saturating_sub(figure("MemAvailable")), figure("MemTotal"));
        Ok(Vec::from_iter((used >= self.percent.0).then(|| sighting(map! { "memusage" => used }))))
    }
}

/// Patterns for mount points, each with its limit.
pub(super) struct Disks(Vec<(Regex, Percent)>);

impl Disks {
    pub fn new(limits: Map) -> Result<Disks> {
        let read = |(mount, limit): (Value, Value)| {
            let pattern = Regex::new(&format!("(?:{mount})$"), Flags::default());
            pattern.and_then(|pattern| Ok((pattern, Percent::from_value(limit)?))).map_err(|error| error.within(mount))
        };
        limits.into_iter().map(read).collect::<Result<_>>().map(Disks)
    }
}

impl Gauge for Disks {
    fn read(&mut self, _: Duration) -> Result<Vec<Sighting>> {
        let mounts: BTreeSet<String> = usage::mounted()?.into_iter().map(|mounted| mounted.path).collect();
        let mut sightings = Vec::new();
        for (pattern, Percent(limit)) in &self.0 {
            for mount in mounts.iter().filter(|mount| matches!(pattern.match_start(mount), Ok(Some(_)))) {
                // One that cannot be read, such as another user's FUSE mount, must not hide the others.
                let Ok(space) = fs::space(Path::new(mount)) else { continue };
                let blocks =
                    |wanted: &str| space.iter().find(|(name, _)| *name == wanted).map_or(0, |(_, count)| *count);
                let taken = blocks("f_blocks").saturating_sub(blocks("f_bfree"));
                let used = percent(taken, taken.saturating_add(blocks("f_bavail")));
                sightings.extend((used >= *limit).then(|| sighting(map! { "diskusage" => used, "mount" => mount })));
            }
        }
        Ok(sightings)
    }
}

pub(super) struct Load {
    /// The low and the high limit for each of [`SPANS`].
    limits: [Option<(f64, f64)>; 3],
    on_change_only: bool,
    emit_at_startup: bool,
    /// Whether each average was below, within or above its limits.
    last: Option<[Ordering; 3]>,
}

#[derive(Arguments)]
struct LoadSettings {
    averages: Map,
    #[arg(default)]
    onchangeonly: bool,
    #[arg(default = true)]
    emitatstartup: bool,
}

impl Load {
    pub fn new(settings: Map, warn: &dyn Fn(Error)) -> Result<Load> {
        let LoadSettings { averages, onchangeonly, emitatstartup } = options(settings, warn)?;
        let mut limits = [None; 3];
        for (span, pair) in averages {
            let index = SPANS.iter().position(|known| span.as_str() == Some(known));
            let (Some(index), Ok(&[low, high])) = (index, Vec::<f64>::from_value(pair).as_deref()) else {
                bail!("averages: expected 1m, 5m or 15m with a list of a low and a high limit, at '{span}'");
            };
            limits[index] = Some((low, high));
        }
        Ok(Load { limits, on_change_only: onchangeonly, emit_at_startup: emitatstartup, last: None })
    }

    fn is_news(&mut self, averages: &[f64]) -> bool {
        let sides = std::array::from_fn(|index| match (self.limits[index], averages.get(index)) {
            (Some((low, _)), Some(average)) if *average < low => Ordering::Less,
            (Some((_, high)), Some(average)) if *average > high => Ordering::Greater,
            _ => Ordering::Equal,
        });
        let before = match self.last.replace(sides) {
            Some(last) if self.on_change_only => last,
            None if self.on_change_only && !self.emit_at_startup => sides,
            _ => [Ordering::Equal; 3],
        };
        sides.iter().zip(before).any(|(side, before)| side.is_ne() && *side != before)
    }
}

impl Gauge for Load {
    fn read(&mut self, _: Duration) -> Result<Vec<Sighting>> {
        let averages: Vec<f64> = usage::load_averages()?.values().filter_map(Value::as_f64).collect();
        Ok(Vec::from_iter(self.is_news(&averages).then(|| sighting(SPANS.into_iter().zip(averages).collect()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn load_on_change_only_tells_of_each_crossing_once() {
        let settings = map! { "averages" => map! { "1m" => vec![1, 2] }, "onchangeonly" => true };
        let mut load = Load::new(settings, &drop).unwrap();
        let told = [3.0, 4.0, 1.5, 2.5, 0.5, 0.4].map(|average| load.is_news(&[average, 9.0, 9.0]));
        assert_eq!(told, [true, false, false, true, true, false]);
    }
}
