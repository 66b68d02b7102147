//! `file.symlink` and `file.hardlink`.

use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::fs::{self, Links, Status};

use crate::families::file::paths;
use crate::families::file::wanted::{Mode, Wanted, group_name, user_name};
use crate::platform::{AccessRights, refuse_on_windows};
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Symlink {
    name: String,
    target: String,
    /// Replace a file or directory that is in the way.
    #[arg(default)]
    force: bool,
    /// Move a file or directory that is in the way to this path or name.
    backupname: Option<String>,
    #[arg(default)]
    makedirs: bool,
    /// By default the user that brine runs as.
    user: Option<Value>,
    /// By default the user's own group.
    group: Option<Value>,
    /// For the directories that `makedirs` creates.
    mode: Option<Mode>,
    /// Replace a file that is in the way. A link is always swapped at one stroke.
    #[arg(default)]
    atomic: bool,
    /// Fail if `backupname` is on another file system.
    #[arg(default)]
    disallow_copy_and_unlink: bool,
    /// An existing link keeps the user and group that are not given.
    #[arg(default)]
    inherit_user_and_group: bool,
    /// An older name of `user`.
    owner: Option<Value>,
    _follow_symlinks: NoEffect,
    #[arg(flatten)]
    _rights: AccessRights,
}

/// Keeps `name` a symbolic link to `target`, which need not exist.
#[state(lenient)]
fn symlink(job: &Reader, #[arg(flatten)] state: Symlink) -> Result<Plan> {
    refuse_on_windows([("inherit_user_and_group", state.inherit_user_and_group)])?;
    let path = paths::entry(job, &state.name)?;
    let found = fs::status(&path, Links::Keep)?;
    let (mut user, mut group) = (state.user.or(state.owner), state.group);
    if let Some(link) = found.filter(|found| found.is_link() && state.inherit_user_and_group) {
        user = user.or(Some(user_name(job, link.uid)?));
        group = group.or(Some(group_name(job, link.gid)?));
    }
    let in_the_way = found.filter(|found| !found.is_link());
    let aside = state.backupname.filter(|_| in_the_way.is_some());
    let link = Link {
        aside: aside.map(|name| backup_path(job, &path, &name, state.force)).transpose()?,
        force: state.force || state.atomic && in_the_way.is_some_and(|found| !found.is_dir()),
        wanted: Wanted::new(job, user, group, state.mode)?,
        path,
        target: state.target.into(),
        makedirs: state.makedirs,
        only_rename: state.disallow_copy_and_unlink,
    };
    link.plan(job, found)
}

#[derive(Default)]
pub(super) struct Link {
    pub path: PathBuf,
    pub target: PathBuf,
    /// Its mode is for new parent directories.
    pub wanted: Wanted,
    pub makedirs: bool,
    pub force: bool,
    pub aside: Option<PathBuf>,
    pub only_rename: bool,
}

impl Link {
    pub fn plan(mut self, job: &Reader, found: Option<Status>) -> Result<Plan> {
        self.wanted = self.wanted.completed(job)?;
        self.wanted.check_accounts(job)?;
        let forecast = match found {
            None => map! { "new" => &self.path },
            Some(link) if link.is_link() && fs::read_link(&self.path)? == self.target => {
                return self.plan_owner(job, &link);
            }
            Some(link) if link.is_link() => map! { "change" => &self.path },
            Some(_) if self.force || self.aside.is_some() => Map::new(),
            Some(_) => {
                let obstacle = error!("{} exists and is not a symbolic link", self.path.display());
                let obstacle = obstacle.with_hint("set force: True to replace it, or backupname to move it");
                return paths::unless_removed(job, &self.path, obstacle);
            }
        };
        let comment = format!("{} would be linked to {}", self.path.display(), self.target.display());
        let foreseen = Foreseen::File(self.path.clone());
        Ok(Plan::change(comment, forecast, move |job| self.create(job, found)).foreseeing(foreseen))
    }

