//! Commands that say for themselves whether they changed anything.

use brine_data::args::ParamKind;
use brine_data::{FromValue, Map, Result, Value, error, json};
use brine_state::{Outcome, Verdict};

use super::split_words;

/// `True`, or a list with a `test_name`: the command that a dry run runs instead.
#[derive(Default)]
pub(super) struct Stateful {
    pub on: bool,
    pub test_name: Option<String>,
}

impl FromValue for Stateful {
    const PARAM_KIND: ParamKind = ParamKind::Optional("False");

    fn from_value(value: Value) -> Result<Stateful> {
        let named = value.as_list().into_iter().flatten().find_map(|item| item.get("test_name"));
        Ok(Stateful { test_name: named.cloned().map(String::from_value).transpose()?, on: bool::from_value(value)? })
    }

    fn when_absent() -> Option<Stateful> {
        Some(Stateful::default())
    }
}

/// Replaces the changes and the comment of a command that ran by what its output says.
pub(super) fn reinterpret(ran: Outcome) -> Outcome {
    let stream = |name: &str| ran.changes.get(name).and_then(Value::as_str).unwrap_or_default();
    if stream("stdout").is_empty() {
        let comment = if stream("stderr").is_empty() { &ran.comment } else { stream("stderr") };
        return Outcome::new(ran.verdict, comment, Map::new());
    }
    let read = report(stream("stdout")).and_then(|(report, rest)| Ok((changed(&report)?, report, rest.to_owned())));
    let (changed, mut report, rest) = match read {
        Ok(read) => read,
        Err(cause) => return Outcome::new(Verdict::Failed, cause.to_string(), ran.changes),
    };
    let comment = report.remove("comment").map(|comment| comment.to_string()).unwrap_or_default();
    if !changed {
        return Outcome::new(ran.verdict, comment, Map::new());
    }
    for (key, value) in ran.changes {
        report.entry(key).or_insert(value);
    }
    report.insert("stdout", rest);
    Outcome::new(ran.verdict, comment, report)
}

/// The report, and the output that came before it.
fn report(stdout: &str) -> Result<(Map, &str)> {
    let malformed = || error!("a stateful command must print a JSON object, or end with a line of key=value pairs");
    if let Ok(document) = json::parse("output", stdout) {
        return Ok((Map::from_value(document).map_err(|_| malformed())?, ""));
    }
    let (rest, last) = stdout.trim_end().rsplit_once('\n').unwrap_or(("", stdout));
    let words = split_words(last).map_err(|_| malformed())?;
    let pairs: Option<Map> = words.iter().map(|word| word.split_once('=')).collect();
    Ok((pairs.ok_or_else(malformed)?, rest))
}

fn changed(report: &Map) -> Result<bool> {
    match report.get("changed").map(|said| said.to_string().to_lowercase()).as_deref() {
        Some("yes" | "true" | "1") => Ok(true),
        None | Some("no" | "false" | "0") => Ok(false),
        Some(other) => Err(error!("the command reported changed={other}, which is neither yes nor no")),
    }
}
