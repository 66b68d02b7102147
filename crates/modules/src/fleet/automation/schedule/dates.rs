//! Times as people write them: `5:00pm`, `Monday 17:00`, `Dec 25 2026 5pm`, `2026-12-25T17:00:00`.

use brine_data::{Error, FromValue, Result, Value, bail, error};
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// A 29th of February can be this far off.
const MOST_DAYS_AHEAD: usize = 8 * 366;

/// It recurs as often as what is left out allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct When {
    days: Days,
    time: Time,
    /// Otherwise it is in the host's zone.
    in_utc: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Days {
    Every,
    /// Monday is 0.
    Weekly(i8),
    Yearly {
        month: i8,
        day: i8,
    },
    One(Date),
}

impl When {
    pub fn parse(text: &str) -> Result<When> {
        if let Ok(instant) = text.parse::<Timestamp>() {
            return Ok(When { in_utc: true, ..When::at(instant.to_zoned_datetime(TimeZone::UTC).datetime()) });
        }
        // A year alone would pass for a date of another form.
        let exact = text.parse().ok().filter(|_| text.len() > 4).map(When::at);
        exact.or_else(|| from_words(text)).ok_or_else(|| {
            error!("'{text}' is not a time")
                .with_hint("write it like '5:00pm', 'Monday 17:00' or '2026-03-16T19:00:00'")
        })
    }

    /// `format` is as for `strptime`.
    pub fn formatted(text: &str, format: &str) -> Result<When> {
        if let Ok(instant) = Timestamp::strptime(format, text) {
            return When::parse(&instant.to_string());
        }
        DateTime::strptime(format, text)
            .map(When::at)
            .map_err(|_| error!("'{text}' is not a time of the form '{format}'"))
    }

    fn at(moment: DateTime) -> When {
        When { days: Days::One(moment.date()), time: moment.time(), in_utc: false }
    }

    pub fn recurs(&self) -> bool {
        !matches!(self.days, Days::One(_))
    }

    /// A time that the clocks skip comes that much later, and one that they repeat counts the first time.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let zone = self.zone(zone);
        if let Days::One(date) = self.days {
            return self.on(date, &zone).filter(|moment| *moment > after);
        }
        let dates = std::iter::successors(after.to_zoned_datetime(zone.clone()).date().yesterday().ok(), |date| {
            date.tomorrow().ok()
        });
        let fitting = dates.take(MOST_DAYS_AHEAD).filter(|date| self.falls_on(*date));
        fitting.filter_map(|date| self.on(date, &zone)).find(|moment| *moment > after)
    }

    /// What is left out is taken from today, and a weekday means the next one, which may be today.
    pub fn has_passed(&self, now: &ZonedDateTime) -> bool {
        let zone = self.zone(now.time_zone());
        let today = now.with_time_zone(zone.clone()).date();
        let date = match self.days {
            Days::One(date) => date,
            Days::Yearly { month, day } if (month, day) != (today.month(), today.day()) => {
                return (month, day) < (today.month(), today.day());
            }
            _ if self.falls_on(today) => today,
            _ => return false,
        };
        self.on(date, &zone).is_some_and(|moment| moment <= now.timestamp())
    }

    fn zone(&self, local: &TimeZone) -> TimeZone {
        if self.in_utc { TimeZone::UTC } else { local.clone() }
    }

    fn on(&self, date: Date, zone: &TimeZone) -> Option<Timestamp> {
        date.to_datetime(self.time).to_zoned_datetime(zone.clone()).ok().map(|moment| moment.timestamp())
    }

    fn falls_on(&self, date: Date) -> bool {
        match self.days {
            Days::Every => true,
            Days::Weekly(weekday) => date.weekday().to_monday_zero_offset() == weekday,
            Days::Yearly { month, day } => (date.month(), date.day()) == (month, day),
            Days::One(only) => date == only,
        }
    }
}

impl FromValue for When {
    fn from_value(value: Value) -> Result<When> {
        match value {
            Value::Str(text) => When::parse(&text),
            other => Err(not_text(&other)),
        }
    }
}

fn not_text(value: &Value) -> Error {
    error!("expected a time as text, found {}", value.kind())
        .with_hint("YAML reads 17:00 as a number unless it is quoted")
}

