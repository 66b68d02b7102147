//! The functions that stand for git's subcommands. Unless it says otherwise, each returns what git printed.

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, FromValue, Map, Result, Value};
use brine_system::process::{Command, Output, operand};

use super::remote::{Login, References, change};
use super::tool::{Access, Git, absolute, decoded};
use crate::families::cmd::{CommaList, split_words};
use crate::{Reader, Writer, function};

#[derive(Arguments)]
pub(super) struct Call {
    /// Further options for the subcommand, as a line or a list.
    pub opts: Option<Value>,
    /// Options for git itself.
    git_opts: Option<Value>,
    #[arg(flatten)]
    pub plain: Plain,
}

#[derive(Arguments)]
pub(super) struct Plain {
    #[arg(flatten)]
    pub access: Access,
    /// Returns what git printed even if it failed.
    #[arg(default)]
    ignore_retcode: bool,
}

#[derive(Arguments)]
pub(super) struct Layout {
    /// A folder of files for the new repository.
    template: Option<String>,
    /// Where to keep the repository, if not in `.git`.
    separate_git_dir: Option<String>,
    /// As for `git init --shared`.
    shared: Option<String>,
}

/// git's version, or with `versioninfo` a list of its parts.
#[function]
fn version(#[arg(default)] versioninfo: bool) -> Result<Value> {
    let printed = Command::new("git").arg("--version").query()?.success()?;
    let version = printed.split_whitespace().nth(2).unwrap_or_default();
    let part = |part: &str| part.parse::<i64>().map_or_else(|_| part.into(), Value::from);
    Ok(if versioninfo { version.split('.').map(part).collect() } else { version.into() })
}

/// Makes an empty repository.
#[function]
fn init(
    job: &Writer,
    cwd: String,
    #[arg(default)] bare: bool,
    #[arg(flatten)] layout: Layout,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    let git = call.git(job, &cwd)?;
    call.plain.run(job, layout.init(&git, bare).args(words(&call.opts)?).arg("--").arg(&git.folder))
}

/// Clones `url` to `cwd`, or to the folder `name` in it. Returns `True`.
#[function]
fn clone(
    job: &Writer,
    cwd: String,
    url: String,
    name: Option<String>,
    #[arg(flatten)] call: Call,
    #[arg(flatten)] login: Login,
) -> Result<bool> {
    let git = call.git(job, &cwd)?;
    let target = name.map_or_else(|| git.folder.clone(), |name| git.folder.join(name));
    let clone = git.anywhere().arg("clone").args(words(&call.opts)?).args(["--", &login.added_to(&url)?]);
    call.plain.run(job, clone.arg(target)).map(|_| true)
}

/// Fetches from a remote. Returns the `new branches`, `new tags`, `updated branches` and `updated tags`.
#[function]
fn fetch(
    job: &Writer,
    cwd: String,
    remote: Option<String>,
    #[arg(default)] force: bool,
    refspecs: CommaList,
    #[arg(flatten)] call: Call,
) -> Result<Map> {
    let git = call.git(job, &cwd)?;
    let references = || References::of(&git, &git.folder.to_string_lossy()).map(|references| references.0);
    let before = references()?;
    call.plain
        .run(job, call.command(job, &cwd, "fetch")?.arg_if(force, "--force").arg("--").args(remote).args(refspecs.0))?;
    let (mut report, mut moved) = (Map::new(), Map::new());
    for (name, commit) in references()?.iter().filter(|(name, commit)| before.get(*name) != Some(commit)) {
        let branch = name.strip_prefix("refs/remotes/").and_then(|name| name.split_once('/')).map(|(_, branch)| branch);
        let (heading, name) = match (branch, name.strip_prefix("refs/tags/"), before.get(name)) {
            (Some("HEAD"), ..) | (None, None, _) => continue,
            (_, Some(tag), _) if tag.ends_with("^{}") => continue,
            (_, Some(tag), old) => (if old.is_some() { "updated tags" } else { "new tags" }, tag),
            (Some(branch), _, None) => ("new branches", branch),
            (Some(branch), _, Some(old)) => {
                moved.insert(branch, change(old.get(..7), commit.get(..7)));
                continue;
            }
        };
        if let Value::List(names) = report.entry(heading).or_insert(Value::List(Vec::new())) {
            names.push(name.into());
        }
    }
    report.extend((!moved.is_empty()).then_some(("updated branches", moved)));
    Ok(report)
}

