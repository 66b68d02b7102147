//! Formatting dates that are given as time stamps or in words.

use brine_data::{Context, Result, Value, bail, error, filter};
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::World;

const DATE_FORMS: [&str; 9] =
    ["%Y-%m-%d", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y"];
const TIME_FORMS: [&str; 4] = ["", " %H:%M", " %H:%M:%S", " %I:%M %p"];

/// `date` is null for now, seconds since 1970, or text such as `2002-12-25 14:30` or `3 days ago`.
/// As in Salt, the first two are shown in local time, a written time as it stands, and words such as `now` in UTC.
#[filter]
fn strftime(world: &dyn World, date: Value, #[arg(default = "%Y-%m-%d")] format: String) -> Result<String> {
    // The result can depend on the clock and on the host's time zone.
    world.untracked("the time");
    let moment = match &date {
        Value::Null => TimeZone::system().to_datetime(Timestamp::now()),
        Value::Str(text) => read(text.trim()).ok_or_else(|| {
            error!("cannot read '{text}' as a date").with_hint("write it as 2002-12-25 14:30, or as '3 days ago'")
        })?,
        Value::Int(_) | Value::Float(_) => {
            date.as_f64().and_then(local_time).ok_or_else(|| error!("the time stamp {date} is out of range"))?
        }
        other => bail!("expected a date, found {}", other.kind()),
    };
    let zoned = TimeZone::system().to_zoned_datetime(moment).context(|| "the date is out of range")?;
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(&zoned).to_string_with_config(&config, as_python(&format)).context(|| "invalid date format")
}

/// In Python `%f` is always six digits, and these dates have no zone to show.
fn as_python(format: &str) -> String {
    let respell = |part: &str| part.replace("%f", "%6f").replace("%z", "").replace("%Z", "");
    format.split("%%").map(respell).collect::<Vec<_>>().join("%%")
}

fn local_time(seconds: f64) -> Option<DateTime> {
    let moment = Timestamp::from_microsecond((seconds * 1e6).round() as i64).ok().filter(|_| seconds.is_finite())?;
    Some(TimeZone::system().to_datetime(moment))
}

fn read(text: &str) -> Option<DateTime> {
    if let Some(seconds) = text.strip_prefix('@') {
        return Some(TimeZone::UTC.to_datetime(Timestamp::from_second(seconds.parse().ok()?).ok()?));
    }
    let iso = text.strip_suffix('Z').unwrap_or(text);
    iso.parse().ok().or_else(|| local_time(text.parse().ok()?)).or_else(|| read_words(text))
}

/// A date or a word such as `today`, then perhaps a distance such as `+1 week`. Either may be left out.
fn read_words(text: &str) -> Option<DateTime> {
    let text = text.to_lowercase().replace(',', " ");
    let words: Vec<&str> = text.split_whitespace().collect();
    (0..=words.len().min(6)).rev().find_map(|length| {
        let (start, rest) = words.split_at(length);
        moved(starting_point(&start.join(" "))?, rest)
    })
}

fn starting_point(text: &str) -> Option<DateTime> {
    let now = TimeZone::UTC.to_datetime(Timestamp::now());
    let midnight = |date: Date| date.to_datetime(Time::midnight());
    match text {
        "" | "now" => Some(now),
        "today" | "midnight" => Some(midnight(now.date())),
        "yesterday" => now.date().yesterday().ok().map(midnight),
        "tomorrow" => now.date().tomorrow().ok().map(midnight),
        _ => {
            let mut forms = DATE_FORMS.iter().flat_map(|date| TIME_FORMS.map(|time| format!("{date}{time}")));
            forms.find_map(|form| DateTime::strptime(form, text).ok())
        }
    }
}

fn moved(mut moment: DateTime, words: &[&str]) -> Option<DateTime> {
    let (words, direction) = words.strip_suffix(&["ago"]).map_or((words, 1), |words| (words, -1));
    for step in words.chunks(2) {
        let [amount, unit] = step else { return None };
        let amount: i32 = match *amount {
            "next" => 1,
            "last" => -1,
            number => number.parse().ok()?,
        };
        let amount = i64::from(amount) * direction;
        let span = match unit.trim_end_matches('s') {
            "year" => Span::new().try_years(amount),
            "month" => Span::new().try_months(amount),
            "week" => Span::new().try_weeks(amount),
            "day" => Span::new().try_days(amount),
            "hour" => Span::new().try_hours(amount),
            "minute" | "min" => Span::new().try_minutes(amount),
            "second" | "sec" => Span::new().try_seconds(amount),
            _ => return None,
        };
        moment = moment.checked_add(span.ok()?).ok()?;
    }
    Some(moment)
}
