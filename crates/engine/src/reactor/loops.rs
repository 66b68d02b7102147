//! Stopping reactions that feed themselves. It is handed the time and does no I/O.
//!
//! Where an event is known to come from a reaction, its ancestry is followed. Where the trail runs cold, as through
//! a file that a beacon watches, all that shows is a reaction and a host answering each other quickly.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::Config;
use brine_data::{Map, Result, error};
use parking_lot::Mutex;

use super::{Kind, Reaction};

const WINDOW: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 50_000;
/// An event that was already waiting at the last turn counts as this part of a turn. It may belong to a burst, or
/// to a loop that multiplies.
const PARTS_OF_A_TURN: u64 = 50;

#[derive(Clone, Copy)]
pub struct Limits {
    repeats: u64,
    turns: u64,
}

impl Limits {
    pub fn new(config: &Config) -> Result<Limits> {
        Ok(Limits { repeats: config.get("reactor_loop_limit")?, turns: config.get("reactor_rate_limit")? })
    }
}

/// The reactions that led from an original event to here.
#[derive(Clone, Default)]
pub struct Cause {
    ancestors: Vec<u64>,
    /// Shared by all that follows from the original event. A reaction that stays with one host has a count there.
    repeats: Arc<Mutex<HashMap<Option<String>, u64>>>,
}

/// How much is known of where an event comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Traced,
    Unknown,
}

pub struct Trigger<'a> {
    pub number: u64,
    pub tag: &'a str,
    pub data: &'a Map,
    pub host: Option<&'a str>,
    pub origin: Origin,
    /// Empty for an original event.
    pub cause: Cause,
}

#[derive(Default)]
pub struct Loops {
    /// By a key of the caller's, such as a job's id. `None` for what an unknown reaction has started.
    causes: HashMap<u64, Option<Cause>>,
    oldest_first: VecDeque<u64>,
    window: Option<Window>,
}

struct Window {
    began: Instant,
    exchanges: HashMap<u64, Exchange>,
    /// The hosts that reactions have sent jobs to.
    reached: HashSet<String>,
}

struct Exchange {
    /// The number of the latest event when the first turn was taken, and the last.
    first: u64,
    last: u64,
    parts: u64,
}

impl Loops {
    /// Gives the cause of all that the reaction will do, or why it must not run. `head` is the latest event's number.
    pub fn admit(
        &mut self,
        trigger: &Trigger,
        reaction: &Reaction,
        limits: Limits,
        head: u64,
        now: Instant,
    ) -> Result<Cause> {
        // IDs are often made from the event, so they would not tell a reaction again.
        let identity = digest(&(&reaction.place.file, reaction.place.line, &reaction.call.function));
        if trigger.origin == Origin::Unknown
            && limits.turns > 0
            && self.turns(trigger, identity, head, now) > limits.turns
        {
            return Err(error!("it and its event have followed each other {} times within a minute", limits.turns)
                .with_hint("if this is no loop, raise reactor_rate_limit"));
        }
        let mut cause = trigger.cause.clone();
        if !cause.ancestors.contains(&identity) {
            cause.ancestors.push(identity);
            return Ok(cause);
        }
        let stays = |host: &&str| matches!(&reaction.kind, Kind::Local(aim) if aim.tgt.as_str() == Some(*host));
        let mut repeats = trigger.cause.repeats.lock();
        let count = repeats.entry(trigger.host.filter(stays).map(String::from)).or_default();
        if *count >= limits.repeats {
            return Err(error!("it has followed from itself {} times", limits.repeats)
                .with_hint("give it a condition or a narrower tag; if this is no loop, raise reactor_loop_limit"));
        }
        *count += 1;
        Ok(cause)
    }

    pub fn remember(&mut self, key: u64, cause: Option<Cause>) {
        if self.oldest_first.len() >= MOST_REMEMBERED
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.causes.remove(&oldest);
        }
        self.oldest_first.push_back(key);
        self.causes.insert(key, cause);
    }

    pub fn recall(&self, key: u64) -> Option<Option<Cause>> {
        self.causes.get(&key).cloned()
    }

    pub fn reach<'a>(&mut self, hosts: impl IntoIterator<Item = &'a str>, now: Instant) {
        let reached = &mut self.window(now).reached;
        for host in hosts {
            if !reached.contains(host) {
                reached.insert(host.to_owned());
            }
        }
    }

    /// Counts this event. A storm from many hosts is one turn for each, and so is never held back.
    fn turns(&mut self, trigger: &Trigger, identity: u64, head: u64, now: Instant) -> u64 {
        let window = self.window(now);
        // Without a host, only the very same event coming back hints at a loop.
        let content = || {
            let lasting = trigger.data.iter().filter(|(key, _)| key.as_str() != Some("_stamp"));
            (trigger.tag, lasting.collect::<Vec<_>>())
        };
        let key = trigger.host.map_or_else(|| digest(&(identity, content())), |host| digest(&(identity, host)));
        let exchange = window.exchanges.entry(key).or_insert(Exchange { first: head, last: head, parts: 0 });
        if trigger.number > exchange.first && trigger.host.is_none_or(|host| window.reached.contains(host)) {
            if trigger.number > exchange.last {
                (exchange.last, exchange.parts) = (head, exchange.parts + PARTS_OF_A_TURN);
            } else {
                exchange.parts += 1;
            }
        }
        exchange.parts / PARTS_OF_A_TURN
    }

    fn window(&mut self, now: Instant) -> &mut Window {
        self.window.take_if(|window| now - window.began >= WINDOW || window.exchanges.len() >= 4 * MOST_REMEMBERED);
        self.window.get_or_insert_with(|| Window { began: now, exchanges: HashMap::new(), reached: HashSet::new() })
    }
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use brine_data::{Args, Location};

    use super::*;
    use crate::Call;

    /// How many are admitted of these events: each with its host, the latest number by then, and its second.
    fn admitted(events: impl Iterator<Item = (String, u64, u64)>) -> usize {
        let call = Call { function: "test.ping".into(), args: Args::default() };
        let reaction =
            Reaction { id: "a".into(), place: Location::line("a.sls", 2), kind: Kind::Caller, call, name: None };
        let (mut loops, start, data) = (Loops::default(), Instant::now(), Map::new());
        let is_admitted = |((host, head, second), number): &((String, u64, u64), u64)| {
            let (now, cause) = (start + Duration::from_secs(*second), Cause::default());
            let trigger =
                Trigger { number: *number, tag: "a", data: &data, host: Some(host), origin: Origin::Unknown, cause };
            let verdict = loops.admit(&trigger, &reaction, Limits { repeats: 10, turns: 120 }, *head, now);
            loops.reach([host.as_str()], now);
            verdict.is_ok()
        };
        events.zip(1..).filter(is_admitted).count()
    }

    #[test]
    fn storms_bursts_and_steady_streams_pass_and_loops_do_not() {
        assert_eq!(admitted((1..=10_000).map(|n| (format!("web{n}"), n, 0))), 10_000);
        assert_eq!(admitted((1..=10_000).map(|_| ("web".into(), 10_000, 0))), 10_000);
        assert_eq!(admitted((1..=10_000).map(|n| ("web".into(), n, n))), 10_000);
        assert_eq!(admitted((1..=10_000).map(|n| ("web".into(), n, 0))), 121);
        assert!(admitted((1..=10_000).map(|n| ("web".into(), 2 * n, 0))) < 6000);
    }
}
