//! The report of a state run, for each host.

use brine_data::{FromValue, Map, Result, Value, error, map};
use clap::ValueEnum;

use super::page::{Color, Page};
use super::state::{MARGIN, State};
use super::{nested, summary};

/// Which states are shown in full. Those ending in `_id` show a state's ID in place of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Detail {
    Full,
    FullId,
    Terse,
    TerseId,
    Mixed,
    MixedId,
    Changes,
    ChangesId,
    Filter,
    FilterId,
}

impl FromValue for Detail {
    fn from_value(value: Value) -> Result<Detail> {
        let name = String::from_value(value)?;
        Detail::from_str(&name, true).map_err(|_| error!("brine has no mode '{name}'"))
    }
}

#[derive(Clone, Debug)]
pub struct StateStyle {
    pub detail: Detail,
    pub show_clean: bool,
    pub show_times: bool,
    pub show_percentages: bool,
    /// For `Detail::Filter`: results, as `True`, `False` or `None`, that get one line.
    pub terse_results: Vec<String>,
    /// For `Detail::Filter`: results that get none.
    pub hidden_results: Vec<String>,
}

/// Whatever is not a state run, or the errors that prevented one, is shown as nested data.
pub fn write(page: &mut Page, data: &Value, style: &StateStyle, failed: bool) {
    let Value::Map(hosts) = orchestrated(data).unwrap_or(data) else { return nested::write(page, data, 0, failed) };
    for (host, returned) in hosts {
        match returned {
            Value::Map(run) if let Some(states) = states_of(run, style) => {
                write_run(page, &host.to_string(), &states, style)
            }
            Value::List(errors) if errors.iter().all(|error| error.as_str().is_some()) => {
                write_errors(page, host, errors)
            }
            other => nested::write(page, &map! { host => other }.into(), 0, failed),
        }
    }
}

/// The run within what an orchestration returns.
fn orchestrated(returned: &Value) -> Option<&Value> {
    returned.get("data").filter(|_| returned.get("outputter").and_then(Value::as_str) == Some("highstate"))
}

fn states_of<'a>(run: &'a Map, style: &StateStyle) -> Option<Vec<State<'a>>> {
    use Detail::{ChangesId, FilterId, FullId, MixedId, TerseId};
    let by_id = matches!(style.detail, FullId | TerseId | MixedId | ChangesId | FilterId);
    let states = run.iter().map(|(key, fields)| State::new(key.as_str()?, fields.as_map()?));
    let mut states: Vec<_> =
        states.map(|state| if by_id { state.map(State::known_by_id) } else { state }).collect::<Option<_>>()?;
    states.sort_by_key(|state| state.field("__run_num__").as_i64());
    Some(states)
}

fn write_errors(page: &mut Page, host: &Value, errors: &[Value]) {
    page.line(0, Color::LightRed, &format!("{host}:"));
    page.line(4, Color::LightRed, "Data failed to compile:");
    for error in errors {
        let indented = error.to_string().replace('\n', "\n    ");
        page.line(0, Color::LightRed, &format!("----------\n    {indented}"));
    }
}

fn write_run(page: &mut Page, host: &str, states: &[State<'_>], style: &StateStyle) {
    let worst =
        [Color::Red, Color::LightYellow].into_iter().find(|color| states.iter().any(|state| state.color() == *color));
    page.line(0, worst.unwrap_or(Color::Green), &format!("{host}:"));
    for state in states.iter().filter(|state| style.show_clean || !state.is_clean()) {
        let is_among = |results: &[String]| results.contains(&state.field("result").to_string());
        let terse = match style.detail {
            Detail::Full | Detail::FullId => false,
            Detail::Terse | Detail::TerseId => true,
            Detail::Mixed | Detail::MixedId => state.result() != Some(false),
            Detail::Changes | Detail::ChangesId => state.is_clean(),
            Detail::Filter | Detail::FilterId if is_among(&style.terse_results) => true,
            Detail::Filter | Detail::FilterId if is_among(&style.hidden_results) => continue,
            Detail::Filter | Detail::FilterId => false,
        };
        if terse {
            state.write_terse(page, style.show_times);
        } else {
            state.write_full(page, style.show_times, |page| write_changes(page, state.field("changes"), style));
        }
    }
    summary::write(page, host, states, style);
}

fn write_changes(page: &mut Page, changes: &Value, style: &StateStyle) {
    let mut inner = page.blank();
    let holds_runs = changes.get("out").and_then(Value::as_str) == Some("highstate");
    if let Some(runs) = changes.get("ret").filter(|_| holds_runs).or_else(|| orchestrated(changes.get("return")?)) {
        write(&mut inner, runs, style, false);
        page.hang(MARGIN, &inner);
    } else if changes.is_truthy() {
        nested::write(&mut inner, changes, MARGIN, false);
        page.hang(0, &inner);
    }
}
