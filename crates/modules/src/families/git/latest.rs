//! `git.latest`: a checkout that follows a remote.

use std::path::PathBuf;

use brine_data::args::ParamKind;
use brine_data::{Arguments, FromValue, Map, Result, Value, bail, error, glob};
use brine_state::Outcome;
use brine_system::Foreseen;
use brine_system::process::operand;

use super::remote::{self, Goal, GoalKind, Login, References, change, redacted};
use super::states::Site;
use super::tool::{Access, Git, absolute, perform};
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, state};

#[derive(Arguments)]
struct Wanted {
    /// The address of the remote repository.
    name: String,
    /// The folder of the checkout.
    target: String,
    /// A branch, a tag or a commit of the remote.
    #[arg(default = "HEAD")]
    rev: String,
    /// The local branch to have it on. By default the one that is checked out.
    branch: Option<String>,
    #[arg(flatten)]
    access: Access,
    #[arg(flatten)]
    login: Login,
    /// With `False`, an existing checkout is only fetched.
    #[arg(default = true)]
    update_head: bool,
    /// Discards edits that stand in the way of changing to `branch`.
    #[arg(default)]
    force_checkout: bool,
    /// Empties a target that holds something other than a repository.
    #[arg(default)]
    force_clone: bool,
    /// Accepts remote branches whose history was rewritten.
    #[arg(default)]
    force_fetch: bool,
    /// Discards local edits and commits: with `True` always, with `remote-changes` when there is a new revision.
    #[arg(default)]
    force_reset: Reset,
    #[arg(default)]
    submodules: bool,
    #[arg(default)]
    bare: bool,
    #[arg(default)]
    mirror: bool,
    #[arg(default = "origin")]
    remote: String,
    /// Fetches tags that are on no branch too.
    #[arg(default = true)]
    fetch_tags: bool,
    /// Deletes tags that the remote does not have.
    #[arg(default = true)]
    sync_tags: bool,
    /// Clones only this many commits of `rev`, and no other branch or tag.
    depth: Option<u32>,
    /// A glob for the branches to fetch.
    #[arg(default = "*")]
    refspec_branch: String,
    /// A glob for the tags to fetch.
    #[arg(default = "*")]
    refspec_tag: String,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Reset {
    #[default]
    Never,
    OnRemoteChanges,
    Always,
}

struct Following {
    wanted: Wanted,
    git: Git,
    url: String,
    references: References,
}

/// How a checkout stands to its goal.
struct Position {
    head: Option<String>,
    /// The branch to change to, if HEAD is on another.
    switch_to: Option<String>,
    /// The commit that the update starts from: that of `switch_to`, or else HEAD. `None` if there is none yet.
    base: Option<String>,
    dirty: bool,
}

/// Clones a repository, and keeps the checkout at a revision of it. Local edits and commits are lost only where a
/// `force_` argument allows it.
#[state]
fn latest(job: &Reader, #[arg(flatten)] mut wanted: Wanted) -> Result<Plan> {
    wanted.bare |= wanted.mirror;
    wanted.branch.take_if(|branch| branch.is_empty());
    if wanted.bare && wanted.rev != "HEAD" {
        bail!("a bare repository has no checkout, so it takes no 'rev'");
    }
    for word in [&wanted.rev, &wanted.remote].into_iter().chain(&wanted.branch) {
        operand("name in git", word)?;
    }
    let (target, url): (PathBuf, _) = (absolute(job, &wanted.target)?, wanted.login.added_to(&wanted.name)?);
    let look = Git::new(job, &wanted.access, &target).and_then(|git| Ok((References::of(&git, &url)?, git)));
    let (references, git) = match look {
        Ok(seen) => seen,
        Err(cause) => return cannot_look(job, wanted.access.user.as_deref(), cause),
    };
    let goal = references.goal(&wanted.rev)?;
    let site = Site::of(&target, wanted.bare, wanted.force_clone, "force_clone")?;
    let following = Following { wanted, git, url, references };
    match (site, goal) {
        (Site::Repository, _) if following.wanted.bare => following.plan_fetch(),
        (Site::Repository, Some(goal)) => following.plan_update(goal),
        (Site::Repository, None) if following.git.commit("HEAD")?.is_none() => {
            Ok(Plan::unchanged("Both repositories are empty"))
        }
        (Site::Repository, None) => bail!("the remote repository has no HEAD to follow"),
        (site, goal) => following.plan_clone(site, goal),
    }
}

impl Following {
    fn plan_clone(self, site: Site, goal: Option<Goal>) -> Result<Plan> {
        let Wanted { name, target, depth, .. } = &self.wanted;
        let named = goal.as_ref().is_some_and(|goal| matches!(goal.kind, GoalKind::Branch(_) | GoalKind::Tag(_)));
        if depth.is_some() && !named {
            bail!("with 'depth', 'rev' must be a branch or a tag");
        }
        let (name, target) = (redacted(name), target.clone());
        let mut changes = site.cloning(&name, &target);
        let plan = Plan::change(format!("{name} would be cloned to {target}"), changes.clone(), move |job| {
            site.clear(job, &self.git.folder)?;
            let cloned = self.clone_repository(job).and_then(|()| self.settle_clone(job, goal.as_ref()));
            if let Err(cause) = cloned {
                let made_something = self.git.folder.join(".git").exists() || site == Site::Occupied;
                return Ok(Outcome::failed(cause).with_changes(if made_something { changes } else { Map::new() }));
            }
            changes.extend(self.git.commit("HEAD")?.map(|head| ("revision", change((), head))));
            Ok(Outcome::changed(format!("{name} was cloned to {target}"), changes))
        });
        Ok(plan.foreseeing(Foreseen::Anything))
    }

