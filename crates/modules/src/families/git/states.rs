//! The states that make a repository, and leave it alone or pin it afterwards.

use std::path::Path;

use brine_data::{Map, Result, bail, error, map};
use brine_state::Outcome;
use brine_system::process::operand;
use brine_system::{Foreseen, fs};

use super::functions::Layout;
use super::remote::{self, Goal, Login, References, change, redacted};
use super::tool::{Access, Git, absolute, perform};
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, state};

/// What is where a repository belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Site {
    Repository,
    Vacant,
    /// A folder with other things in it, which may be removed.
    Occupied,
}

/// Clones a repository if it is not there, and never updates it.
#[state]
fn cloned(
    job: &Reader,
    name: String,
    target: String,
    /// The branch to have checked out.
    branch: Option<String>,
    #[arg(flatten)] access: Access,
    #[arg(flatten)] login: Login,
) -> Result<Plan> {
    let (folder, url, name) = (absolute(job, &target)?, login.added_to(&name)?, redacted(&name));
    branch.as_deref().map(|branch| operand("branch", branch)).transpose()?;
    let site = Site::of(&folder, false, false, "git.latest with force_clone")?;
    if site != Site::Repository {
        let changes = site.cloning(&name, &target);
        let plan = Plan::change(format!("{name} would be cloned to {target}"), changes.clone(), move |job| {
            let clone = Git::new(job, &access, &folder)?.anywhere().arg("clone").option("--branch", branch);
            perform(job, clone.args(["--", &url]).arg(folder))?;
            Ok(Outcome::changed(format!("{name} was cloned to {target}"), changes))
        });
        return Ok(plan.foreseeing(Foreseen::Anything));
    }
    let git = Git::new(job, &access, &folder)?;
    let current = git.branch()?.unwrap_or_else(|| "HEAD".to_owned());
    let Some(branch) = branch.filter(|branch| *branch != current) else {
        return Ok(Plan::unchanged(format!("{target} is already a checkout")));
    };
    let changes = map! { "branch" => change(current, &branch) };
    Ok(Plan::change(format!("{target} would change to the branch {branch}"), changes.clone(), move |job| {
        git.run(job, ["checkout", "--quiet", &branch, "--"])?;
        Ok(Outcome::changed(format!("{target} is now on the branch {branch}"), changes))
    }))
}

