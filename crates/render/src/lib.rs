//! Jinja and renderer pipes. A render reaches the world through [`World`] alone.

mod builtins;
mod disclosure;
mod engine;
mod imports;
mod limits;
mod lint;
mod lower;
mod pipe;
mod salt_filters;
mod stateconf;
mod syntax;
mod value;

use std::sync::Arc;

use brine_data::yaml::Outline;
use brine_data::{Args, Map, Result, Value, map, text};
use serde::{Deserialize, Serialize};

pub use disclosure::{Disclosure, disclosure};
pub use imports::{imports, jinja_imports};
pub use lint::{lint, lint_jinja};

/// Everything outside a template. Whoever implements it sees all that a render depends on.
pub trait World: Send + Sync {
    /// A file to import or include, by its normalised path in the tree of the render.
    fn template(&self, path: &str) -> Result<Option<Vec<u8>>>;

    /// One top-level entry of `grains`, `pillar` or `opts`. Prefer it to [`World::table`]: grains are gathered,
    /// and renders invalidated, by what is read.
    fn entry(&self, table: Table, key: &str) -> Result<Option<Value>>;
    fn table(&self, table: Table) -> Result<Map>;

    /// Whether `salt[name]` exists.
    fn has_function(&self, name: &str) -> bool;
    /// `salt[name](..)`. A name that does not exist is an error that says so.
    fn call(&self, name: &str, args: Args) -> Result<Value>;

    /// The plain text of one armoured PGP message.
    fn decrypt(&self, message: &str) -> Result<String>;
    /// Runs a `#!py` file and returns what its `run()` does.
    fn run_python(&self, path: &str, source: &str, variables: &Map) -> Result<Value>;

    /// Says that the result depends on something that cannot be tracked, such as the time or chance.
    fn untracked(&self, cause: &str);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Table {
    Grains,
    Pillar,
    Options,
}

/// One file to render.
#[derive(Clone, Copy)]
pub struct Template<'a> {
    /// Its path in the tree, or another name for messages.
    pub path: &'a str,
    pub source: &'a [u8],
    /// Beside `salt`, `grains`, `pillar` and `opts`.
    pub variables: &'a Map,
    /// The pipe to use unless the first line names one, such as `jinja|yaml`.
    pub default_pipe: &'a str,
    /// `jinja_env` or `jinja_sls_env`.
    pub jinja_options: &'a Map,
    pub allow_undefined: bool,
}

#[derive(Clone, Debug)]
pub struct Rendered {
    pub value: Value,
    /// Lines of the source file, not of the text that Jinja made from it.
    pub outline: Outline,
}

/// Runs the renderer pipe that the first line names, or the default one.
pub fn render(world: &Arc<dyn World>, template: Template<'_>) -> Result<Rendered> {
    render_checked(world, template, &|_| Ok(()))
}

/// As [`render`], but `check` may refuse a text before it is read as YAML or JSON.
pub fn render_checked(world: &Arc<dyn World>, template: Template<'_>, check: pipe::Check<'_>) -> Result<Rendered> {
    pipe::run(world, template, &text::decode(template.path, template.source)?, check)
}

/// Runs Jinja alone, as for a managed file, whose first line may be a script's shebang.
pub fn jinja(world: &Arc<dyn World>, template: Template<'_>) -> Result<String> {
    let source = text::decode(template.path, template.source)?;
    let output = engine::run(world, template, &source)?.map_or_else(|| source.into_owned(), |(output, _)| output);
    // Some programs on Windows read a file differently without its byte order mark.
    Ok(if template.source.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        BYTE_ORDER_MARK.to_owned() + &output
    } else {
        output
    })
}

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// `sls`, `slspath`, `tpldir`, `tplfile` and their kin, for the file at `path`, reached under the name `sls`.
pub fn sls_variables(sls: &str, path: &str) -> Map {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    map! {
        "sls" => sls,
        "tplpath" => path,
        "tplfile" => path,
        "tpldir" => if folder.is_empty() { "." } else { folder },
        "tpldot" => folder.replace('/', "."),
        "slspath" => folder,
        "slsdotpath" => folder.replace('/', "."),
        "slscolonpath" => folder.replace('/', ":"),
        "sls_path" => folder.replace('/', "_"),
    }
}

/// `plain` as Python's `pprint` lays it out.
pub fn pretty(plain: &Value) -> Result<String> {
    builtins::filters::pretty::format(&value::convert::import(plain))
}
