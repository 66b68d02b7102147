//! `file.directory`.

use std::path::{Path, PathBuf};

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, Error, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Links};

use super::clean::Keep;
use crate::families::beacons::WithBeacon;
use crate::families::file::paths::{self, Patterns};
use crate::families::file::wanted::{Mode, Wanted};
use crate::platform::AccessRights;
use crate::{Plan, Reader, Writer, state};

const RECURSE_WORDS: [&str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

#[derive(Arguments)]
struct Directory {
    name: String,
    user: Option<Value>,
    group: Option<Value>,
    /// What to enforce on everything below: any of `user`, `group` and `mode`, perhaps with `ignore_files` or
    /// `ignore_dirs`, and `silent` to leave the paths out of the changes.
    recurse: Option<Value>,
    /// How many levels `recurse` reaches.
    max_depth: Option<usize>,
    dir_mode: Option<Mode>,
    /// For the files that `recurse` reaches. By default `dir_mode`.
    file_mode: Option<Mode>,
    #[arg(default)]
    makedirs: bool,
    /// Remove everything in the directory that no required state manages.
    #[arg(default)]
    clean: bool,
    /// What `clean` leaves: globs, or regular expressions after `E@`.
    exclude_pat: OneOrMany<String>,
    /// Change what links lead to, not the links.
    #[arg(default)]
    follow_symlinks: bool,
    /// Replace a file or link that is in the way.
    #[arg(default)]
    force: bool,
    /// Move a file or link that is in the way to this path.
    backupname: Option<String>,
    /// Accept a link to a directory.
    #[arg(default = true)]
    allow_symlink: bool,
    /// Leave the directory's own owner and mode alone.
    #[arg(default)]
    children_only: bool,
    /// Another name of `dir_mode`.
    mode: Option<Mode>,
    /// An older name of `user`.
    owner: Option<Value>,
    _saltenv: NoEffect,
    #[arg(flatten)]
    _beacon: WithBeacon,
    #[arg(flatten)]
    _rights: AccessRights,
}

/// Keeps a directory, with its owner and mode, and on request those of everything in it.
#[state(lenient)]
fn directory(job: &Reader, #[arg(flatten)] state: Directory) -> Result<Plan> {
    let path = paths::entry(job, &state.name)?;
    if state.clean && state.max_depth.is_some() {
        bail!("'clean' cannot be combined with 'max_depth'");
    }
    let words = recurse_words(state.recurse.as_ref())?;
    let user = state.user.clone().or(state.owner.clone());
    let wanted = Wanted::new(job, user, state.group.clone(), state.dir_mode.or(state.mode))?;
    let Some(status) = fs::status(&path, Links::Keep)? else { return Ok(create(job, path, wanted, state.makedirs)) };
    let accepted_link = status.is_link() && path.is_dir() && state.allow_symlink && !state.force;
    if !status.is_dir() && !accepted_link {
        return displace(job, path, wanted, &state);
    }
    let links = Links::followed_if(state.follow_symlinks);
    let mut repairs = Repairs { links, silent: words.contains(&"silent"), ..Repairs::default() };
    if !state.children_only {
        repairs.consider(&path, status, &wanted)?;
    }
    if state.clean {
        repairs.strays = Keep::required(job, &path)?.strays(&path, &Patterns::new(&state.exclude_pat)?)?;
    }
    if ["user", "group", "mode"].iter().any(|word| words.contains(word)) {
        let for_dirs = wanted.limited_to(|part| words.contains(&part));
        let for_files = for_dirs.with_mode(state.file_mode.or(wanted.mode).filter(|_| words.contains(&"mode")));
        for entry in fs::walk(&path, state.max_depth)? {
            let is_dir = entry.status.is_dir() || entry.status.is_link() && entry.path.is_dir();
            let doomed = repairs.strays.iter().any(|stray| entry.path.starts_with(stray));
            if !doomed && !words.contains(if is_dir { &"ignore_dirs" } else { &"ignore_files" }) {
                repairs.consider(&entry.path, entry.status, if is_dir { &for_dirs } else { &for_files })?;
            }
        }
    }
    Ok(repairs.plan(job, &path, &wanted))
}

/// One directory, with its parents, for states that are made of others.
pub(super) fn plain(job: &Reader, path: &Path, wanted: &Wanted) -> Result<Plan> {
    let Some(status) = fs::status(path, Links::Keep)? else {
        return Ok(create(job, path.into(), wanted.clone(), true));
    };
    if !status.is_dir() && !path.is_dir() {
        bail!("{} exists and is not a directory", path.display());
    }
    let mut repairs = Repairs { links: Links::Keep, ..Repairs::default() };
    repairs.consider(path, status, wanted)?;
    Ok(repairs.plan(job, path, wanted))
}

fn recurse_words(given: Option<&Value>) -> Result<Vec<&'static str>> {
    let Some(given) = given.filter(|given| given.is_truthy()) else { return Ok(Vec::new()) };
    let wrong = || Error::new(format!("'recurse' is a list of any of: {}", RECURSE_WORDS.join(", ")));
    let known = |word: &Value| RECURSE_WORDS.into_iter().find(|known| word.as_str() == Some(known)).ok_or_else(wrong);
    let words = given.as_list().ok_or_else(wrong)?.iter().map(known).collect::<Result<Vec<_>>>()?;
    if words.contains(&"ignore_files") && words.contains(&"ignore_dirs") {
        bail!("'recurse' cannot ignore both files and directories");
    }
    Ok(words)
}