/// Clones a repository, and checks out one revision of it without a branch.
#[state]
fn detached(
    job: &Reader,
    name: String,
    /// A branch, a tag or a commit of the remote.
    rev: String,
    target: String,
    #[arg(default = "origin")] remote: String,
    #[arg(flatten)] access: Access,
    #[arg(flatten)] login: Login,
    #[arg(flatten)] manner: Detaching,
) -> Result<Plan> {
    let (folder, url) = (absolute(job, &target)?, login.added_to(&name)?);
    operand("name of a remote", &remote)?;
    let site = Site::of(&folder, false, manner.force_clone, "force_clone")?;
    let exists = site == Site::Repository;
    let look = || -> Result<_> {
        let git = Git::new(job, &access, &folder)?;
        let head = if exists { git.commit("HEAD")? } else { None };
        let goal = match Goal::commit(&rev) {
            None if exists && !manner.fetch_remote => {
                let known =
                    git.commit(&format!("refs/remotes/{remote}/{rev}"))?.or(git.commit(&format!("refs/tags/{rev}"))?);
                known.as_deref().and_then(Goal::commit)
            }
            None => References::of(&git, &url)?.goal(&rev)?,
            commit => commit,
        };
        Ok((head.is_some() && manner.hard_reset && git.is_dirty()?, git, head, goal))
    };
    let (resets, git, head, goal) = match look() {
        Ok(seen) => seen,
        Err(cause) => return cannot_look(job, access.user.as_deref(), cause),
    };
    let missing = error!("the repository has no revision '{rev}'");
    let Some(goal) = goal else { return Err(missing) };
    let moves = !goal.is(head.as_deref());
    if !moves && !resets {
        return Ok(Plan::unchanged(format!("{target} is already at {rev}")));
    }
    let mut changes = Map::from_iter((site == Site::Occupied).then_some(("forced clone", true)));
    changes.extend(resets.then_some(("forced update", true)));
    changes.extend(moves.then(|| ("HEAD", change(head.clone(), &goal.commit))));
    let plan = Plan::change(format!("{target} would be set to {rev}"), changes.clone(), move |job| {
        if !exists {
            site.clear(job, &folder)?;
            perform(job, git.anywhere().args(["clone", "--origin", &remote, "--", &url]).arg(&folder))?;
        }
        if manner.fetch_remote && git.commit(&goal.commit)?.is_none() {
            remote::set_address(job, &git, &remote, &url)?;
            git.run(
                job,
                ["fetch", "--force", "--tags", "--", &remote, &format!("refs/heads/*:refs/remotes/{remote}/*")],
            )?;
        }
        let commit = git.commit(&goal.commit)?.ok_or(missing)?;
        let checkout =
            git.command(["checkout", "--quiet", "--detach"]).arg_if(manner.force_checkout || resets, "--force");
        perform(job, checkout.arg(&commit))?;
        if manner.submodules {
            git.update_submodules(job)?;
        }
        changes.extend(moves.then(|| ("HEAD", change(head, commit))));
        Ok(Outcome::changed(format!("{target} is now at {rev}"), changes))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

#[derive(brine_data::Arguments)]
struct Detaching {
    /// Empties a target that holds something other than a repository.
    #[arg(default)]
    force_clone: bool,
    /// Discards edits that stand in the way of the checkout.
    #[arg(default)]
    force_checkout: bool,
    /// With `False`, an existing checkout goes by what it has fetched before.
    #[arg(default = true)]
    fetch_remote: bool,
    /// Always discards local edits.
    #[arg(default)]
    hard_reset: bool,
    #[arg(default)]
    submodules: bool,
}

/// Makes an empty repository in the folder `name`, if there is none.
#[state]
fn present(
    job: &Reader,
    name: String,
    /// Empties a folder that holds something other than a repository.
    #[arg(default)]
    force: bool,
    #[arg(default = true)] bare: bool,
    #[arg(flatten)] layout: Layout,
    #[arg(flatten)] access: Access,
) -> Result<Plan> {
    let folder = absolute(job, &name)?;
    let site = Site::of(&folder, bare, force, "force")?;
    if site == Site::Repository {
        return Ok(Plan::unchanged(format!("{name} is already a repository")));
    }
    let mut changes = map! { "new" => &name };
    changes.extend((site == Site::Occupied).then_some(("forced init", true)));
    let made = Foreseen::Directory(folder.clone());
    let plan = Plan::change(format!("A repository would be made in {name}"), changes.clone(), move |job| {
        let git = Git::new(job, &access, &folder)?;
        site.clear(job, &folder)?;
        perform(job, layout.init(&git, bare).arg("--").arg(&folder))?;
        Ok(Outcome::changed(format!("A repository was made in {name}"), changes))
    });
    Ok(plan.foreseeing(made))
}

impl Site {
    /// `argument` is what lets a folder be emptied, and `force` its value.
    pub fn of(folder: &Path, bare: bool, force: bool, argument: &str) -> Result<Site> {
        let shown = folder.display();
        let signs: &[&str] = if bare { &["HEAD", "refs"] } else { &[".git"] };
        if signs.iter().all(|sign| folder.join(sign).exists()) {
            return Ok(Site::Repository);
        }
        if folder.exists() && !folder.is_dir() {
            bail!("{shown} is not a folder");
        }
        if !folder.exists() || fs::list(folder)?.is_empty() {
            return Ok(Site::Vacant);
        }
        if !force || fs::resolve(folder)?.parent().is_none() {
            let hint = format!("{argument} would remove what is in it");
            return Err(error!("{shown} is not empty, and is not a repository").with_hint(hint));
        }
        Ok(Site::Occupied)
    }

    pub fn cloning(self, name: &str, target: &str) -> Map {
        let mut changes = Map::from_iter((self == Site::Occupied).then_some(("forced clone", true)));
        changes.insert("new", format!("{name} => {target}"));
        changes
    }

    /// The folder itself stays, with its owner and mode.
    pub fn clear(self, job: &Writer, folder: &Path) -> Result<()> {
        if self != Site::Occupied {
            return Ok(());
        }
        fs::list(folder)?.iter().try_for_each(|entry| fs::remove(job.permit(), &entry.path).map(drop))
    }
}