/// Fetches and merges.
#[function]
fn pull(job: &Writer, cwd: String, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "pull")?)
}

/// Sends commits to a remote.
#[function]
fn push(
    job: &Writer,
    cwd: String,
    remote: Option<String>,
    #[arg(rename = "ref")] reference: Option<String>,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "push")?.arg("--").args(remote).args(reference))
}

/// Checks out a revision.
#[function]
fn checkout(
    job: &Writer,
    cwd: String,
    rev: Option<String>,
    #[arg(default)] force: bool,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    let checkout = call.command(job, &cwd, "checkout")?.arg_if(force, "--force").args(checked(&rev)?);
    call.plain.run(job, Command { merge_stderr: true, ..checkout })
}

/// Runs `git reset` with `opts`.
#[function]
fn reset(job: &Writer, cwd: String, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "reset")?)
}

/// Merges a revision, or the upstream branch.
#[function]
fn merge(job: &Writer, cwd: String, rev: Option<String>, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "merge")?.args(checked(&rev)?))
}

/// Stages a file.
#[function]
fn add(job: &Writer, cwd: String, filename: String, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "add")?.args(["--verbose", "--", &filename]))
}

/// Removes a file, and stages that.
#[function]
fn rm(job: &Writer, cwd: String, filename: String, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "rm")?.args(["--", &filename]))
}

/// Commits what is staged, or one file.
#[function]
fn commit(
    job: &Writer,
    cwd: String,
    message: String,
    #[arg(flatten)] call: Call,
    filename: Option<String>,
) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "commit")?.args(["--message", &message, "--"]).args(filename))
}

/// Makes a branch, or does to it what `opts` say. Returns `True`.
#[function]
fn branch(job: &Writer, cwd: String, name: Option<String>, #[arg(flatten)] call: Call) -> Result<bool> {
    call.plain.run(job, call.command(job, &cwd, "branch")?.args(checked(&name)?)).map(|_| true)
}

/// Makes a tag, or with `opts='-d'` deletes it.
#[function]
fn tag(
    job: &Writer,
    cwd: String,
    name: String,
    #[arg(rename = "ref")] reference: Option<String>,
    message: Option<String>,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    call.plain
        .run(job, call.command(job, &cwd, "tag")?.option("--message", message).args(["--", &name]).args(reference))
}

/// Runs `git stash` with `action`.
#[function]
fn stash(
    job: &Writer,
    cwd: String,
    #[arg(default = "save")] action: String,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    call.plain.run(job, call.git(job, &cwd)?.command(["stash", operand("action", &action)?]).args(words(&call.opts)?))
}

/// Runs `git submodule` with `command`.
#[function]
fn submodule(job: &Writer, cwd: String, command: String, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain
        .run(job, call.git(job, &cwd)?.command(["submodule", operand("command", &command)?]).args(words(&call.opts)?))
}

/// The files that are `modified`, `new`, `deleted` and `untracked`.
#[function]
fn status(job: &Reader, cwd: String, #[arg(flatten)] plain: Plain) -> Result<Map> {
    let mut files = Map::new();
    let listed = plain.ask(plain.git(job, &cwd)?.command(["status", "--porcelain", "--no-renames", "-z"]))?;
    for (code, name) in listed.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
        let heading = match code.trim() {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        if let Value::List(names) = files.entry(heading).or_insert(Value::List(Vec::new())) {
            names.push(name.into());
        }
    }
    Ok(files)
}

/// The differences between revisions, the index and the checkout.
#[function]
fn diff(
    job: &Writer,
    cwd: String,
    item1: Option<String>,
    item2: Option<String>,
    #[arg(flatten)] call: Call,
    #[arg(default)] no_index: bool,
    #[arg(default)] cached: bool,
    paths: CommaList,
) -> Result<String> {
    let diff = call.command(job, &cwd, "diff")?.arg_if(no_index, "--no-index").arg_if(cached, "--cached");
    let diff = diff.args(checked(&item1)?).args(checked(&item2)?).arg_if(!paths.0.is_empty(), "--").args(paths.0);
    let output = diff.run(job.permit())?;
    // Files outside a repository that differ make for status 1.
    call.plain.judge(if no_index && output.code == 1 { Output { code: 0, ..output } } else { output })
}