    fn clone_repository(&self, job: &Writer) -> Result<()> {
        let wanted = &self.wanted;
        let clone = (self.git.anywhere().arg("clone"))
            .arg_if(wanted.mirror, "--mirror")
            .arg_if(wanted.bare && !wanted.mirror, "--bare")
            .option("--origin", Some(&wanted.remote).filter(|remote| *remote != "origin"))
            .option("--depth", wanted.depth.map(|depth| depth.to_string()))
            .option("--branch", wanted.depth.and(Some(&wanted.rev)));
        perform(job, clone.args(["--", &self.url]).arg(&self.git.folder))
    }

    fn settle_clone(&self, job: &Writer, goal: Option<&Goal>) -> Result<()> {
        let Some(goal) = goal.filter(|_| !self.wanted.bare) else { return Ok(()) };
        let commit = self.fetched(goal)?;
        match &self.wanted.branch {
            Some(branch) => self.git.run(job, ["checkout", "--quiet", "-B", branch, &commit, "--"])?,
            None => self.git.run(job, ["reset", "--quiet", "--hard", &commit, "--"])?,
        }
        self.finish(job, goal)
    }

    fn plan_update(self, goal: Goal) -> Result<Plan> {
        let position = self.position()?;
        let moves = self.moves(&goal, &position);
        let forced = moves && self.needs_force(&goal, &position)?;
        let mut changes = self.address_change()?;
        let (new_tags, stale_tags) = self.tag_differences()?;
        let tags = [("new_tags", new_tags), ("deleted_tags", stale_tags.clone())];
        changes.extend(tags.into_iter().filter(|(_, tags)| !tags.is_empty()));
        let must_fetch = !changes.is_empty() || self.lacks(&goal)?;
        if let Some(branch) = position.switch_to.as_ref().filter(|_| moves && goal.is(position.head.as_deref())) {
            changes.insert("branch", change(self.git.branch()?, branch));
        }
        let mut planned = changes.clone();
        if moves && !goal.is(position.head.as_deref()) {
            planned.insert("revision", change(position.head.clone(), &goal.commit));
        } else if forced {
            planned.insert("forced update", true);
        }
        let target = self.wanted.target.clone();
        let resting = match position.dirty {
            true => format!("{target} is up to date, but has local edits. 'force_reset: True' would discard them"),
            false if goal.is(position.head.as_deref()) => format!("{target} is up to date"),
            false => format!("{target} is not at {}, and 'update_head' is off", self.wanted.rev),
        };
        let comment = resting.clone();
        let verb = if forced { "reset, and what is local discarded" } else { "updated" };
        let apply = move |job: &Writer| {
            remote::set_address(job, &self.git, &self.wanted.remote, &self.url)?;
            stale_tags.iter().try_for_each(|tag| self.git.run(job, ["tag", "--delete", "--", tag]))?;
            if must_fetch {
                self.fetch(job, &goal)?;
            }
            let mut outcome = if moves { self.advance(job, &goal, &position, &mut changes) } else { Ok(()) };
            let head = self.git.commit("HEAD")?;
            if outcome.is_ok() && goal.is(head.as_deref()) && (moves || !position.dirty) {
                outcome = self.finish(job, &goal);
            }
            changes.extend((head != position.head).then(|| ("revision", change(position.head, head))));
            let comment = if changes.is_empty() { resting } else { format!("{} was updated", self.wanted.target) };
            Ok(outcome.map_or_else(Outcome::failed, |()| Outcome::unchanged(comment)).with_changes(changes))
        };
        // Submodules, the upstream branch and what has been fetched are seen to without counting as a change.
        Ok(match planned.is_empty() {
            true => Plan::provisional(comment, apply),
            false => Plan::change(format!("{target} would be {verb}"), planned, apply).foreseeing(Foreseen::Anything),
        })
    }

