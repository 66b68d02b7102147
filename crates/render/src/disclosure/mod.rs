//! Whether a pillar file may be shown to a minion that it is assigned to.
//!
//! A template can hold other hosts' secrets in what it does not print. So its source is shown only if `allow_list`
//! knows every construct in it, and only after `comments` has removed what no render would show. Any doubt seals it.

mod allow_list;
mod comments;
mod variants;

use std::ops::Range;

use brine_data::{Value, glob, json, text};

use crate::Template;
use crate::limits::with_stack;
use crate::pipe::{self, Renderer};
use crate::syntax::{self, Options, Source, Statement, Tag};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disclosure {
    /// It only prints grains, branches on platform grains and loops over literals. `source` renders to the same
    /// value as the file, line for line, with Jinja and YAML comments emptied.
    Open { source: String },
    /// The minion is told the reason, which therefore quotes nothing from the file.
    Sealed { reason: String },
}

/// The error is the reason to seal the file.
type Verdict<T> = Result<T, String>;

pub fn disclosure(template: Template<'_>) -> Disclosure {
    match with_stack(|| disclose(template)) {
        Ok(source) => Disclosure::Open { source },
        Err(reason) => Disclosure::Sealed { reason },
    }
}

fn disclose(template: Template<'_>) -> Verdict<String> {
    let text = text::decode(template.path, template.source).map_err(unreadable)?;
    let pipe_line = pipe::named_pipe(&text).unwrap_or_default();
    let options = match pipe::renderers(template, &text).map_err(unreadable)?[..] {
        // The line that names renderers is kept, so it must hold nothing more.
        _ if !["", "jinja|yaml", "yaml", "json"].contains(&pipe_line.replace(' ', "").as_str()) => {
            return Err(other_renderer());
        }
        [Renderer::Jinja, Renderer::Yaml] => Some(plain_options(template, &text)?),
        [Renderer::Yaml] => None,
        [Renderer::Json] => {
            check_keys(&json::parse("", pipe::without_pipe_line(&text)).map_err(unreadable)?)?;
            return Ok(text.into_owned());
        }
        _ => return Err(other_renderer()),
    };
    comments::check_characters(&text)?;

    let (body, mut hidden) = parse(&text, options.as_ref())?;
    allow_list::check(&body)?;
    let variants = variants::of(&body)?;
    let kept_line = if pipe_line.is_empty() { 0 } else { "#!".len() + pipe_line.len() };
    hidden.extend(comments::find(&text, &variants)?.into_iter().filter(|comment| comment.start > kept_line));
    let values = variants::values(&variants)?;
    values.iter().try_for_each(check_keys)?;
    if hidden.is_empty() {
        return Ok(text.to_string());
    }

    let shown = comments::remove(&text, hidden);
    if variants::values(&variants::of(&parse(&shown, options.as_ref())?.0)?)? != values {
        return Err(comments::UNCLEAR.to_owned());
    }
    Ok(shown)
}

/// The tree, and where the text of each Jinja comment is. Without options there is no Jinja.
fn parse<'s>(text: &'s str, options: Option<&Options>) -> Verdict<(Vec<Statement<'s>>, Vec<Range<usize>>)> {
    match options {
        Some(options) => {
            syntax::parse_with_comments(Source { path: "", text, header: None }, options).map_err(unreadable)
        }
        None => Ok((vec![Statement { line: 1, kind: Tag::Text(text) }], Vec::new())),
    }
}

fn plain_options(template: Template<'_>, text: &str) -> Verdict<Options> {
    let (options, header) = Options::for_file(template.jinja_options, text).map_err(unreadable)?;
    let Options { trim_blocks, lstrip_blocks, keep_trailing_newline, .. } = options;
    if header.is_some()
        || options != (Options { trim_blocks, lstrip_blocks, keep_trailing_newline, ..Options::default() })
    {
        return Err("it is read with Jinja options of its own".to_owned());
    }
    Ok(options)
}

/// Only the master can follow an `include`.
fn check_keys(value: &Value) -> Verdict<()> {
    let may_be_include = |key: &Value| glob::matches(&variants::as_pattern(&key.to_string()), "include");
    match value {
        Value::Map(map) if map.keys().any(may_be_include) => Err("it may include other files".to_owned()),
        Value::Map(_) | Value::Null => Ok(()),
        _ => Err("it may not be a mapping".to_owned()),
    }
}

fn unreadable(_: brine_data::Error) -> String {
    "it cannot be read without rendering it".to_owned()
}

fn other_renderer() -> String {
    "it uses a renderer other than jinja|yaml, yaml or json".to_owned()
}
