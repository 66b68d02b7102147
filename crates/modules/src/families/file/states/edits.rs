//! The states that change a part of a text file.

use std::path::Path;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::Links;

use crate::families::file::edit::comment::Commenting;
use crate::families::file::edit::keyvalue::KeyValues;
use crate::families::file::edit::line::LineEdit;
use crate::families::file::edit::replace::Substitution;
use crate::families::file::edit::{Backup, Edit, TextFile};
use crate::families::file::encoding::Encoding;
use crate::families::file::regular::{Found, RegularFile};
use crate::families::file::wanted::{Mode, Wanted};
use crate::families::file::{diff, paths};
use crate::{Plan, Reader, state};

pub(super) fn settled(path: &Path) -> Plan {
    Plan::unchanged(format!("File {} is in the correct state", path.display()))
}

/// The plan to give `file` the text `new`. Without `show_changes`, Salt's `diff` is just True.
pub(super) fn rewrite(file: &TextFile, new: &str, backup: Backup, show_changes: bool) -> Result<Plan> {
    let Some(edit) = file.edited(new)? else { return Ok(settled(&file.path)) };
    let changes = map! { "diff" => if show_changes { Value::from(&edit.diff) } else { true.into() } };
    Ok(writing(edit, backup, changes.clone(), changes))
}

pub(super) fn writing(edit: Edit, backup: Backup, forecast: Map, changes: Map) -> Plan {
    let foreseen = Foreseen::File(edit.path.clone());
    let plan = Plan::change(format!("File {} would be updated", edit.path.display()), forecast, move |job| {
        edit.write(job, &backup)?;
        Ok(Outcome::changed(format!("File {} updated", edit.path.display()), changes))
    });
    plan.foreseeing(foreseen)
}

#[derive(Arguments)]
struct Replace {
    name: String,
    #[arg(flatten)]
    substitution: Substitution,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
    #[arg(default = true)]
    show_changes: bool,
    /// Succeed if the file does not exist.
    #[arg(default)]
    ignore_if_missing: bool,
    /// Backslashes in `repl` stand for themselves.
    #[arg(default)]
    backslash_literal: bool,
    /// By default UTF-8, with any other bytes kept as they are.
    encoding: Option<Encoding>,
}

/// Replaces what a regular expression matches in a file.
#[state]
fn replace(job: &Reader, #[arg(flatten)] state: Replace) -> Result<Plan> {
    let path = paths::absolute(job, &state.name)?;
    match TextFile::read(&path, state.encoding)? {
        Some(file) => {
            let new = state.substitution.apply(&file.text, state.backslash_literal)?;
            rewrite(&file, &new, state.backup, state.show_changes)
        }
        None if state.ignore_if_missing => Ok(absence(&path)),
        None => paths::awaiting(job, &path),
    }
}

fn absence(path: &Path) -> Plan {
    Plan::unchanged(format!("File {} does not exist", path.display()))
}

#[derive(Arguments)]
struct Line {
    name: String,
    #[arg(flatten)]
    edit: LineEdit,
    #[arg(default = true)]
    show_changes: bool,
    /// Keep a copy of the old file, with the time in its name.
    #[arg(default)]
    backup: bool,
    /// Succeed if the file does not exist.
    #[arg(default)]
    quiet: bool,
    /// Indent the line like its neighbour.
    #[arg(default = true)]
    indent: bool,
    /// Create the file if it does not exist.
    #[arg(default)]
    create: bool,
    user: Option<Value>,
    group: Option<Value>,
    file_mode: Option<Mode>,
}

