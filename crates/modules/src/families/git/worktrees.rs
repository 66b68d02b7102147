//! Further checkouts of one repository.

use std::path::Path;

use brine_data::{Map, Result, bail, map};
use brine_system::process::Command;

use super::functions::{Call, words};
use super::tool::{Access, Git, absolute};
use crate::{Reader, Writer, function};

/// The `HEAD` and `branch` of each checkout, by its path.
#[function]
fn list_worktrees(
    job: &Reader,
    cwd: String,
    /// Lists instead those whose folder is gone.
    #[arg(default)]
    stale: bool,
    #[arg(flatten)] access: Access,
    /// Lists both kinds.
    #[arg(default)]
    all: bool,
) -> Result<Map> {
    let (git, mut found) = (Git::new(job, &access, &absolute(job, &cwd)?)?, Map::new());
    for record in git.ask(["worktree", "list", "--porcelain"])?.split("\n\n") {
        let field = |key: &str| record.lines().find_map(|line| line.strip_prefix(key));
        let Some((path, head)) = field("worktree ").zip(field("HEAD ")) else { continue };
        let (branch, is_stale) = (field("branch refs/heads/"), !Path::new(path).is_dir());
        let mut details =
            map! { "stale" => is_stale, "HEAD" => head, "detached" => branch.is_none(), "branch" => branch };
        let tags = if branch.is_none() { git.ask(["tag", "--points-at", head])? } else { String::new() };
        details.extend((!tags.is_empty()).then(|| ("tags", Vec::from_iter(tags.lines()))));
        found.extend((all || is_stale == stale).then_some((path, details)));
    }
    Ok(found)
}

/// Makes a further checkout, on a new branch unless `detach` is set.
#[function]
fn worktree_add(
    job: &Writer,
    cwd: String,
    worktree_path: String,
    #[arg(rename = "ref")] reference: Option<String>,
    /// Moves the branch if it exists.
    #[arg(default)]
    reset_branch: bool,
    #[arg(default)] force: bool,
    #[arg(default)] detach: bool,
    #[arg(flatten)] call: Call,
    /// By default the last part of the path.
    branch: Option<String>,
) -> Result<String> {
    if detach && branch.is_some() {
        bail!("give only one of 'branch' and 'detach'");
    }
    let branch = branch.or_else(|| Some(Path::new(&worktree_path).file_name()?.to_string_lossy().into_owned()));
    let add = (call.git(job, &cwd)?.command(["worktree", "add"]).arg_if(detach, "--detach").arg_if(force, "--force"))
        .option(if reset_branch { "-B" } else { "-b" }, branch.filter(|_| !detach))
        .args(words(&call.opts)?)
        .args(["--", &worktree_path])
        .args(reference);
    call.plain.run(job, Command { merge_stderr: true, ..add })
}

/// Forgets the checkouts whose folder is gone.
#[function]
fn worktree_prune(
    job: &Writer,
    cwd: String,
    #[arg(default)] dry_run: bool,
    #[arg(default = true)] verbose: bool,
    /// Only those older than this, such as `2.weeks`.
    expire: Option<String>,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    let prune = call.git(job, &cwd)?.command(["worktree", "prune"]).arg_if(dry_run, "--dry-run");
    let prune = prune.arg_if(verbose, "--verbose").option("--expire", expire).args(words(&call.opts)?);
    call.plain.run(job, Command { merge_stderr: true, ..prune })
}

/// Removes a further checkout with all that is in it. Returns `True`.
#[function]
fn worktree_rm(job: &Writer, cwd: String, #[arg(flatten)] access: Access) -> Result<bool> {
    Git::new(job, &access, &absolute(job, &cwd)?)?.run(job, ["worktree", "remove", "--force", "."]).map(|()| true)
}
