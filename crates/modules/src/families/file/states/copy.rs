//! `file.copy` and `file.rename`.

use std::path::{Path, PathBuf};

use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Attributes, Links, Replacing, Status};

use crate::families::file::paths;
use crate::families::file::wanted::{Mode, Wanted};
use crate::platform::refuse_on_windows;
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Copy {
    name: String,
    /// A file or directory on this host.
    source: String,
    /// Replace what is at `name`, on every run.
    #[arg(default)]
    force: bool,
    #[arg(default)]
    makedirs: bool,
    /// Keep the source's owner, group and mode, whatever the next three say.
    #[arg(default)]
    preserve: bool,
    user: Option<Value>,
    /// By default the user's own group.
    group: Option<Value>,
    /// By default the source's.
    mode: Option<Mode>,
    /// For the directories that `makedirs` creates. By default it follows from `mode`.
    dir_mode: Option<Mode>,
    /// If `name` is a directory, copy into it.
    #[arg(default)]
    subdir: bool,
    /// An older name of `user`.
    owner: Option<Value>,
}

/// Copies a file or directory of this host to `name`, unless something is there already.
#[state(lenient)]
fn copy(job: &Reader, #[arg(flatten)] state: Copy) -> Result<Plan> {
    refuse_on_windows([("preserve", state.preserve)])?;
    let (mut path, source) = (paths::entry(job, &state.name)?, paths::expand(job, &state.source)?);
    let Some(original) = fs::status(&source, Links::Follow)? else { return paths::awaiting(job, &source) };
    if state.subdir && path.is_dir() {
        path.push(source.file_name().unwrap_or_default());
    }
    let wanted = match state.preserve {
        true => Wanted::new(job, Some(original.uid.into()), Some(original.gid.into()), Some(Mode(original.mode)))?,
        false => {
            let mode = state.mode.unwrap_or(Mode(original.mode));
            Wanted::new(job, state.user.or(state.owner), state.group, Some(mode))?.completed(job)?
        }
    };
    wanted.check_accounts(job)?;
    if fs::status(&path, Links::Keep)?.is_some() && !state.force {
        return Ok(occupied(&path));
    }
    paths::refuse_nesting(&fs::resolve(&source)?, &path)?;
    let comment = format!("{} would be copied to {}", source.display(), path.display());
    let foreseen = if original.is_dir() { Foreseen::Directory(path.clone()) } else { Foreseen::File(path.clone()) };
    let copying = Copying { source, original, path, wanted, preserve: state.preserve };
    let plan = Plan::change(comment, Map::new(), move |job| copying.apply(job, state.makedirs, state.dir_mode));
    Ok(plan.foreseeing(foreseen))
}

struct Copying {
    source: PathBuf,
    original: Status,
    path: PathBuf,
    wanted: Wanted,
    preserve: bool,
}

impl Copying {
    fn apply(self, job: &Writer, makedirs: bool, dir_mode: Option<Mode>) -> Result<Outcome> {
        let Copying { source, original, path, wanted, preserve } = self;
        let attributes = wanted.attributes()?;
        let dir_mode = dir_mode.or(wanted.mode.map(Mode::for_parents));
        paths::provide_parent(job, &path, makedirs, wanted.with_mode(dir_mode).attributes()?)?;
        if original.is_dir() || path.is_dir() {
            fs::remove(job.permit(), &path)?;
        }
        if original.is_dir() {
            let for_entry = |entry: &Status| match preserve {
                _ if entry.is_same_file(&original) => attributes,
                true => entry.attributes(),
                false => Attributes { mode: Some(entry.mode), ..attributes },
            };
            fs::copy_tree(job.permit(), &fs::resolve(&source)?, &path, &for_entry)?;
        } else {
            let how = Replacing { attributes, links: Links::Keep, keep_hard_links: false };
            fs::copy_file(job.permit(), &source, &path, how)?;
        }
        let mut changes = map! { &path => &source };
        if !preserve {
            changes.extend(wanted.departures(&paths::existing(&path, Links::Keep)?, original.mode));
        }
        Ok(Outcome::changed(format!("Copied {} to {}", source.display(), path.display()), changes))
    }
}

fn occupied(path: &Path) -> Plan {
    Plan::unchanged(format!("{} exists and is not to be replaced", path.display()))
}

/// Moves `source` to `name`. It does nothing if the source is gone or something is at `name`.
#[state(lenient)]
fn rename(
    job: &Reader,
    name: String,
    source: String,
    /// Replace what is at `name`.
    #[arg(default)]
    force: bool,
    #[arg(default)] makedirs: bool,
) -> Result<Plan> {
    let (path, source) = (paths::entry(job, &name)?, paths::entry(job, &source)?);
    let found = fs::status(&path, Links::Keep)?;
    let Some(original) = fs::status(&source, Links::Keep)? else {
        let kinds = [Foreseen::File, Foreseen::Directory];
        let expected = kinds.into_iter().find(|kind| job.host().expects(&kind(source.clone())));
        return match expected.filter(|_| force || found.is_none()) {
            Some(kind) => Ok(paths::awaiting(job, &source)?.foreseeing(kind(path))),
            None => Ok(Plan::unchanged(format!("{} is not there to be moved", source.display()))),
        };
    };
    if found.is_some() && !force {
        return Ok(occupied(&path));
    }
    if found.is_some_and(|found| found.is_same_file(&original)) {
        bail!("{} and {} are the same file", source.display(), path.display());
    }
    paths::refuse_nesting(&source, &path)?;
    let comment = format!("{} would be moved to {}", source.display(), path.display());
    let foreseen = if original.is_dir() { Foreseen::Directory(path.clone()) } else { Foreseen::File(path.clone()) };
    let removal = Foreseen::Removal(source.clone());
    let plan = Plan::change(comment, Map::new(), move |job| {
        paths::provide_parent(job, &path, makedirs, Attributes::default())?;
        // One file takes another's place at one stroke.
        if found.is_some_and(|found| found.is_dir() || original.is_dir()) {
            fs::remove(job.permit(), &path)?;
        }
        fs::relocate(job.permit(), &source, &path)?;
        Ok(Outcome::changed(format!("Moved {} to {}", source.display(), path.display()), map! { path => source }))
    });
    Ok(plan.foreseeing(foreseen).foreseeing(removal))
}