fn as_new(path: &Path) -> Map {
    map! { path => map! { "directory" => "new" } }
}

pub(super) fn create(job: &Reader, path: PathBuf, wanted: Wanted, makedirs: bool) -> Plan {
    let comment = wanted.forecast(job, format!("Directory {} would be created", path.display()));
    let foreseen = Foreseen::Directory(path.clone());
    let apply = Plan::change(comment, as_new(&path), move |job| {
        let attributes = wanted.attributes()?;
        paths::provide_parent(job, &path, makedirs, attributes)?;
        fs::create_dirs(job.permit(), &path, attributes)?;
        Ok(Outcome::changed(format!("Directory {} created", path.display()), as_new(&path)))
    });
    apply.foreseeing(foreseen)
}

/// Plans a directory where something else is.
fn displace(job: &Reader, path: PathBuf, wanted: Wanted, state: &Directory) -> Result<Plan> {
    let aside = state.backupname.as_ref().map(|name| super::symlink::backup_path(job, &path, name, state.force));
    let (aside, mut forecast, mut changes) = (aside.transpose()?, as_new(&path), as_new(&path));
    match &aside {
        Some(aside) => {
            drop(forecast.insert("backup", format!("{} would be moved to {}", path.display(), aside.display())))
        }
        None if state.force => {
            forecast.insert("forced", "What is in the way would be removed");
            changes.insert("forced", "What was in the way has been removed");
        }
        None => {
            let obstacle = Error::new(format!("{} exists and is not a directory", path.display()));
            let obstacle = obstacle.with_hint("set force: True to replace it, or backupname to move it");
            return paths::unless_removed(job, &path, obstacle);
        }
    }
    let comment = wanted.forecast(job, format!("{} would be replaced with a directory", path.display()));
    let foreseen = Foreseen::Directory(path.clone());
    let plan = Plan::change(comment, forecast, move |job| {
        let attributes = wanted.attributes()?;
        super::symlink::clear_away(job, &path, aside.as_deref())?;
        fs::create_dirs(job.permit(), &path, attributes)?;
        Ok(Outcome::changed(format!("Directory {} created", path.display()), changes))
    });
    Ok(plan.foreseeing(foreseen))
}

/// What is to be done in a directory that exists.
#[derive(Default)]
struct Repairs {
    links: Links,
    silent: bool,
    /// Each path with what it is to have, and how it differs.
    wrong: Vec<(PathBuf, Wanted, Map)>,
    strays: Vec<PathBuf>,
}

impl Repairs {
    fn consider(&mut self, path: &Path, own: fs::Status, wanted: &Wanted) -> Result<()> {
        let status =
            if own.is_link() && self.links == Links::Follow { fs::status(path, Links::Follow)? } else { Some(own) };
        let differences = status.map(|status| wanted.differences(&status)).unwrap_or_default();
        if !differences.is_empty() {
            self.wrong.push((path.to_owned(), wanted.clone(), differences));
        }
        Ok(())
    }

    fn plan(self, job: &Reader, path: &Path, wanted: &Wanted) -> Plan {
        if self.wrong.is_empty() && self.strays.is_empty() {
            return Plan::unchanged(format!("Directory {} is in the correct state", path.display()));
        }
        let mut forecast: Map = self.wrong.iter().map(|(path, _, differences)| (path, differences.clone())).collect();
        forecast.extend(self.strays.iter().map(|stray| (stray, map! { "removed" => "Removed due to clean" })));
        let comment = wanted.forecast(job, format!("Directory {} would be updated", path.display()));
        let done = format!("Directory {} updated", path.display());
        Plan::change(comment, forecast.clone(), move |job| Ok(Outcome::changed(done, self.apply(job, forecast)?)))
    }

    fn apply(self, job: &Writer, forecast: Map) -> Result<Map> {
        let mut changes = if self.silent {
            map! { "recursion" => "Changes silenced" }
        } else {
            forecast
        };
        // Salt repeats at the top level the differences of the entry that it has visited last.
        let mut wrong = self.wrong;
        wrong.sort_by_cached_key(|(path, ..)| (path.parent().map(Path::to_owned), path.is_dir()));
        for (path, wanted, differences) in wrong {
            match fs::set_attributes(job.permit(), &path, wanted.attributes()?, self.links) {
                // Logs and spools come and go.
                Err(_) if fs::status(&path, Links::Keep)?.is_none() => {}
                outcome => outcome?,
            }
            changes.extend(differences);
        }
        for stray in &self.strays {
            fs::remove(job.permit(), stray)?;
        }
        if !self.strays.is_empty() {
            changes.insert("removed", self.strays);
        }
        Ok(changes)
    }
}