fn from_words(text: &str) -> Option<When> {
    let text = text.to_lowercase().replace(".m.", "m").replace(" am", "am").replace(" pm", "pm");
    let (mut time, mut weekday, mut year, mut month, mut day, mut in_utc) = (None, None, None, None, None, false);
    for word in text.split([' ', ',']).filter(|word| !matches!(*word, "" | "at" | "on" | "of")) {
        let among = |names: &[&str]| {
            let index = names.iter().position(|name| word.len() >= 3 && name.starts_with(word.trim_end_matches('.')));
            index.map(|index| index as i8)
        };
        let is_new = if matches!(word, "utc" | "gmt" | "z") {
            !std::mem::replace(&mut in_utc, true)
        } else if let Some(index) = among(&WEEKDAYS) {
            weekday.replace(index).is_none()
        } else if let Some(index) = among(&MONTHS) {
            month.replace(index + 1).is_none()
        } else if word.contains(':') || word.ends_with("am") || word.ends_with("pm") {
            time.replace(time_of_day(word)?).is_none()
        } else if word.contains(['/', '-']) {
            let date = numeric_date(word)?;
            year.replace(date.year()).is_none()
                && month.replace(date.month()).is_none()
                && day.replace(date.day()).is_none()
        } else if let (4, Ok(number)) = (word.len(), word.parse()) {
            year.replace(number).is_none()
        } else {
            let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending));
            day.replace(digits.unwrap_or(word).parse().ok()?).is_none()
        };
        is_new.then_some(())?;
    }
    let days = match (year, month, day) {
        (Some(year), Some(month), Some(day)) => Days::One(Date::new(year, month, day).ok()?),
        (None, Some(month), Some(day)) => Date::new(2000, month, day).ok().map(|_| Days::Yearly { month, day })?,
        (None, None, None) => weekday.map(Days::Weekly).or(time.map(|_| Days::Every))?,
        _ => return None,
    };
    Some(When { days, time: time.unwrap_or(Time::midnight()), in_utc })
}

fn time_of_day(word: &str) -> Option<Time> {
    let (digits, half) = match (word.strip_suffix("am"), word.strip_suffix("pm")) {
        (Some(digits), _) => (digits, Some(0)),
        (_, Some(digits)) => (digits, Some(12)),
        _ => (word, None),
    };
    let numbers: Vec<i8> = digits.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let part = |index: usize| numbers.get(index).copied().unwrap_or(0);
    let hour = match half {
        Some(half) if (0..=12).contains(&part(0)) => part(0) % 12 + half,
        Some(0) => return None,
        _ => part(0),
    };
    Time::new(hour, part(1), part(2), 0).ok().filter(|_| numbers.len() <= 3)
}

/// The year first, or else the month, unless that cannot be one.
fn numeric_date(word: &str) -> Option<Date> {
    let numbers: Vec<i16> = word.split(['/', '-']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    let (year, month, day) = match numbers[..] {
        [year @ 1000..=9999, month, day]
        | [month @ ..=12, day, year @ 1000..=9999]
        | [day, month, year @ 1000..=9999] => (year, month, day),
        _ => return None,
    };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// From one time to another, both included. A daily one may run past midnight.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    start: When,
    end: When,
    invert: bool,
}

impl Period {
    const LAST_SECOND: SignedDuration = SignedDuration::from_secs(1);

    pub fn contains(&self, now: &ZonedDateTime) -> bool {
        let start = self.start.next_after(now.timestamp(), now.time_zone());
        let inside = self.next_end(now).is_some_and(|end| start.is_none_or(|start| end - Period::LAST_SECOND <= start));
        inside != self.invert
    }

    /// The next moment at which [`Period::contains`] turns false.
    pub fn next_exit(&self, now: &ZonedDateTime) -> Option<Timestamp> {
        if self.invert { self.start.next_after(now.timestamp(), now.time_zone()) } else { self.next_end(now) }
    }

    fn next_end(&self, now: &ZonedDateTime) -> Option<Timestamp> {
        let end = self.end.next_after(now.timestamp().checked_sub(Period::LAST_SECOND).ok()?, now.time_zone())?;
        end.checked_add(Period::LAST_SECOND).ok()
    }
}

impl FromValue for Period {
    fn from_value(value: Value) -> Result<Period> {
        let (Some(start), Some(end)) = (value.get("start"), value.get("end")) else {
            bail!("expected a mapping with 'start' and 'end'");
        };
        let (start, end) = (When::from_value(start.clone())?, When::from_value(end.clone())?);
        match (start.days, end.days) {
            (Days::One(first), Days::One(last)) if (last, end.time) <= (first, start.time) => {
                bail!("'end' must be later than 'start'")
            }
            (one, other) if std::mem::discriminant(&one) != std::mem::discriminant(&other) => {
                bail!(
                    "'start' and 'end' must be of one kind: both with a date, both with a weekday, or both times of day"
                )
            }
            _ => Ok(Period { start, end, invert: bool::from_value(value.get("invert").cloned().unwrap_or_default())? }),
        }
    }
}
