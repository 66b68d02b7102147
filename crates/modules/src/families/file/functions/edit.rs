//! The edits of the states, as functions.

use brine_data::args::NoEffect;
use brine_data::{Arguments, Result, Value, bail};

use super::paths;
use crate::families::file::edit::block::{Block, Placement};
use crate::families::file::edit::comment::Commenting;
use crate::families::file::edit::line::LineEdit;
use crate::families::file::edit::replace::Substitution;
use crate::families::file::edit::{Backup, Edit, TextFile};
use crate::families::file::encoding::Encoding;
use crate::{Writer, function};

/// The diff, or without `show_changes` whether there is one.
fn finish(job: &Writer, edit: Option<Edit>, backup: &Backup, dry_run: bool, show_changes: bool) -> Result<Value> {
    if let Some(edit) = edit.as_ref().filter(|_| !dry_run) {
        edit.write(job, backup)?;
    }
    Ok(if show_changes { edit.map(|edit| edit.diff).unwrap_or_default().into() } else { edit.is_some().into() })
}

#[derive(Arguments)]
struct Replace {
    path: String,
    #[arg(flatten)]
    substitution: Substitution,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
    #[arg(default)]
    dry_run: bool,
    /// Only say whether the pattern occurs.
    #[arg(default)]
    search_only: bool,
    #[arg(default = true)]
    show_changes: bool,
    #[arg(default)]
    ignore_if_missing: bool,
    _preserve_inode: NoEffect,
    /// Backslashes in `repl` stand for themselves.
    #[arg(default)]
    backslash_literal: bool,
    encoding: Option<Encoding>,
}

/// Replaces what a regular expression matches in a file, and gives the diff.
#[function]
fn replace(job: &Writer, #[arg(flatten)] call: Replace) -> Result<Value> {
    let file = match TextFile::read(&paths::expand(job, &call.path)?, call.encoding)? {
        Some(file) => file,
        None if call.ignore_if_missing => return Ok(false.into()),
        None => bail!("{} does not exist", call.path),
    };
    if call.search_only {
        return Ok(call.substitution.regex()?.is_found(&file.text)?.into());
    }
    let new = call.substitution.apply(&file.text, call.backslash_literal)?;
    finish(job, file.edited(&new)?, &call.backup, call.dry_run, call.show_changes)
}

#[derive(Arguments)]
struct Line {
    path: String,
    #[arg(flatten)]
    edit: LineEdit,
    #[arg(default = true)]
    show_changes: bool,
    /// Keep a copy of the old file, with the time in its name.
    #[arg(default)]
    backup: bool,
    /// Give False if the file does not exist.
    #[arg(default)]
    quiet: bool,
    /// Indent the line like its neighbour.
    #[arg(default = true)]
    indent: bool,
}

/// Inserts, replaces or deletes one line of a file. It gives the diff, or False.
#[function]
fn line(job: &Writer, #[arg(flatten)] call: Line) -> Result<Value> {
    let file = match TextFile::read(&paths::expand(job, &call.path)?, None)? {
        Some(file) => file,
        None if call.quiet => return Ok(false.into()),
        None => bail!("{} does not exist", call.path),
    };
    let new = call.edit.apply(&file.text, call.indent)?;
    let edit = file.edited(&new)?;
    let show_changes = call.show_changes && edit.is_some();
    finish(job, edit, &Backup::dated(call.backup), job.option("test")?, show_changes)
}

#[derive(Arguments)]
struct BlockReplace {
    path: String,
    #[arg(default = "#-- start managed zone --")]
    marker_start: String,
    #[arg(default = "#-- end managed zone --")]
    marker_end: String,
    #[arg(default)]
    content: String,
    #[arg(default)]
    append_if_not_found: bool,
    #[arg(default)]
    prepend_if_not_found: bool,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
    #[arg(default)]
    dry_run: bool,
    #[arg(default = true)]
    show_changes: bool,
    /// Put a newline after the content. With None, only if it has none.
    #[arg(default = "False")]
    append_newline: Option<bool>,
    insert_before_match: Option<String>,
    insert_after_match: Option<String>,
}

/// Replaces the lines between two markers in a file, and gives the diff.
#[function]
fn blockreplace(job: &Writer, #[arg(flatten)] call: BlockReplace) -> Result<Value> {
    let file = TextFile::existing(&paths::expand(job, &call.path)?)?;
    let block = Block {
        start: call.marker_start,
        end: call.marker_end,
        content: call.content,
        append_newline: call.append_newline,
        placement: Placement {
            append_if_not_found: call.append_if_not_found,
            prepend_if_not_found: call.prepend_if_not_found,
            insert_before_match: call.insert_before_match,
            insert_after_match: call.insert_after_match,
        },
    };
    let new = block.apply(&file.text)?;
    finish(job, file.edited(&new)?, &call.backup, call.dry_run, call.show_changes)
}

/// Comments out the lines that a regular expression matches. It gives the diff, or False.
#[function]
fn comment(
    job: &Writer,
    path: String,
    #[arg(flatten)] lines: Commenting,
    #[arg(default = ".bak")] backup: Backup,
) -> Result<Value> {
    toggle(job, &path, &backup, |text| lines.comment(text))
}

/// Takes the comment mark off the lines that a regular expression matches. It gives the diff, or False.
#[function]
fn uncomment(
    job: &Writer,
    path: String,
    #[arg(flatten)] lines: Commenting,
    #[arg(default = ".bak")] backup: Backup,
) -> Result<Value> {
    toggle(job, &path, &backup, |text| lines.uncomment(text))
}

/// `file.comment`, or if `cmnt` is false `file.uncomment`.
#[function]
fn comment_line(
    job: &Writer,
    path: String,
    #[arg(flatten)] lines: Commenting,
    #[arg(default = true)] cmnt: bool,
    #[arg(default = ".bak")] backup: Backup,
) -> Result<Value> {
    toggle(job, &path, &backup, |text| if cmnt { lines.comment(text) } else { lines.uncomment(text) })
}

fn toggle(job: &Writer, path: &str, backup: &Backup, change: impl Fn(&str) -> Result<String>) -> Result<Value> {
    let file = TextFile::existing(&paths::expand(job, path)?)?;
    let new = change(&file.text)?;
    file.edited(&new)?.map_or(Ok(false.into()), |edit| finish(job, Some(edit), backup, false, true))
}
