//! The default layout for data.

use brine_data::{Map, Value};

use super::page::{Color, Page, lines};

pub fn write(page: &mut Page, data: &Value, indent: usize, failed: bool) {
    let (keys, bullets) = if failed { (Color::Red, Color::Red) } else { (Color::Cyan, Color::Green) };
    Nested { page, keys, bullets }.value(data, indent, "");
}

struct Nested<'a> {
    page: &'a mut Page,
    keys: Color,
    bullets: Color,
}

impl Nested<'_> {
    fn value(&mut self, value: &Value, indent: usize, bullet: &str) {
        match value {
            Value::Str(text) => self.text(text, indent, bullet),
            Value::Bytes(bytes) => self.text(&String::from_utf8_lossy(bytes), indent, bullet),
            Value::List(items) => items.iter().for_each(|item| self.item(item, indent)),
            Value::Map(map) => self.map(map, indent),
            scalar => self.page.line(indent, Color::LightYellow, &format!("{bullet}{scalar}")),
        }
    }

    fn text(&mut self, text: &str, indent: usize, bullet: &str) {
        for (number, line) in lines(text).enumerate() {
            let lead = if number == 0 { bullet } else { "" };
            self.page.line(indent, Color::Green, &format!("{lead:width$}{line}", width = bullet.len()));
        }
    }

    fn item(&mut self, item: &Value, indent: usize) {
        if matches!(item, Value::List(_) | Value::Map(_)) {
            self.page.line(indent, self.bullets, "|_");
            self.value(item, indent + 2, "");
        } else {
            self.value(item, indent, "- ");
        }
    }

    fn map(&mut self, map: &Map, indent: usize) {
        if indent > 0 {
            self.page.line(indent, self.keys, "----------");
        }
        for (key, value) in in_order(map) {
            self.page.indent(indent);
            self.page.painted(self.keys, &key.to_string());
            self.page.plain(":\n");
            self.value(value, indent + 4, "");
        }
    }
}

fn in_order(map: &Map) -> Vec<(&Value, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    if map.is_ordered() {
        return entries;
    }
    if map.keys().all(|key| key.as_i64().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_i64());
    } else {
        entries.sort_by_cached_key(|(key, _)| key.to_string());
    }
    entries
}