    fn position(&self) -> Result<Position> {
        let (head, current) = (self.git.commit("HEAD")?, self.git.branch()?);
        let switch_to = self.wanted.branch.clone().filter(|branch| Some(branch) != current.as_ref());
        let base = match &switch_to {
            Some(branch) => self.git.commit(&format!("refs/heads/{branch}"))?,
            None => head.clone(),
        };
        Ok(Position { dirty: head.is_some() && self.git.is_dirty()?, head, switch_to, base })
    }

    /// Whether the checkout is to be touched.
    fn moves(&self, goal: &Goal, position: &Position) -> bool {
        match goal.is(position.head.as_deref()) {
            true if position.dirty => self.wanted.force_reset == Reset::Always,
            true => position.switch_to.is_some(),
            false => self.wanted.update_head || position.switch_to.is_some(),
        }
    }

    /// Whether the update is more than a fast-forward, as far as can be told yet. It fails if that is not allowed.
    fn needs_force(&self, goal: &Goal, position: &Position) -> Result<bool> {
        let Wanted { target, rev, force_reset, force_checkout, .. } = &self.wanted;
        let diverged = match (&position.base, self.git.commit(&goal.commit)?) {
            (Some(base), Some(commit)) => self.git.maybe(["merge-base", "--is-ancestor", base, &commit])?.is_none(),
            _ => false,
        };
        let tag_moved = match &goal.kind {
            GoalKind::Tag(tag) => self.git.commit(&format!("refs/tags/{tag}"))?.is_some_and(|old| old != goal.commit),
            _ => false,
        };
        let obstacles = [
            (position.dirty, format!("{target} has local edits")),
            (diverged, format!("going to {rev} is not a fast-forward for {target}")),
            (tag_moved, format!("the tag {rev} has moved to another commit")),
        ];
        if let Some((_, obstacle)) = obstacles.iter().find(|(found, _)| *found && *force_reset == Reset::Never) {
            return Err(
                error!("{obstacle}").with_hint("'force_reset: True' updates it anyway, and discards what is local")
            );
        }
        if position.dirty && position.switch_to.is_some() && !force_checkout {
            return Err(
                error!("{target} has local edits").with_hint("'force_checkout: True' changes the branch anyway")
            );
        }
        Ok(diverged || (position.dirty && goal.is(position.head.as_deref())))
    }

    fn advance(&self, job: &Writer, goal: &Goal, position: &Position, changes: &mut Map) -> Result<()> {
        let commit = self.fetched(goal)?;
        let forced = self.needs_force(goal, position).inspect_err(|_| drop(changes.remove("branch")))?;
        if let Some(branch) = &position.switch_to {
            let checkout = self.git.command(["checkout", "--quiet"]).arg_if(self.wanted.force_checkout, "--force");
            let start = if position.base.is_some() { vec![branch.as_str()] } else { vec!["-b", branch, &commit] };
            perform(job, checkout.args(start).arg("--"))?;
        }
        // Unlike a reset, a merge refuses to overwrite files that git does not track.
        let how = if forced || position.dirty { ["reset", "--hard"] } else { ["merge", "--ff-only"] };
        perform(job, self.git.command(how).args(["--quiet", &commit]))?;
        changes.extend(forced.then_some(("forced update", true)));
        Ok(())
    }

    /// Sets the upstream branch and updates submodules.
    fn finish(&self, job: &Writer, goal: &Goal) -> Result<()> {
        if let Some(local) = self.git.branch()? {
            let upstream = self.git.ask(["for-each-ref", "--format=%(upstream)", &format!("refs/heads/{local}")])?;
            match &goal.kind {
                GoalKind::Branch(branch) if upstream != self.tracking(branch) => {
                    self.git.run(job, ["config", &format!("branch.{local}.remote"), &self.wanted.remote])?;
                    self.git.run(job, ["config", &format!("branch.{local}.merge"), &format!("refs/heads/{branch}")])?;
                }
                GoalKind::Tag(_) | GoalKind::Commit if !upstream.is_empty() => {
                    self.git.run(job, ["branch", "--unset-upstream"])?
                }
                _ => {}
            }
        }
        if self.wanted.submodules { self.git.update_submodules(job) } else { Ok(()) }
    }

