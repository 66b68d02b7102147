//! The outputters for programs to read.

use brine_data::{Result, Value, json, yaml};

use super::Indent;
use super::page::{Page, lines};

pub fn json(data: &Value, indent: Indent) -> String {
    let spaces = match indent {
        Indent::Usual | Indent::Pretty => Some(4),
        Indent::Spaces(spaces) => Some(spaces),
        Indent::OneLine => None,
    };
    let style = json::Style { indent: spaces, sort_keys: matches!(indent, Indent::Pretty), ascii_only: false };
    safe_json(data, style)
}

/// Also escapes the control characters above ASCII, which JSON allows in a string and some terminals obey.
pub fn safe_json(data: &Value, style: json::Style) -> String {
    let json = json::write(data, style);
    let is_high_control = |letter: char| ('\u{80}'..='\u{9f}').contains(&letter);
    if json.is_ascii() || !json.contains(is_high_control) {
        return json;
    }
    let escaped =
        |letter: char| if is_high_control(letter) { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    json.chars().map(escaped).collect()
}

pub fn yaml(data: &Value, indent: Indent) -> Result<String> {
    let usual = yaml::Style::default();
    let style = match indent {
        Indent::Usual | Indent::Pretty => usual,
        Indent::Spaces(spaces) => yaml::Style { indent: Some(spaces), ..usual },
        Indent::OneLine => yaml::Style { flow: yaml::Flow::Always, ..usual },
    };
    yaml::write(data, style)
}

pub fn write_txt(page: &mut Page, data: &Value) {
    let Value::Map(returns) = data else { return page.plain(&data.to_string()) };
    for (name, value) in returns {
        lines(&value.to_string()).for_each(|line| page.plain(&format!("{name}: {line}\n")));
    }
}

/// Each return, or each item of one that is a list, on a line of its own.
pub fn write_values(page: &mut Page, data: &Value) {
    let returns: Vec<&Value> = data.as_map().map_or_else(|| vec![data], |returns| returns.values().collect());
    for value in returns.into_iter().flat_map(|value| value.as_list().unwrap_or(std::slice::from_ref(value))) {
        page.plain(&format!("{value}\n"));
    }
}
