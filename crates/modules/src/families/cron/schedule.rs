//! When a cron job runs.

use std::fmt;
use std::ops::RangeInclusive;

use brine_data::{Result, bail};

pub(super) const FIELDS: [&str; 5] = ["minute", "hour", "daymonth", "month", "dayweek"];
/// What `random` chooses from. Every month has a 28th.
const RANGES: [RangeInclusive<u32>; 5] = [0..=59, 0..=23, 1..=28, 1..=12, 0..=6];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Schedule {
    Times([String; 5]),
    /// A word such as `@reboot`.
    Special(String),
}

impl Schedule {
    /// The schedule and the command of a line, if it is a job.
    pub fn split(line: &str) -> Option<(Schedule, &str)> {
        let mut rest = line.trim_start();
        let first = rest.chars().next()?;
        let mut word = || {
            let (word, after) = rest.split_once([' ', '\t'])?;
            rest = after.trim_start();
            Some(word.to_owned())
        };
        let schedule = match first {
            '@' => Schedule::Special(word()?),
            '*' | '~' | '-' | '0'..='9' => Schedule::Times([word()?, word()?, word()?, word()?, word()?]),
            _ => return None,
        };
        (!rest.is_empty()).then_some((schedule, rest.trim_end()))
    }

    pub fn is_special(&self) -> bool {
        matches!(self, Schedule::Special(_))
    }

    /// Draws numbers for `random` and for ranges such as `10:20`, unless `old` already has ones that fit.
    pub fn settle(self, old: Option<&Schedule>) -> Result<Schedule> {
        let mut times = match self {
            Schedule::Special(word) if word.starts_with('@') && !word.contains(char::is_whitespace) => {
                return Ok(Schedule::Special(word));
            }
            Schedule::Special(word) => bail!("special must be one word such as @reboot or @daily, not {word:?}"),
            Schedule::Times(times) => times,
        };
        for (place, time) in times.iter_mut().enumerate() {
            let old = if let Some(Schedule::Times(old)) = old { Some(old[place].as_str()) } else { None };
            *time = settle_field(place, time.trim().to_lowercase(), old)?;
        }
        Ok(Schedule::Times(times))
    }
}

/// Whether a field that reads `found` is one that `wanted` asks for.
pub(super) fn fits(wanted: &str, found: &str) -> bool {
    match range(wanted) {
        Some(range) => found.parse().is_ok_and(|number| range.contains(&number)),
        None if wanted.eq_ignore_ascii_case("random") => found != "*",
        None => wanted.eq_ignore_ascii_case(found),
    }
}

fn settle_field(place: usize, wanted: String, old: Option<&str>) -> Result<String> {
    if let Some(old) = old.filter(|old| fits(&wanted, old)) {
        return Ok(old.to_owned());
    }
    if let Some(choices) = range(&wanted).or_else(|| (wanted == "random").then(|| RANGES[place].clone())) {
        return Ok(fastrand::u32(choices).to_string());
    }
    if wanted.is_empty() || !wanted.chars().all(|letter| letter.is_ascii_alphanumeric() || "*,-/~".contains(letter)) {
        bail!("{wanted:?} is not a valid {}", FIELDS[place]);
    }
    Ok(wanted)
}

fn range(text: &str) -> Option<RangeInclusive<u32>> {
    let (one, other) = text.split_once(':')?;
    let (one, other): (u32, u32) = (one.parse().ok()?, other.parse().ok()?);
    Some(one.min(other)..=one.max(other))
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Schedule::Times(times) => f.write_str(&times.join(" ")),
            Schedule::Special(word) => f.write_str(word),
        }
    }
}
