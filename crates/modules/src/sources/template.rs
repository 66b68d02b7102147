//! Files rendered as templates.

use brine_data::{Map, Result, Value, bail};
use brine_system::{WINDOWS, with_line_endings};

use super::Source;
use crate::{Purpose, Reader, RenderRequest};

/// `defaults`, with the top-level entries of `context` in place of its own.
pub(crate) fn variables(defaults: Option<Map>, context: Option<Map>) -> Map {
    match (defaults, context) {
        (Some(mut defaults), Some(context)) => {
            defaults.extend(context);
            defaults
        }
        (defaults, context) => defaults.or(context).unwrap_or_default(),
    }
}

impl Source {
    /// Renders `contents`, which were read from this source. Binary data, such as an image in a tree of templates,
    /// passes unchanged.
    pub fn render(&self, job: &Reader, contents: Vec<u8>, engine: &str, variables: &Map) -> Result<Vec<u8>> {
        if std::str::from_utf8(&contents).is_err() && looks_binary(&contents) {
            return Ok(contents);
        }
        match self {
            Source::Tree { environment, path } => render(job, environment, path, &contents, engine, variables),
            other => render(job, &job.environment(None)?, &other.to_string(), &contents, engine, variables),
        }
    }
}

/// Renders text that came from no file. `label` stands for it in messages.
pub(crate) fn render_text(job: &Reader, label: &str, text: &str, engine: &str, variables: &Map) -> Result<String> {
    let rendered = render(job, &job.environment(None)?, label, text.as_bytes(), engine, variables)?;
    Ok(String::from_utf8_lossy(&rendered).into_owned())
}

fn render(job: &Reader, environment: &str, path: &str, source: &[u8], engine: &str, given: &Map) -> Result<Vec<u8>> {
    let mut variables = given.clone();
    variables.entry("saltenv").or_insert_with(|| environment.into());
    let request = RenderRequest { environment, path, source, variables: &variables, purpose: Purpose::Text(engine) };
    match job.render(request)?.value {
        Value::Str(text) if WINDOWS && engine == "jinja" => Ok(with_line_endings(&text).as_bytes().into()),
        Value::Str(text) => Ok(text.into_bytes()),
        Value::Bytes(bytes) => Ok(bytes),
        other => bail!("the template {path} gave {}, not text", other.kind()),
    }
}

/// Whether the start of `contents` holds a NUL, or is more than three tenths bytes that text does not have.
pub(crate) fn looks_binary(contents: &[u8]) -> bool {
    let start = contents.get(..2048).unwrap_or(contents);
    let is_utf8 = std::str::from_utf8(start).map_or_else(|error| error.error_len().is_none(), |_| true);
    let is_odd = |byte: &&u8| match byte {
        b'\n' | b'\r' | b'\t' | 0x08 | 0x0c | 0x1b | b' '..=b'~' => false,
        0x80.. => !is_utf8,
        _ => true,
    };
    start.contains(&0) || start.iter().filter(is_odd).count() * 10 > start.len() * 3
}
