//! The part of the local protocol that carries events.

use std::fmt;

use brine_data::{Map, map, msgpack};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listen {
    /// Globs.
    pub tags: Vec<String>,
    /// The number of the last event that the listener has. With 0 it starts at the oldest kept, and with none, now.
    pub after: Option<u64>,
    /// Asks for `gap` and `position` replies, as `after` does too. Otherwise a gap is an error.
    #[serde(default)]
    pub gaps: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// Its place in the master's log. It is 0 on a bus that keeps no log.
    #[serde(default)]
    pub number: u64,
    pub tag: String,
    pub data: Map,
}

impl Event {
    #[doc(hidden)]
    pub fn new(tag: String, data: Map) -> Event {
        Event { number: 0, tag, data }
    }

    /// The number of an event's reply whose data cannot be decoded.
    #[doc(hidden)]
    pub fn number_in(reply: &[u8]) -> Option<u64> {
        #[derive(Deserialize)]
        struct Numbered {
            number: u64,
        }
        msgpack::decode(reply).ok().map(|Numbered { number }| number)
    }
}

/// Events may be missing here. Nobody can say whether a listener's tags would have matched them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gap {
    /// Where the listener was.
    pub after: u64,
    /// Where it is now: it goes on with the events after this number.
    pub number: u64,
    pub reason: GapReason,
}

impl Gap {
    /// Stands for a gap where only events can be sent. No minion can use it.
    pub const TAG: &str = "brine/gap";

    /// The data that goes with [`Gap::TAG`].
    pub fn fields(&self) -> Map {
        let reason = match self.reason {
            GapReason::Expired => "expired",
            GapReason::Lost => "lost",
            GapReason::Unknown => "unknown",
        };
        map! { "after" => self.after, "number" => self.number, "reason" => reason }
    }

    #[doc(hidden)]
    pub fn new(after: u64, number: u64, reason: GapReason) -> Gap {
        Gap { after, number, reason }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GapReason {
    /// The log no longer reaches back that far.
    Expired,
    /// The master was killed or could not use its log, or an event could not be decoded.
    Lost,
    /// The log has never given out that number.
    #[serde(other)]
    Unknown,
}

impl fmt::Display for Gap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let why = match self.reason {
            GapReason::Expired => "the log no longer reaches back that far",
            GapReason::Lost => "the master was killed, or they could not be kept or read",
            GapReason::Unknown => "that number is not from this master's log",
        };
        write!(formatter, "events after number {} may be missing: {why}", self.after)
    }
}
