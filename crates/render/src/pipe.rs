//! Renderer pipes, such as `jinja|yaml|gpg`.

use std::borrow::Cow;
use std::sync::Arc;

use brine_data::yaml::{self, Outline};
use brine_data::{Error, Location, Map, Result, Value, error, json};

use crate::engine::{self, LineMap};
use crate::{Rendered, Template, World, stateconf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Renderer {
    Jinja,
    Yaml,
    Json,
    Gpg,
    Python,
    Stateconf(stateconf::Settings),
}

const RENDERERS: [(&str, Renderer); 5] = [
    ("jinja", Renderer::Jinja),
    ("yaml", Renderer::Yaml),
    ("json", Renderer::Json),
    ("gpg", Renderer::Gpg),
    ("py", Renderer::Python),
];

const MESSAGE_START: &str = "-----BEGIN PGP MESSAGE-----";
const MESSAGE_END: &str = "-----END PGP MESSAGE-----";

/// The renderers that the first line of `text` names, or else the default ones.
pub fn renderers(template: Template<'_>, text: &str) -> Result<Vec<Renderer>> {
    let named = named_pipe(text);
    let here = || named.map_or_else(|| Location::file(template.path), |_| Location::quoting(template.path, 1, text));
    let pipe = match named.unwrap_or(template.default_pipe).trim() {
        "yaml_jinja" => "jinja|yaml",
        "json_jinja" => "jinja|json",
        pipe => pipe,
    };
    pipe.split('|').map(|part| renderer(part.trim()).map_err(|error| error.at(here()))).collect()
}

/// What follows `#!` on the first line, unless that is the path of a program.
pub fn named_pipe(text: &str) -> Option<&str> {
    text.lines().next()?.strip_prefix("#!").filter(|pipe| !pipe.starts_with('/'))
}

/// The line is emptied and not removed, so that the others keep their numbers.
pub fn without_pipe_line(text: &str) -> &str {
    if text.starts_with("#!") { &text[text.find('\n').unwrap_or(text.len())..] } else { text }
}

fn renderer(part: &str) -> Result<Renderer> {
    let (name, options) = part.split_once(' ').unwrap_or((part, ""));
    if name == "stateconf" {
        return stateconf::Settings::parse(options).map(Renderer::Stateconf);
    }
    match RENDERERS.iter().find(|(known, _)| *known == name) {
        // Only `jinja` has an option, which says that its input is text. It always is here.
        Some((_, Renderer::Jinja)) if !matches!(options.trim(), "" | "-s") => {
            Err(error!("the renderer 'jinja' has no option '{options}'"))
        }
        Some((_, renderer)) => Ok(*renderer),
        None => Err(error!("brine has no renderer '{name}'")
            .with_hint("the renderers are jinja, yaml, json, gpg, py and stateconf")
            .suggesting(name, RENDERERS.map(|(known, _)| known))),
    }
}

pub type Check<'a> = &'a dyn Fn(&str) -> Result<()>;

pub fn run(world: &Arc<dyn World>, template: Template<'_>, source: &str, check: Check<'_>) -> Result<Rendered> {
    if source.trim().is_empty() {
        return Ok(Rendered { value: Map::new().into(), outline: Outline::default() });
    }
    run_checked(world, template, source, &renderers(template, source)?, check)
}

pub fn run_through(
    world: &Arc<dyn World>,
    template: Template<'_>,
    source: &str,
    renderers: &[Renderer],
) -> Result<Rendered> {
    run_checked(world, template, source, renderers, &|_| Ok(()))
}

fn run_checked(
    world: &Arc<dyn World>,
    template: Template<'_>,
    source: &str,
    renderers: &[Renderer],
    check: Check<'_>,
) -> Result<Rendered> {
    let mut pipe = Pipe { world, template, source, value: None, lines: None, outline: Outline::default() };
    for renderer in renderers {
        if matches!(renderer, Renderer::Yaml | Renderer::Json) {
            check(pipe.text()?).map_err(|error| pipe.relocate(error))?;
        }
        pipe.pass_through(*renderer)?;
    }
    Ok(Rendered { value: pipe.value.unwrap_or_else(|| source.into()), outline: pipe.outline })
}

struct Pipe<'a> {
    world: &'a Arc<dyn World>,
    template: Template<'a>,
    source: &'a str,
    /// What the renderers so far have made. None while that is the source itself.
    value: Option<Value>,
    lines: Option<LineMap>,
    outline: Outline,
}

