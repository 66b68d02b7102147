//! The files that a template may import, in any branch.

use brine_data::text;

use crate::Template;
use crate::limits::with_stack;
use crate::pipe::{self, Renderer};
use crate::syntax::{self, Options, Source, Tag, walk};

/// For a file that its pipe renders. The error says why they cannot be known, and quotes nothing from the file.
pub fn imports(template: Template<'_>) -> Result<Vec<String>, &'static str> {
    let text = text::decode(template.path, template.source).map_err(|_| UNREADABLE)?;
    match pipe::renderers(template, &text).map_err(|_| UNREADABLE)?[..] {
        [Renderer::Yaml | Renderer::Json] => Ok(Vec::new()),
        [Renderer::Jinja, Renderer::Yaml | Renderer::Json] => jinja_imports(template),
        _ => Err("has a renderer other than jinja, yaml and json"),
    }
}

/// As [`imports`], for a file that is itself imported.
pub fn jinja_imports(template: Template<'_>) -> Result<Vec<String>, &'static str> {
    with_stack(|| {
        let text = text::decode(template.path, template.source).map_err(|_| UNREADABLE)?;
        let (options, header) = Options::for_file(template.jinja_options, &text).map_err(|_| UNREADABLE)?;
        let body =
            syntax::parse(Source { path: template.path, text: &text, header }, &options).map_err(|_| UNREADABLE)?;
        let mut paths = Vec::new();
        walk::statements(&body, &mut |statement| {
            if let Tag::Import { path, .. } | Tag::Include { path, .. } | Tag::Extends(path) = &statement.kind {
                paths.push(path.as_text().filter(|path| !path.starts_with('.')).map(String::from));
            }
        });
        paths.into_iter().collect::<Option<_>>().ok_or("imports by a relative or computed path")
    })
}

const UNREADABLE: &str = "cannot be parsed";
