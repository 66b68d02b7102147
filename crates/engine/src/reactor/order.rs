//! The order in which the reactions to one event start. A requisite orders two of them, and waits for no result.

use brine_data::args::OneOrMany;
use brine_data::{Error, FromValue, Map, Result, Value, error, glob};

use super::Reaction;

const REQUISITES: [&str; 4] = ["require", "watch", "onchanges", "onfail"];
const UNORDERED: i64 = i64::MAX - 1;

pub(super) struct Declared {
    pub turn: Turn,
    pub reaction: Reaction,
}

pub(super) struct Turn {
    order: i64,
    /// Globs for the IDs or names of other reactions.
    after: Vec<String>,
    before: Vec<String>,
}

impl Turn {
    pub fn take(keys: &mut Map) -> Result<Turn> {
        let order = match keys.remove("order") {
            None => UNORDERED,
            Some(word) if word.as_str() == Some("first") => i64::MIN,
            Some(word) if word.as_str() == Some("last") => i64::MAX,
            Some(number) => i64::from_value(number).map_err(|error| error.within("'order'"))?,
        };
        let mut targets = |suffix: &str| -> Result<Vec<String>> {
            let mut targets = Vec::new();
            for written in REQUISITES.into_iter().filter_map(|key| keys.remove(format!("{key}{suffix}").as_str())) {
                for item in OneOrMany::<Value>::from_value(written)?.0 {
                    match item {
                        Value::Map(by_kind) => targets.extend(by_kind.values().map(Value::to_string)),
                        id => targets.push(id.to_string()),
                    }
                }
            }
            Ok(targets)
        };
        Ok(Turn { order, after: targets("")?, before: targets("_in")? })
    }
}

impl Declared {
    fn is_among(&self, patterns: &[String]) -> bool {
        let Reaction { id, name, .. } = &self.reaction;
        let labels = || name.iter().filter_map(Value::as_str).chain([id.as_str()]);
        patterns.iter().any(|pattern| labels().any(|label| label == pattern || glob::matches(pattern, label)))
    }

    fn follows(&self, other: &Declared) -> bool {
        other.is_among(&self.turn.after) || self.is_among(&other.turn.before)
    }
}

/// By `order` and then as written, except that each is preceded by those that it names.
pub(super) fn sort(mut all: Vec<Declared>, warnings: &mut Vec<Error>) -> Vec<Reaction> {
    all.sort_by_key(|declared| declared.turn.order);
    if all.iter().all(|declared| declared.turn.after.is_empty() && declared.turn.before.is_empty()) {
        return all.into_iter().map(|declared| declared.reaction).collect();
    }
    let (mut sorted, mut is_placed) = (Vec::new(), vec![false; all.len()]);
    for first in 0..all.len() {
        let mut waiting = Vec::from_iter((!is_placed[first]).then_some(first));
        while let Some(&next) = waiting.last() {
            let earlier =
                (0..all.len()).find(|&other| other != next && !is_placed[other] && all[next].follows(&all[other]));
            if let Some(earlier) = earlier.filter(|earlier| !waiting.contains(earlier)) {
                waiting.push(earlier);
                continue;
            }
            let reaction = all[next].reaction.clone();
            if earlier.is_some() {
                warnings.push(error!("the requisites of '{}' form a cycle", reaction.id).at(reaction.place.clone()));
            }
            is_placed[next] = true;
            waiting.pop();
            sorted.push(reaction);
        }
    }
    sorted
}
