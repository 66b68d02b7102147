//! Lists of minions' keys.

use brine_data::Value;

use super::nested;
use super::page::{Color, Page};

/// Each list's name, its title, and the colours of the title and of the entries.
const LISTS: [(&str, &str, Color, Color); 5] = [
    ("local", "Local Keys:", Color::LightMagenta, Color::Magenta),
    ("minions", "Accepted Keys:", Color::LightGreen, Color::Green),
    ("minions_denied", "Denied Keys:", Color::LightMagenta, Color::Magenta),
    ("minions_pre", "Unaccepted Keys:", Color::LightRed, Color::Red),
    ("minions_rejected", "Rejected Keys:", Color::LightBlue, Color::Blue),
];

pub fn write(page: &mut Page, data: &Value) {
    let is_list = |name: &Value| LISTS.iter().any(|(known, ..)| name.as_str() == Some(known));
    if !data.as_map().is_some_and(|lists| lists.keys().all(is_list)) {
        return nested::write(page, data, 0, false);
    }
    for (name, title, title_color, color) in LISTS {
        let entries: Vec<String> = match data.get(name) {
            None => continue,
            Some(Value::List(ids)) => ids.iter().map(Value::to_string).collect(),
            Some(Value::Map(keys)) => keys.iter().map(|(id, key)| format!("{id}:  {key}")).collect(),
            Some(other) => vec![other.to_string()],
        };
        page.line(0, title_color, title);
        entries.iter().for_each(|entry| page.line(0, color, entry));
    }
}
