//! Copying files to where the caller wants them.

use std::path::{Path, PathBuf};

use brine_cache::Digest;
use brine_data::args::NoEffect;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail};
use brine_system::fs::{self, Attributes};

use super::{cache, listing};
use crate::families::file::contents::Contents;
use crate::families::file::encoding::{text_or_bytes, text_with_unix_lines};
use crate::families::file::paths;
use crate::sources::{self, Fetching, Source};
use crate::{Reader, Scope, Writer, function};

#[derive(Arguments)]
struct Naming {
    /// Render `path` and `dest` with this template engine.
    template: Option<String>,
    _gzip: NoEffect,
    /// Further pillar data for those templates.
    #[arg(default)]
    pillar: Map,
    /// The environment of the pillar for those templates.
    pillarenv: Option<String>,
}

impl Naming {
    fn render(&self, job: &Reader, text: String) -> Result<String> {
        let Some(engine) = self.template.as_deref().filter(|engine| !engine.is_empty()) else { return Ok(text) };
        let mut pillar_override = job.scope().pillar_override.clone();
        pillar_override.extend(self.pillar.clone());
        let mut options = job.scope().options.clone();
        options.extend(self.pillarenv.as_ref().map(|name| ("pillarenv", name)));
        let job = job.with_scope(Scope { pillar_override, options, ..job.scope().clone() });
        sources::render_text(&job, "a path", &text, engine, &Map::new())
    }
}

/// Copies a file of the tree to `dest` and gives its path: empty text if the tree has no such file, False if the
/// directory is missing.
#[function(lenient)]
fn get_file(
    job: &Writer,
    path: String,
    dest: String,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    #[arg(flatten)] naming: Naming,
) -> Result<Value> {
    let source = Source::parse(job, &naming.render(job, path)?, saltenv)?;
    if !matches!(source, Source::Tree { .. }) {
        bail!("the path must be a salt:// address; cp.get_url takes others");
    }
    if source.info(job)?.is_none() {
        return Ok("".into());
    }
    Ok(cache::or_false(deliver(job, source, Fetching::default(), &naming.render(job, dest)?, makedirs)?))
}

/// Copies a directory of the tree into `dest` and lists the copies.
#[function(lenient)]
fn get_dir(
    job: &Writer,
    path: String,
    dest: String,
    saltenv: Option<String>,
    #[arg(flatten)] naming: Naming,
) -> Result<Vec<PathBuf>> {
    let Source::Tree { environment, path } = Source::parse(job, &naming.render(job, path)?, saltenv)? else {
        bail!("the path must be a salt:// directory");
    };
    let dest = paths::expand(job, &naming.render(job, dest)?)?;
    let above = Path::new(&path).parent().unwrap_or(Path::new(""));
    let placed = |path: &str| dest.join(Path::new(path).strip_prefix(above).unwrap_or(Path::new(path)));
    let (listing, mut copies) = (job.files().list(&environment, &path)?, Vec::new());
    for file in &listing.files {
        let source = Source::Tree { environment: environment.clone(), path: file.clone() };
        paths::provide_parent(job, &placed(file), true, Attributes::default())?;
        Contents::of(job, source, Fetching::default())?.put(job, &placed(file))?;
        copies.push(placed(file));
    }
    for folder in listing::empty_folders(&listing) {
        fs::create_dirs(job.permit(), &placed(folder), Attributes::default())?;
        copies.push(placed(folder));
    }
    copies.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(copies)
}

/// Fetches a `salt://`, HTTP(S) or `file://` address to `dest` and gives the path.
#[function]
fn get_url(
    job: &Writer,
    path: String,
    /// If it is empty the file goes to the cache. With None the contents are returned.
    #[arg(default = "")]
    dest: Option<String>,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    /// The hash that a download must have.
    source_hash: Option<String>,
) -> Result<Value> {
    let source = Source::parse(job, &path, saltenv)?;
    let fetching = Fetching { checksum: cache::remote_checksum(&source, source_hash)?, ..Fetching::default() };
    match (dest, &source) {
        (None, _) => Ok(source.read_if_exists(job, &fetching)?.map_or(false.into(), text_or_bytes)),
        (Some(_), Source::Local(local)) => Ok(paths::absolute(job, &local.to_string_lossy())?.into()),
        (Some(_), Source::Tree { .. }) if source.info(job)?.is_none() => Ok(false.into()),
        (Some(dest), _) => {
            let failure = if source.is_remote() { "".into() } else { false.into() };
            Ok(deliver(job, source, fetching, &dest, makedirs)?.map_or(failure, Value::from))
        }
    }
}

/// The contents of a file, or False if it does not exist.
#[function(tracked)]
fn get_file_str(job: &Reader, path: String, saltenv: Option<String>) -> Result<Value> {
    let contents = Source::parse(job, &path, saltenv)?.read_if_exists(job, &Fetching::default())?;
    Ok(contents.map_or(false.into(), text_with_unix_lines))
}

/// Renders a template to `dest`, or into the cache if that is empty, and gives the path. It gives empty text if
/// the template or the directory is missing.
#[function]
fn get_template(
    job: &Writer,
    path: String,
    dest: String,
    #[arg(default = "jinja")] template: String,
    saltenv: Option<String>,
    #[arg(default)] makedirs: bool,
    /// Variables for the template. The entries of `context` are variables too.
    #[arg(extra)]
    kwargs: Map,
) -> Result<PathBuf> {
    let (source, mut variables) = (Source::parse(job, &path, saltenv)?, kwargs);
    let Some(contents) = source.read_if_exists(job, &Fetching::default())? else { return Ok(PathBuf::new()) };
    let context = Option::<Map>::from_value(variables.remove("context").unwrap_or_default())?;
    variables.extend(context.unwrap_or_default());
    let rendered = source.render(job, contents, &template, &variables)?;
    let target = if dest.is_empty() {
        let root = job.config().cache_dir().join("rendered");
        let target = root.join(Digest::of(path.as_bytes()).to_string()).join(source.file_name().replace('/', "_"));
        cache::make_room(job, &root, &target)?;
        Some(target)
    } else {
        destination(job, &source, &dest, makedirs)?
    };
    let Some(target) = target else { return Ok(PathBuf::new()) };
    // What a template puts in a new file may be secret.
    let mode = (!target.exists()).then_some(0o600);
    fs::replace(job.permit(), &target, &rendered, Attributes { mode, ..Attributes::default() })?;
    Ok(target)
}

/// `None` if the directory for `dest` is missing.
fn deliver(job: &Writer, source: Source, fetching: Fetching, dest: &str, makedirs: bool) -> Result<Option<PathBuf>> {
    if dest.is_empty() {
        return cache::store(job, &source, &fetching);
    }
    let Some(target) = destination(job, &source, dest, makedirs)? else { return Ok(None) };
    Contents::of(job, source, fetching)?.put(job, &target)?;
    Ok(Some(target))
}

fn destination(job: &Writer, source: &Source, dest: &str, makedirs: bool) -> Result<Option<PathBuf>> {
    let mut target = paths::expand(job, dest)?;
    if dest.ends_with(std::path::is_separator) || target.is_dir() {
        let name = source.file_name().replace('/', "_");
        target.push(if matches!(name.as_str(), "" | "." | "..") { "index.html" } else { &name });
    }
    if !makedirs && target.parent().is_some_and(|parent| !parent.as_os_str().is_empty() && !parent.is_dir()) {
        return Ok(None);
    }
    paths::provide_parent(job, &target, true, Attributes::default())?;
    Ok(Some(target))
}