/// A revision's name after the nearest tag.
#[function]
fn describe(
    job: &Reader,
    cwd: String,
    #[arg(default = "HEAD")] rev: String,
    #[arg(flatten)] plain: Plain,
) -> Result<String> {
    plain.ask(plain.git(job, &cwd)?.command(["describe", "--always", operand("revision", &rev)?]))
}

/// The id of a revision.
#[function]
fn revision(
    job: &Reader,
    cwd: String,
    #[arg(default = "HEAD")] rev: String,
    #[arg(default)] short: bool,
    #[arg(flatten)] plain: Plain,
) -> Result<String> {
    plain.ask(plain.git(job, &cwd)?.command(["rev-parse"]).arg_if(short, "--short").arg(operand("revision", &rev)?))
}

/// Runs `git rev-parse`.
#[function]
fn rev_parse(job: &Reader, cwd: String, rev: Option<String>, #[arg(flatten)] call: Call) -> Result<String> {
    call.plain.ask(call.command(job, &cwd, "rev-parse")?.args(checked(&rev)?))
}

/// The branch that is checked out, or `HEAD` if none is.
#[function]
fn current_branch(job: &Reader, cwd: String, #[arg(flatten)] plain: Plain) -> Result<String> {
    plain.ask(plain.git(job, &cwd)?.command(["rev-parse", "--abbrev-ref", "HEAD"]))
}

/// The local branches, or with `remote` those of the remotes.
#[function]
fn list_branches(
    job: &Reader,
    cwd: String,
    #[arg(default)] remote: bool,
    #[arg(flatten)] access: Access,
    _ignore_retcode: NoEffect,
) -> Result<Vec<String>> {
    Git::new(job, &access, &absolute(job, &cwd)?)?.names(if remote { "refs/remotes/" } else { "refs/heads/" })
}

/// The names of all tags.
#[function]
fn list_tags(
    job: &Reader,
    cwd: String,
    #[arg(flatten)] access: Access,
    _ignore_retcode: NoEffect,
) -> Result<Vec<String>> {
    Git::new(job, &access, &absolute(job, &cwd)?)?.names("refs/tags/")
}

/// Whether `cwd` is in a further checkout that `git worktree` made.
#[function]
fn is_worktree(job: &Reader, cwd: String, #[arg(flatten)] access: Access) -> Result<bool> {
    let git = Git::new(job, &access, &absolute(job, &cwd)?)?;
    let folder = git.ask(["rev-parse", "--absolute-git-dir"]);
    Ok(folder.is_ok_and(|folder| std::path::Path::new(&folder).join("commondir").exists()))
}

impl Call {
    pub fn git(&self, job: &Reader, cwd: &str) -> Result<Git> {
        Ok(self.plain.git(job, cwd)?.with_options(words(&self.git_opts)?))
    }

    pub fn command(&self, job: &Reader, cwd: &str, verb: &str) -> Result<Command> {
        Ok(self.git(job, cwd)?.command([verb]).args(words(&self.opts)?))
    }
}

impl Plain {
    pub fn git(&self, job: &Reader, cwd: &str) -> Result<Git> {
        Git::new(job, &self.access, &absolute(job, cwd)?)
    }

    pub fn ask(&self, command: Command) -> Result<String> {
        self.judge(command.query()?)
    }

    pub fn run(&self, job: &Writer, command: Command) -> Result<String> {
        self.judge(command.run(job.permit())?)
    }

    fn judge(&self, output: Output) -> Result<String> {
        let output = decoded(output, self.access.output_encoding.0);
        Ok(if self.ignore_retcode { output.text() } else { output.success()? }.trim_end().to_owned())
    }
}

impl Layout {
    pub fn init(&self, git: &Git, bare: bool) -> Command {
        (git.anywhere().arg("init").arg_if(bare, "--bare"))
            .option("--template", self.template.as_ref())
            .option("--separate-git-dir", self.separate_git_dir.as_ref())
            .args(self.shared.as_ref().map(|how| format!("--shared={}", how.to_lowercase())))
    }
}

pub(super) fn words(options: &Option<Value>) -> Result<Vec<String>> {
    match options {
        Some(Value::Str(line)) => split_words(line),
        other => Ok(OneOrMany::from_value(other.clone().unwrap_or_default())?.0),
    }
}

pub(super) fn checked(revision: &Option<String>) -> Result<Option<&str>> {
    revision.as_deref().map(|revision| operand("revision", revision)).transpose()
}
