//! Salt's outputters. Their layout is kept to the byte, because scripts parse it.

mod highstate;
mod key;
mod nested;
mod page;
mod plain;
mod state;
mod summary;

use std::fs::File;
use std::io::Write;

use brine_data::{Context, FromValue, Result, Value, error};
use clap::ValueEnum;
pub use highstate::{Detail, StateStyle};
pub use page::Palette;
pub use plain::safe_json;
pub use state::progress_line;

use crate::console;
use crate::output::page::Page;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Format {
    Nested,
    Highstate,
    Json,
    Yaml,
    Txt,
    Raw,
    Pprint,
    Key,
    Quiet,
    NewlineValuesOnly,
}

impl FromValue for Format {
    fn from_value(value: Value) -> Result<Format> {
        let name = String::from_value(value)?;
        Format::from_str(&name, false).map_err(|_| error!("brine has no outputter '{name}'"))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Indent {
    #[default]
    Usual,
    /// As usual, with sorted keys.
    Pretty,
    Spaces(usize),
    OneLine,
}

#[derive(Clone, Debug)]
pub struct Style {
    pub palette: Palette,
    pub indent: Indent,
    pub states: StateStyle,
}

pub struct Printer {
    /// The user's choice, which wins over the outputter that a function suggests.
    pub format: Option<Format>,
    pub style: Style,
    pub file: Option<File>,
}

/// What the function that gave a result knows about showing it.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    pub outputter: Option<&'a str>,
    pub failed: bool,
}

impl<'a> Hints<'a> {
    pub fn suggesting(outputter: &'a str) -> Hints<'a> {
        Hints { outputter: Some(outputter), failed: false }
    }
}

impl Printer {
    pub fn show(&self, data: &Value, hints: Hints<'_>) -> Result<()> {
        self.write(&self.lines(data, hints)?)
    }

    /// What [`Printer::show`] would write.
    pub fn lines(&self, data: &Value, hints: Hints<'_>) -> Result<String> {
        let suggested = hints.outputter.and_then(|name| Format::from_str(name, false).ok());
        let mut text = render(data, self.format.or(suggested).unwrap_or(Format::Nested), &self.style, hints.failed)?;
        text.truncate(text.trim_end().len());
        Ok(if text.is_empty() { text } else { text + "\n" })
    }

    pub fn write(&self, lines: &str) -> Result<()> {
        match (lines, self.file.as_ref()) {
            ("", _) => Ok(()),
            (text, Some(mut file)) => file.write_all(text.as_bytes()).context(|| "cannot write the output file"),
            (text, None) => console::write(text).map(drop),
        }
    }

    pub fn is_for_people(&self) -> bool {
        matches!(self.format, None | Some(Format::Nested | Format::Highstate | Format::Key))
    }

    /// A sentence about the results. It stays out of output that a program will parse.
    pub fn remark(&self, sentence: &str) -> Result<()> {
        if self.is_for_people() {
            return console::print(console::harmless(sentence));
        }
        console::note(sentence);
        Ok(())
    }
}

fn render(data: &Value, format: Format, style: &Style, failed: bool) -> Result<String> {
    let mut page = Page::new(style.palette);
    match format {
        Format::Nested => nested::write(&mut page, data, 0, failed),
        Format::Highstate => highstate::write(&mut page, data, &style.states, failed),
        Format::Key => key::write(&mut page, data),
        Format::Txt => plain::write_txt(&mut page, data),
        Format::NewlineValuesOnly => plain::write_values(&mut page, data),
        Format::Raw => page.plain(&data.to_string()),
        Format::Pprint => page.plain(&brine_render::pretty(data)?),
        Format::Json => return Ok(plain::json(data, style.indent)),
        Format::Yaml => return plain::yaml(data, style.indent),
        Format::Quiet => {}
    }
    Ok(page.into_text())
}
