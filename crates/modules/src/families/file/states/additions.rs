//! The states that put a given text into a file: `append`, `prepend` and `blockreplace`.

use std::path::Path;

use brine_data::args::OneOrMany;
use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::Attributes;

use super::{accumulated, edits};
use crate::families::file::edit::addition::{self, Likeness};
use crate::families::file::edit::block::{Block, Placement};
use crate::families::file::edit::{Backup, TextFile, terminated};
use crate::families::file::encoding::Encoding;
use crate::families::file::regular::{Found, RegularFile};
use crate::families::file::{diff, paths};
use crate::sources::{self, Fetching, Sources, Verification};
use crate::{Plan, Reader, state};

/// Text from files.
#[derive(Arguments)]
struct Templates {
    /// The address of a file with the text.
    source: Sources,
    source_hash: Option<String>,
    /// The engine that renders the sources. None takes them as they are.
    #[arg(default = "jinja")]
    template: Option<String>,
    /// Several such addresses, all of which are used.
    sources: OneOrMany<Sources>,
    /// Their hashes, in the same order.
    source_hashes: OneOrMany<Option<String>>,
    defaults: Option<Map>,
    /// Variables for the templates. They win over `defaults`.
    context: Option<Map>,
}

impl Templates {
    fn texts(self, job: &Reader, target: &Path) -> Result<Vec<String>> {
        let (sources, hashes) = match (self.source.is_empty(), self.sources.0.is_empty()) {
            (false, false) => bail!("give only one of 'source' and 'sources'"),
            (false, true) => (vec![self.source], vec![self.source_hash]),
            (true, _) => (self.sources.0, self.source_hashes.0),
        };
        let variables = sources::variables(self.defaults, self.context);
        let mut texts = Vec::new();
        for (candidates, hash) in sources.iter().zip(hashes.into_iter().chain(std::iter::repeat(None))) {
            let chosen = candidates.choose(job, None, &Fetching::default())?;
            let hash = chosen.hash.or(hash);
            // Salt asks for no hash here, so one is checked only if it is given.
            let verification = Verification { skip: hash.is_none(), hash, ..Verification::default() };
            let mut contents = chosen.source.read(job, &verification.of(job, &chosen.source, target)?)?;
            if let Some(engine) = self.template.as_deref().filter(|engine| !matches!(*engine, "" | "False")) {
                contents = chosen.source.render(job, contents, engine, &variables)?;
            }
            texts.push(Encoding::Utf8.decode(&contents)?);
        }
        Ok(texts)
    }
}

#[derive(Arguments)]
struct Addition {
    name: String,
    /// A text, or a list of texts of which each is looked for by itself.
    text: Option<OneOrMany<Value>>,
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    templates: Templates,
    #[arg(default = true)]
    show_changes: bool,
}

impl Addition {
    fn plan(self, job: &Reader, add: impl FnOnce(&str, &[String]) -> Result<String>) -> Result<Plan> {
        let path = paths::absolute(job, &self.name)?;
        let chunks = match (self.templates.texts(job, &path)?, self.text) {
            (texts, _) if !texts.is_empty() => texts,
            (_, Some(text)) => text.0.iter().map(Value::to_string).collect(),
            (_, None) => bail!("there is nothing to add: give 'text' or 'source'"),
        };
        let found = TextFile::read(&path, None)?;
        let is_new = found.is_none();
        let mut file = found.unwrap_or_else(|| TextFile::empty(&path, None));
        let new = add(&file.text, &chunks)?;
        // That the last line has to be ended first is no change to show.
        if new != file.text && new.ends_with('\n') {
            file.text = terminated(&file.text);
        }
        let edit = match file.edited(&new)? {
            Some(edit) => edit,
            None if is_new => {
                return RegularFile { path, makedirs: self.makedirs, ..RegularFile::default() }
                    .plan(job, Found::Nothing);
            }
            None => return Ok(edits::settled(&path)),
        };
        let changes = map! { "diff" => if self.show_changes { &edit.diff } else { diff::HIDDEN } };
        if !is_new {
            return Ok(edits::writing(edit, Backup::default(), changes.clone(), changes));
        }
        let comment = format!("File {} would be created", path.display());
        let plan = Plan::change(comment, map! { "new" => &path }, move |job| {
            paths::provide_parent(job, &edit.path, self.makedirs, Attributes::default())?;
            edit.write(job, &Backup::default())?;
            Ok(Outcome::changed(format!("File {} created", edit.path.display()), changes))
        });
        Ok(plan.foreseeing(Foreseen::File(path)))
    }
}

/// Adds text to the end of a file unless the file holds it somewhere. A missing file is created.
#[state]
fn append(
    job: &Reader,
    #[arg(flatten)] state: Addition,
    /// Count the text as there even if it is spaced differently.
    #[arg(default = true)]
    ignore_whitespace: bool,
) -> Result<Plan> {
    let likeness = if ignore_whitespace { Likeness::IgnoringWhitespace } else { Likeness::Exact };
    state.plan(job, |text, chunks| addition::append(text, chunks, likeness))
}

/// Adds text to the start of a file unless the file holds it somewhere. A missing file is created.
#[state]
fn prepend(
    job: &Reader,
    #[arg(flatten)] state: Addition,
    /// Count the text as there only if the file starts with it.
    #[arg(default)]
    header: bool,
) -> Result<Plan> {
    state.plan(
        job,
        |text, chunks| if header { Ok(addition::head(text, chunks)) } else { addition::prepend(text, chunks) },
    )
}

#[derive(Arguments)]
struct BlockReplace {
    name: String,
    /// A part of the line that opens the block.
    #[arg(default = "#-- start managed zone --")]
    marker_start: String,
    #[arg(default = "#-- end managed zone --")]
    marker_end: String,
    #[arg(flatten)]
    templates: Templates,
    #[arg(default)]
    content: String,
    #[arg(flatten)]
    placement: Placement,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
    #[arg(default = true)]
    show_changes: bool,
    /// Put a newline after the content. By default only if it has none.
    append_newline: Option<bool>,
}

/// Keeps the lines between two markers: `content`, then what `file.accumulated` has gathered, then the sources.
#[state]
fn blockreplace(job: &Reader, #[arg(flatten)] state: BlockReplace) -> Result<Plan> {
    let path = paths::absolute(job, &state.name)?;
    let Some(file) = TextFile::read(&path, None)? else { return paths::awaiting(job, &path) };
    let given = Some(state.content).filter(|content| !content.is_empty());
    let lines: Vec<String> = given.into_iter().chain(accumulated::for_block(job, &path)).collect();
    let block = Block {
        start: state.marker_start,
        end: state.marker_end,
        content: lines.join("\n") + &state.templates.texts(job, &path)?.concat(),
        append_newline: state.append_newline,
        placement: state.placement,
    };
    edits::rewrite(&file, &block.apply(&file.text)?, state.backup, state.show_changes)
}
