//! Minion and job ids. Both end up in paths and tags, so they are checked wherever they come in.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use brine_data::{Error, FromValue, Result, Value, bail, error};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

use crate::time::calendar_micros;

/// Safe as a file name and as one step of an event's tag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MinionId(Arc<str>);

impl MinionId {
    const LONGEST: usize = 255;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for MinionId {
    type Err = Error;

    fn from_str(id: &str) -> Result<MinionId> {
        let forbidden = |letter: char| letter.is_control() || matches!(letter, '/' | '\\');
        if id.is_empty() || id.len() > Self::LONGEST || id.starts_with('.') || id.contains(forbidden) {
            let shown: String = id.chars().take(80).collect();
            return Err(error!("{shown:?} cannot be a minion's id")
                .with_hint("an id has 1 to 255 bytes, no slashes or control characters, and no leading dot"));
        }
        Ok(MinionId(id.into()))
    }
}

impl Borrow<str> for MinionId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for MinionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A job id: the UTC time of its making, as 20 digits. The master's are even and a minion's own are odd, so
/// neither can take an id that the other will use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Jid(Timestamp);

/// The remainder of all the master's ids that this process makes, or -1 if no other master makes any.
static LANE: AtomicI64 = AtomicI64::new(-1);

impl Jid {
    /// How many masters can make ids without ever making the same.
    pub const LANES: u8 = 64;

    /// Later than every id that this process has made.
    pub fn for_master() -> Jid {
        match LANE.load(Ordering::Relaxed) {
            ..0 => Jid::next(0, 2),
            remainder => Jid::next(remainder, 2 * i64::from(Jid::LANES)),
        }
    }

    /// From now on, [`Jid::for_master`] gives no id that a process in another lane could give.
    pub fn keep_to_lane(lane: u8) {
        LANE.store(2 * i64::from(lane % Jid::LANES), Ordering::Relaxed);
    }

    /// For a job that a minion starts itself.
    pub fn for_minion() -> Jid {
        Jid::next(1, 2)
    }

    fn next(remainder: i64, step: i64) -> Jid {
        static LAST: AtomicI64 = AtomicI64::new(0);
        let now = calendar_micros();
        let after = |last: i64| now.max(last + step) / step * step + remainder;
        let (Ok(last) | Err(last)) = LAST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |last| Some(after(last)));
        Jid::from_micros(after(last))
    }

    pub fn is_from_minion(self) -> bool {
        self.micros() & 1 == 1
    }

    pub fn from_micros(micros: i64) -> Jid {
        Jid(Timestamp::from_microsecond(micros.max(0)).unwrap_or_default())
    }

    pub fn micros(self) -> i64 {
        self.0.as_microsecond()
    }

    /// As Salt's job listings give it.
    pub fn start_time(self) -> String {
        self.0.strftime("%Y, %b %d %H:%M:%S.%6f").to_string()
    }
}

impl FromStr for Jid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Jid> {
        let read = || {
            let two = |at: usize| text.get(at..at + 2)?.parse::<i8>().ok();
            let (year, micros) = (text.get(..4)?.parse().ok()?, text.get(14..)?.parse::<i32>().ok()?);
            let time = DateTime::new(year, two(4)?, two(6)?, two(8)?, two(10)?, two(12)?, micros * 1000).ok()?;
            Offset::UTC.to_timestamp(time).ok().filter(|time| *time >= Timestamp::UNIX_EPOCH)
        };
        let digits = text.len() == 20 && text.bytes().all(|byte| byte.is_ascii_digit());
        match digits.then(read).flatten() {
            Some(time) => Ok(Jid(time)),
            None => bail!("not a job id, which is a date and time in 20 digits"),
        }
    }
}

impl fmt::Display for Jid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.strftime("%Y%m%d%H%M%S%6f"))
    }
}

impl From<Jid> for String {
    fn from(jid: Jid) -> String {
        jid.to_string()
    }
}

macro_rules! conversions {
    ($($id:ty),*) => {$(
        impl TryFrom<String> for $id {
            type Error = Error;

            fn try_from(text: String) -> Result<$id> {
                text.parse()
            }
        }

        impl FromValue for $id {
            fn from_value(value: Value) -> Result<$id> {
                String::from_value(value)?.parse()
            }
        }

        impl From<&$id> for Value {
            fn from(id: &$id) -> Value {
                Value::Str(id.to_string())
            }
        }
    )*};
}
conversions!(MinionId, Jid);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_could_leave_a_folder_or_forge_a_tag_are_refused() {
        for id in ["", ".", "..", "../x", "a/b", "a\\b", "a\0", "a\n\nb", "\x1b[2J", &"x".repeat(256)] {
            assert!(id.parse::<MinionId>().is_err(), "{id:?}");
        }
        assert!("wéb-1.example.com".parse::<MinionId>().is_ok());
    }

    #[test]
    fn job_ids_rise_and_survive_their_text() {
        let mut last = Jid::from_micros(0);
        for round in 0..1000 {
            let jid = if round % 3 == 0 { Jid::for_minion() } else { Jid::for_master() };
            assert!(jid > last);
            assert_eq!(jid.is_from_minion(), round % 3 == 0);
            assert_eq!(jid.to_string().parse(), Ok(jid));
            last = jid;
        }
        for text in ["", "req", "20261325000000000000", "2026122500000000000é", "+0261225000000000000"] {
            assert!(text.parse::<Jid>().is_err(), "{text}");
        }
    }
}
