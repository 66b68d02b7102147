//! One state's return, in full or on one line.

use brine_data::{Map, Value};

use super::page::{Color, Page, Palette};

/// The column at which the values of a state's fields start.
pub const MARGIN: usize = 14;
const WARNING_WIDTH: usize = 80;

pub struct State<'a> {
    module: &'a str,
    id: &'a str,
    name: &'a str,
    function: &'a str,
    fields: &'a Map,
}

/// What is shown of a state as soon as it finishes.
pub fn progress_line(palette: Palette, key: &str, fields: &Map) -> Option<String> {
    let (state, mut page) = (State::new(key, fields)?, Page::new(palette));
    let line = format!("{:>8}  {}.{}  {}", state.verdict(), state.module, state.function, state.id);
    page.painted(state.color(), line.lines().next()?);
    Some(page.into_text())
}

impl<'a> State<'a> {
    pub fn new(key: &'a str, fields: &'a Map) -> Option<State<'a>> {
        let (module, rest) = key.split_once("_|-")?;
        let (rest, function) = rest.rsplit_once("_|-")?;
        let (id, name) = rest.split_once("_|-")?;
        fields.contains_key("result").then_some(State { module, id, name, function, fields })
    }

    /// Hides the name behind the ID.
    pub fn known_by_id(self) -> State<'a> {
        State { name: self.id, ..self }
    }

    pub fn field(&self, name: &str) -> &'a Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    /// `None` for a change that a dry run left undone.
    pub fn result(&self) -> Option<bool> {
        Some(self.field("result")).filter(|result| !result.is_null()).map(Value::is_truthy)
    }

    pub fn changed(&self) -> bool {
        self.field("changes").is_truthy()
    }

    pub fn is_clean(&self) -> bool {
        self.result() == Some(true) && !self.changed()
    }

    pub fn milliseconds(&self) -> f64 {
        self.field("duration").as_f64().unwrap_or_default()
    }

    pub fn warnings(&self) -> Option<String> {
        let warnings = self.field("warnings");
        let each = warnings.as_list().unwrap_or(std::slice::from_ref(warnings));
        warnings.is_truthy().then(|| each.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"))
    }

    pub fn color(&self) -> Color {
        match self.result() {
            Some(false) => Color::Red,
            None => Color::LightYellow,
            Some(true) if self.changed() => Color::Cyan,
            Some(true) => Color::Green,
        }
    }

    pub fn write_terse(&self, page: &mut Page, show_times: bool) {
        if let Some(warnings) = self.warnings() {
            page.painted(Color::LightRed, &format!("Warnings:\n{warnings}"));
        }
        let State { module, name, function, .. } = self;
        let mut line = format!(" Name: {name} - Function: {module}.{function} - Result: {}", self.verdict());
        if let Some((start, duration)) = self.times().filter(|_| show_times) {
            line += &format!(" - Started: {start} - Duration: {duration}");
        }
        page.line(1, self.color(), &line);
    }

    /// `write_changes` continues the line that starts with `Changes:`.
    pub fn write_full(&self, page: &mut Page, show_times: bool, write_changes: impl FnOnce(&mut Page)) {
        let color = self.color();
        page.line(0, color, "----------");
        let mut row = |label: &str, value: &str| page.line(4, color, &format!("{label:>8}: {value}"));
        row("ID", self.id);
        row("Function", &format!("{}.{}", self.module, self.function));
        if self.name != self.id {
            row("Name", self.name);
        }
        row("Result", &self.field("result").to_string());
        let comment = self.fields.get("comment").map(Value::to_string).unwrap_or_default();
        row("Comment", &comment.trim().replace('\n', &format!("\n{:MARGIN$}", "")));
        if let Some((start, duration)) = self.times().filter(|_| show_times) {
            row("Started", &start);
            row("Duration", &duration);
        }
        page.painting(color, |page| {
            page.plain("     Changes:   ");
            write_changes(page);
        });
        page.end_line();
        if let Some(warnings) = self.warnings() {
            page.line(3, Color::LightRed, &format!(" Warnings: {}", wrapped(&warnings)));
        }
    }

    fn times(&self) -> Option<(String, String)> {
        Some((self.fields.get("start_time")?.to_string(), format!("{} ms", self.field("duration"))))
    }

    fn verdict(&self) -> &'static str {
        match self.result() {
            Some(false) => "Failed",
            None => "Differs",
            Some(true) if self.changed() => "Changed",
            Some(true) => "Clean",
        }
    }
}

fn wrapped(text: &str) -> String {
    let mut rows: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match rows.last_mut() {
            Some(row) if MARGIN + row.chars().count() + 1 + word.chars().count() <= WARNING_WIDTH => {
                row.extend([" ", word])
            }
            _ => rows.push(word.to_owned()),
        }
    }
    rows.join(&format!("\n{:MARGIN$}", ""))
}