/// Inserts, replaces or deletes one line of a file.
#[state]
fn line(job: &Reader, #[arg(flatten)] state: Line) -> Result<Plan> {
    let path = paths::absolute(job, &state.name)?;
    let wanted = Wanted::new(job, state.user, state.group, state.file_mode)?;
    let file = match TextFile::read(&path, None)? {
        Some(file) => file,
        None if state.create => TextFile::empty(&path, None),
        None if state.quiet => return Ok(absence(&path)),
        None => return paths::awaiting(job, &path),
    };
    let Some(edit) = file.edited(&state.edit.apply(&file.text, state.indent)?)? else {
        let found = Found::at(&path, Links::Follow)?;
        return RegularFile { path, wanted, ..RegularFile::default() }.plan(job, found);
    };
    let changes = map! { "diff" => if state.show_changes { Value::from(&edit.diff) } else { true.into() } };
    let comment = wanted.forecast(job, format!("File {} would be updated", path.display()));
    let plan = Plan::change(comment, changes.clone(), move |job| {
        let attributes = wanted.attributes()?;
        Backup::dated(state.backup).keep(job, &edit.path)?;
        edit.write_as(job, attributes)?;
        Ok(Outcome::changed(format!("File {} updated", edit.path.display()), changes))
    });
    Ok(plan.foreseeing(Foreseen::File(path)))
}

/// Sets keys in a file whose lines are a key, a separator and a value.
#[state]
fn keyvalue(
    job: &Reader,
    name: String,
    #[arg(flatten)] settings: KeyValues,
    _search_only: NoEffect,
    #[arg(default = true)] show_changes: bool,
    /// Succeed if the file does not exist.
    #[arg(default)]
    ignore_if_missing: bool,
    #[arg(default)] create_if_missing: bool,
) -> Result<Plan> {
    let (path, mut settings) = (paths::absolute(job, &name)?, settings);
    let file = match TextFile::read(&path, None)? {
        Some(file) => file,
        None if create_if_missing => {
            settings.append_if_not_found = true;
            TextFile::empty(&path, None)
        }
        None if ignore_if_missing => return Ok(absence(&path)),
        None => return paths::awaiting(job, &path),
    };
    let Some(edit) = file.edited(&settings.apply(&file.text)?)? else { return Ok(settled(&path)) };
    let changes = map! { "diff" => if show_changes { diff::changed_lines(&edit.diff) } else { diff::HIDDEN.into() } };
    Ok(writing(edit, Backup::default(), changes.clone(), changes))
}

/// Comments out the lines that a regular expression matches.
#[state]
fn comment(
    job: &Reader,
    name: String,
    #[arg(flatten)] lines: Commenting,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
    /// Succeed if no line matches, with or without the mark.
    #[arg(default)]
    ignore_missing: bool,
) -> Result<Plan> {
    let path = paths::absolute(job, &name)?;
    let Some(file) = TextFile::read(&path, None)? else { return paths::awaiting(job, &path) };
    match file.edited(&lines.comment(&file.text)?)? {
        Some(edit) => Ok(toggling(edit, backup)),
        None if ignore_missing || lines.is_commented_in(&file.text)? => Ok(settled(&path)),
        None => bail!("no line of {name} matches '{}'", lines.regex),
    }
}

/// Takes the comment mark off the lines that a regular expression matches.
#[state]
fn uncomment(
    job: &Reader,
    name: String,
    #[arg(flatten)] lines: Commenting,
    /// The ending for a copy of the old file, or False.
    #[arg(default = ".bak")]
    backup: Backup,
) -> Result<Plan> {
    let path = paths::absolute(job, &name)?;
    let Some(file) = TextFile::read(&path, None)? else { return paths::awaiting(job, &path) };
    match file.edited(&lines.uncomment(&file.text)?)? {
        Some(edit) => Ok(toggling(edit, backup)),
        None if lines.is_live_in(&file.text)? => Ok(settled(&path)),
        None => bail!("no line of {name} matches '{}'", lines.regex),
    }
}

fn toggling(edit: Edit, backup: Backup) -> Plan {
    let (forecast, changes) = (map! { &edit.path => "updated" }, map! { "diff" => &edit.diff });
    writing(edit, backup, forecast, changes)
}