impl Pipe<'_> {
    fn pass_through(&mut self, renderer: Renderer) -> Result<()> {
        let path = self.template.path;
        self.value = Some(match renderer {
            Renderer::Jinja => {
                let Some((output, lines)) = engine::run(self.world, self.template, self.text()?)? else {
                    return Ok(());
                };
                self.lines.get_or_insert(lines);
                output.into()
            }
            Renderer::Yaml => {
                let (value, outline) =
                    yaml::parse_outlined(path, self.text()?).map_err(|error| self.relocate(error))?;
                self.outline = outline;
                if let Some(lines) = &self.lines {
                    lines.translate(&mut self.outline);
                }
                if value.is_truthy() { value } else { Map::new().into() }
            }
            Renderer::Json => {
                let text = without_pipe_line(self.text()?);
                match text.trim() {
                    "" => Map::new().into(),
                    _ => json::parse(path, text).map_err(|error| self.relocate(error))?,
                }
            }
            Renderer::Python => self.world.run_python(path, self.text()?, self.template.variables)?,
            Renderer::Stateconf(settings) => {
                let states = match self.value.take() {
                    Some(value @ Value::Map(_)) => Rendered { value, outline: std::mem::take(&mut self.outline) },
                    text => {
                        self.value = text;
                        stateconf::render(self.world, self.template, self.text()?, settings)?
                    }
                };
                let Rendered { value, outline } = stateconf::rewrite(self.template, states, settings)?;
                self.outline = outline;
                value
            }
            Renderer::Gpg => {
                let mut value = self.value.take().unwrap_or_else(|| self.source.into());
                decrypt(&**self.world, &mut value).map_err(|error| error.at(Location::file(path)))?;
                value
            }
        });
        Ok(())
    }

    fn text(&self) -> Result<&str> {
        match &self.value {
            None => Ok(self.source),
            Some(Value::Str(text)) => Ok(text),
            Some(other) => Err(error!("a renderer needs text, but the one before it gave {}", other.kind())
                .with_hint("check the order of the pipe: 'jinja' comes before 'yaml'")
                .at(Location::file(self.template.path))),
        }
    }

    fn relocate(&self, error: Error) -> Error {
        match (&self.lines, self.text()) {
            (Some(lines), Ok(output)) => lines.relocate(error, self.source, output),
            _ => error,
        }
    }
}

/// Replaces every PGP message in the strings of `value` with its plain text.
fn decrypt(world: &dyn World, value: &mut Value) -> Result<()> {
    match value {
        Value::Str(text) => {
            if let Cow::Owned(plain) = decrypt_text(world, text)? {
                *text = plain;
            }
            Ok(())
        }
        Value::List(items) => items.iter_mut().try_for_each(|item| decrypt(world, item)),
        Value::Map(map) => {
            map.iter_mut().try_for_each(|(key, value)| decrypt(world, value).map_err(|error| error.within(key)))
        }
        _ => Ok(()),
    }
}

fn decrypt_text<'t>(world: &dyn World, text: &'t str) -> Result<Cow<'t, str>> {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(MESSAGE_START)
        && let Some(length) = rest[start..].find(MESSAGE_END)
    {
        let end = start + length + MESSAGE_END.len();
        plain.extend([&rest[..start], &world.decrypt(&rest[start..end])?]);
        rest = &rest[end..];
    }
    if rest.len() == text.len() {
        return Ok(text.into());
    }
    // A message in a YAML block brings a newline that is no part of the secret.
    Ok((plain + rest).trim_end_matches('\n').to_owned().into())
}