    fn lacks(&self, goal: &Goal) -> Result<bool> {
        let local_name = match &goal.kind {
            GoalKind::Branch(branch) => self.tracking(branch),
            GoalKind::Tag(tag) => format!("refs/tags/{tag}"),
            GoalKind::Head | GoalKind::Commit => goal.commit.clone(),
        };
        Ok(!goal.is(self.git.commit(&local_name)?.as_deref()))
    }

    fn fetch(&self, job: &Writer, goal: &Goal) -> Result<()> {
        let wanted = &self.wanted;
        let heads = |pattern: &str| format!("refs/heads/{pattern}:{}", self.tracking(pattern));
        let tags = |pattern: &str| format!("+refs/tags/{pattern}:refs/tags/{pattern}");
        let mut refspecs = match &goal.kind {
            GoalKind::Branch(branch) => vec![heads(branch)],
            GoalKind::Tag(tag) => vec![tags(tag)],
            GoalKind::Head | GoalKind::Commit => Vec::new(),
        };
        if wanted.depth.is_none() {
            refspecs.push(heads(&wanted.refspec_branch));
            refspecs.extend(wanted.fetch_tags.then(|| tags(&wanted.refspec_tag)));
        }
        let fetch = self.git.command(["fetch"]).arg_if(wanted.force_fetch, "--force").args(["--", &wanted.remote]);
        perform(job, fetch.args(refspecs)).map_err(|cause| match cause.message().contains("non-fast-forward") {
            true => cause.with_hint("'force_fetch: True' accepts a history that was rewritten"),
            false => cause,
        })
    }

    fn fetched(&self, goal: &Goal) -> Result<String> {
        self.git
            .commit(&goal.commit)?
            .ok_or_else(|| error!("the remote repository has no revision '{}'", self.wanted.rev))
    }

    fn tracking(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.wanted.remote)
    }

    /// The tags to fetch, and those to delete.
    fn tag_differences(&self) -> Result<(Vec<String>, Vec<String>)> {
        let wanted = &self.wanted;
        let mut local = self.git.names("refs/tags/")?;
        let fetched =
            |tag: &&str| wanted.fetch_tags && wanted.depth.is_none() && glob::matches(&wanted.refspec_tag, tag);
        let new =
            self.references.tags().filter(fetched).map(str::to_owned).filter(|tag| !local.contains(tag)).collect();
        local.retain(|tag| wanted.sync_tags && !self.references.0.contains_key(&format!("refs/tags/{tag}")));
        Ok((new, local))
    }

    fn address_change(&self) -> Result<Map> {
        let old = remote::address(&self.git, &self.wanted.remote)?;
        let differs = old.as_ref() != Some(&self.url);
        Ok(Map::from_iter(differs.then(|| ("remote", change(old.as_deref().map(redacted), redacted(&self.url))))))
    }

    /// A bare repository has the remote's branches and tags as its own.
    fn plan_fetch(self) -> Result<Plan> {
        let own = References::of(&self.git, &self.git.folder.to_string_lossy())?.0;
        let is_kept = |name: &str| name.starts_with("refs/heads/") || name.starts_with("refs/tags/");
        let outdated =
            self.references.0.iter().filter(|(name, commit)| is_kept(name) && own.get(*name) != Some(commit));
        let outdated = Value::from_iter(outdated.map(|(name, _)| name).filter(|name| !name.ends_with("^{}")));
        let mut changes = self.address_change()?;
        changes.extend(outdated.is_truthy().then_some(("refs", outdated)));
        let target = self.wanted.target.clone();
        if changes.is_empty() {
            return Ok(Plan::unchanged(format!("{target} is up to date")));
        }
        Ok(Plan::change(format!("{target} would be fetched"), changes.clone(), move |job| {
            let wanted = &self.wanted;
            remote::set_address(job, &self.git, &wanted.remote, &self.url)?;
            let fetch = self.git.command(["fetch"]).arg_if(wanted.force_fetch, "--force").args(["--", &wanted.remote]);
            let refspecs = ["refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
            perform(job, fetch.args(refspecs.into_iter().filter(|_| !wanted.mirror)))?;
            let (old, new) = (own.get("HEAD").cloned(), self.git.commit("HEAD")?);
            changes.extend((old != new).then(|| ("revision", change(old, new))));
            Ok(Outcome::changed(format!("{target} was fetched"), changes))
        }))
    }
}

impl FromValue for Reset {
    const PARAM_KIND: ParamKind = ParamKind::Optional("False");

    fn from_value(value: Value) -> Result<Reset> {
        match value.to_string().to_lowercase().as_str() {
            "remote-changes" => Ok(Reset::OnRemoteChanges),
            "true" => Ok(Reset::Always),
            "false" | "none" => Ok(Reset::Never),
            _ => bail!("expected True, False or remote-changes"),
        }
    }
}
