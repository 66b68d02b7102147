//! The settings of `jinja_env`, `jinja_sls_env` and a `#jinja2:` line.

use std::borrow::Cow;

use brine_data::{Map, Result, Value, bail, json};

const HEADER: &str = "#jinja2:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub block: Delimiters,
    pub print: Delimiters,
    pub comment: Delimiters,
    pub line_statement: Option<String>,
    pub line_comment: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    pub newline: Cow<'static, str>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delimiters {
    pub start: Cow<'static, str>,
    pub end: Cow<'static, str>,
}

impl Default for Options {
    fn default() -> Options {
        let pair = |start: &'static str, end: &'static str| Delimiters { start: start.into(), end: end.into() };
        Options {
            block: pair("{%", "%}"),
            print: pair("{{", "}}"),
            comment: pair("{#", "#}"),
            line_statement: None,
            line_comment: None,
            trim_blocks: false,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline: "\n".into(),
        }
    }
}

impl Options {
    /// The configured settings under those of the file's header, and the byte at which that header starts.
    pub fn for_file(configured: &Map, text: &str) -> Result<(Options, Option<usize>)> {
        let mut options = Options::default();
        options.apply(configured)?;
        let header = header(text);
        if let Some((_, settings)) = &header {
            options.apply(settings)?;
        }
        Ok((options, header.map(|(start, _)| start)))
    }

    /// Whether Jinja would give `text` back as it is.
    pub fn leave_unchanged(&self, text: &str) -> bool {
        let starts = [&self.block, &self.print, &self.comment].map(|delimiters| &*delimiters.start);
        let prefixes = [&self.line_statement, &self.line_comment].into_iter().flatten().map(String::as_str);
        !self.keep_trailing_newline
            && self.newline == "\n"
            && !starts.into_iter().chain(prefixes).any(|marker| text.contains(marker))
    }

    fn apply(&mut self, settings: &Map) -> Result<()> {
        for (name, value) in settings {
            let name = name.to_string().to_lowercase();
            let marker = || match value.as_str() {
                Some(text) if !text.is_empty() => Ok(text.to_owned()),
                _ => Err(brine_data::error!("the Jinja option '{name}' must be text that is not empty")),
            };
            match name.as_str() {
                "block_start_string" => self.block.start = marker()?.into(),
                "block_end_string" => self.block.end = marker()?.into(),
                "variable_start_string" => self.print.start = marker()?.into(),
                "variable_end_string" => self.print.end = marker()?.into(),
                "comment_start_string" => self.comment.start = marker()?.into(),
                "comment_end_string" => self.comment.end = marker()?.into(),
                "line_statement_prefix" => self.line_statement = value.is_truthy().then(marker).transpose()?,
                "line_comment_prefix" => self.line_comment = value.is_truthy().then(marker).transpose()?,
                "trim_blocks" => self.trim_blocks = value.is_truthy(),
                "lstrip_blocks" => self.lstrip_blocks = value.is_truthy(),
                "keep_trailing_newline" => self.keep_trailing_newline = value.is_truthy(),
                "newline_sequence" => match value.as_str() {
                    Some(newline @ ("\n" | "\r\n" | "\r")) => self.newline = newline.to_owned().into(),
                    _ => bail!(r#"the Jinja option 'newline_sequence' must be "\n", "\r\n" or "\r""#),
                },
                _ => tracing::warn!("there is no Jinja option '{name}'"),
            }
        }
        Ok(())
    }
}

/// The header is the first line, or the second after one that names renderers.
fn header(text: &str) -> Option<(usize, Map)> {
    let names_renderers = text.starts_with("#!") && !text.starts_with("#!/");
    let start = if names_renderers { text.find('\n')? + 1 } else { 0 };
    let settings = text[start..].lines().next()?.strip_prefix(HEADER)?;
    match json::parse(HEADER, settings) {
        Ok(Value::Map(settings)) => Some((start, settings)),
        _ if settings.trim().is_empty() => None,
        _ => {
            tracing::warn!("a '{HEADER}' line is ignored because it does not hold a JSON object");
            None
        }
    }
}
