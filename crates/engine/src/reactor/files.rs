//! Finding and rendering reaction files. Each is read anew for each event.

use brine_data::{Context as _, Error, Location, Map, Result, Value, error, glob, map};
use brine_modules::Job;
use brine_render::Template;

use super::{Plan, declarations, order, structure};
use crate::context::Context;
use crate::execute::guarded;

struct File {
    /// As users know it.
    name: String,
    /// In the tree, or on this host.
    path: String,
    environment: String,
    source: Vec<u8>,
}

pub(crate) fn plan(context: &Context, references: &[String], tag: &str, data: &Map) -> Plan {
    let (mut plan, mut ordered) = (Plan::default(), Vec::new());
    let event = map! { "tag" => tag, "data" => data.clone() };
    for reference in references {
        let found = guarded(|| find(context, reference));
        for file in found.unwrap_or_else(|error| vec![Err(error.at(Location::file(reference)))]) {
            let read = file.and_then(|file| {
                let rendered = guarded(|| render(context, &file, &event)).map_err(|error| file.claim(error))?;
                declarations::read(&file.name, rendered, &mut plan.warnings)
            });
            match read {
                Ok(reactions) => ordered.extend(reactions),
                Err(error) => plan.faults.push(redacted(context, error)),
            }
        }
    }
    plan.reactions = order::sort(ordered, &mut plan.warnings);
    plan.warnings.extend(context.take_warnings());
    plan.warnings = plan.warnings.into_iter().map(|warning| redacted(context, warning)).collect();
    plan
}

fn find(context: &Context, reference: &str) -> Result<Vec<Result<File>>> {
    let files = match reference.strip_prefix("salt://") {
        Some(url) => find_in_tree(context, url)?,
        None => {
            let read = |path: std::path::PathBuf| {
                let name = path.display().to_string();
                let source = std::fs::read(&path).context(|| "cannot read the reaction file");
                let source = source.map_err(|error| error.at(Location::file(&name)))?;
                Ok(File { path: name.clone(), name, environment: "base".to_owned(), source })
            };
            brine_config::expand_glob(&context.config().origin().dir, reference)?.into_iter().map(read).collect()
        }
    };
    if files.is_empty() { Err(error!("there is no such reaction file")) } else { Ok(files) }
}

fn find_in_tree(context: &Context, url: &str) -> Result<Vec<Result<File>>> {
    let (pattern, environment) = url.split_once("?saltenv=").unwrap_or((url, "base"));
    let mut paths = vec![pattern.to_owned()];
    if glob::is_pattern(pattern) {
        let folder = pattern.split(['*', '?', '[']).next().and_then(|fixed| fixed.rsplit_once('/'));
        paths = context.files().list(environment, folder.map_or("", |(folder, _)| folder))?.files;
        // As on disk, a star stays within one folder.
        paths.retain(|path| glob::matches(pattern, path) && path.matches('/').count() == pattern.matches('/').count());
    }
    let read = |path: String| {
        let name = if environment == "base" {
            format!("salt://{path}")
        } else {
            format!("salt://{path}?saltenv={environment}")
        };
        let source = context.files().read(environment, &path).map_err(|error| error.at(Location::file(&name)));
        Some(source.transpose()?.map(|source| File { name, path, environment: environment.to_owned(), source }))
    };
    Ok(paths.into_iter().filter_map(read).collect())
}

/// No render is kept: the event is among its variables, and no event comes twice.
fn render(context: &Context, file: &File, event: &Map) -> Result<brine_render::Rendered> {
    let job = context.reader();
    let mut variables = brine_render::sls_variables("", &file.path);
    variables.insert("saltenv", &file.environment);
    variables.extend(event);
    let template = Template {
        path: &file.path,
        source: &file.source,
        variables: &variables,
        default_pipe: &job.option::<String>("renderer")?,
        jinja_options: &job.option::<Option<Map>>("jinja_sls_env")?.unwrap_or_default(),
        allow_undefined: job.option("allow_undefined")?,
    };
    let world = context.world(&file.environment);
    brine_render::render_checked(&world, template, &|text| structure::check(&file.path, text, event))
}

impl File {
    /// Makes sure that an error leads back to this file.
    fn claim(&self, error: Error) -> Error {
        let outermost = error.chain().last().or(error.location());
        if outermost.is_some_and(|place| place.file == self.path) {
            error
        } else {
            error.at(Location::file(&self.name))
        }
    }
}

fn redacted(context: &Context, error: Error) -> Error {
    let mut text = Value::from(error.to_string());
    context.redact(&mut text);
    if text.as_str() == Some(error.to_string().as_str()) {
        return error;
    }
    let place = error.chain().last().or(error.location()).map(|place| Location { excerpt: None, ..place.clone() });
    place.into_iter().fold(Error::new(text.to_string()), Error::at)
}