    fn plan_owner(self, job: &Reader, link: &Status) -> Result<Plan> {
        if self.wanted.differences(link).is_empty() {
            return Ok(Plan::unchanged(format!("Symlink {} is in the correct state", self.path.display())));
        }
        let forecast = map! { "ownership" => format!("{}:{}", user_name(job, link.uid)?, group_name(job, link.gid)?) };
        let owner = format!("{}:{}", self.wanted.user(), self.wanted.group());
        Ok(Plan::change(format!("Symlink {} would be given to {owner}", self.path.display()), forecast, move |job| {
            fs::set_attributes(job.permit(), &self.path, self.wanted.attributes()?, Links::Keep)?;
            let comment = format!("Symlink {} now belongs to {owner}", self.path.display());
            Ok(Outcome::changed(comment, map! { "ownership" => owner }))
        }))
    }

    fn create(self, job: &Writer, found: Option<Status>) -> Result<Outcome> {
        let attributes = self.wanted.attributes()?;
        paths::provide_parent(job, &self.path, self.makedirs, attributes)?;
        match &self.aside {
            Some(aside) if self.only_rename => {
                fs::remove(job.permit(), aside)?;
                fs::rename(job.permit(), &self.path, aside)?;
            }
            aside if aside.is_some() || found.is_some_and(|found| found.is_dir()) => {
                clear_away(job, &self.path, aside.as_deref())?;
            }
            _ => {}
        }
        fs::symlink(job.permit(), &self.target, &self.path, attributes)?;
        let comment = format!("Linked {} to {}", self.path.display(), self.target.display());
        Ok(Outcome::changed(comment, map! { "new" => self.path }))
    }
}

/// Where `backupname` puts what is at `path`: a bare name stays in the same directory.
pub(super) fn backup_path(job: &Reader, path: &Path, name: &str, force: bool) -> Result<PathBuf> {
    let aside =
        if name.contains(std::path::is_separator) { paths::entry(job, name)? } else { path.with_file_name(name) };
    if name.is_empty() || paths::normalize(path).starts_with(paths::normalize(&aside)) {
        bail!("'{name}' cannot be the backupname of {}", path.display());
    }
    if !force && fs::status(&aside, Links::Keep)?.is_some() {
        return Err(error!("the backup {} exists already", aside.display()).with_hint("set force: True to replace it"));
    }
    Ok(aside)
}

/// Moves what is at `path` to `aside`, or removes it.
pub(super) fn clear_away(job: &Writer, path: &Path, aside: Option<&Path>) -> Result<()> {
    let Some(aside) = aside else { return fs::remove(job.permit(), path).map(drop) };
    fs::remove(job.permit(), aside)?;
    fs::relocate(job.permit(), path, aside)
}

#[derive(Arguments)]
struct Hardlink {
    name: String,
    target: String,
    /// Replace a file that is in the way.
    #[arg(default)]
    force: bool,
    #[arg(default)]
    makedirs: bool,
    /// For the directories that `makedirs` creates, as are `group` and `dir_mode`.
    user: Option<Value>,
    group: Option<Value>,
    dir_mode: Option<Mode>,
}

/// Keeps `name` a hard link to the file `target`.
#[state(lenient)]
fn hardlink(job: &Reader, #[arg(flatten)] state: Hardlink) -> Result<Plan> {
    let (path, target) = (paths::absolute(job, &state.name)?, paths::absolute(job, &state.target)?);
    let wanted = Wanted::new(job, state.user, state.group, state.dir_mode)?;
    wanted.check_accounts(job)?;
    let Some(original) = fs::status(&target, Links::Follow)? else { return paths::awaiting(job, &target) };
    let key = match fs::status(&path, Links::Keep)? {
        _ if original.is_dir() => bail!("{} is a directory, which cannot have a hard link", target.display()),
        None => "new",
        Some(found) if found.is_same_file(&original) => {
            return Ok(Plan::unchanged(format!("{} is a hard link to {}", path.display(), target.display())));
        }
        Some(found) if found.is_dir() => bail!("{} is a directory", path.display()),
        Some(found) if found.links > 1 => "change",
        Some(_) if state.force => "new",
        Some(_) => return Err(error!("{} exists", path.display()).with_hint("set force: True to replace it")),
    };
    let comment = format!("{} would become a hard link to {}", path.display(), target.display());
    let foreseen = Foreseen::File(path.clone());
    let plan = Plan::change(comment, map! { key => &path }, move |job| {
        paths::provide_parent(job, &path, state.makedirs, wanted.attributes()?)?;
        fs::hard_link(job.permit(), &target, &path)?;
        Ok(Outcome::changed(format!("Linked {} to {}", path.display(), target.display()), map! { "new" => path }))
    });
    Ok(plan.foreseeing(foreseen))
}
