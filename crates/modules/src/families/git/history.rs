//! The functions that compare, rewrite and export history.

use brine_data::{Result, Value, bail};
use brine_system::process::{Command, operand};

use super::functions::{Call, Plain, checked, words};
use super::tool::absolute;
use crate::families::cmd::{CommaList, split_words};
use crate::{Reader, Writer, function};

/// Writes the files of a revision to an archive. Returns `True`.
#[function]
fn archive(
    job: &Writer,
    cwd: String,
    output: String,
    #[arg(default = "HEAD")] rev: String,
    /// What each name in the archive starts with. By default the name of `cwd` and a slash.
    prefix: Option<String>,
    git_opts: Option<Value>,
    #[arg(flatten)] plain: Plain,
    /// Such as `tar.gz` or `zip`. By default the name of `output` tells.
    format: Option<String>,
) -> Result<bool> {
    let git = plain.git(job, &cwd)?.with_options(words(&git_opts)?);
    let prefix = prefix.unwrap_or_else(|| format!("{}/", git.folder.file_name().unwrap_or_default().display()));
    let archive = git.command(["archive", &format!("--prefix={prefix}"), "--output"]).arg(absolute(job, &output)?);
    plain.run(job, archive.option("--format", format).arg(operand("revision", &rev)?)).map(|_| true)
}

/// Drops the edits below `path` that are not staged.
#[function]
fn discard_local_changes(
    job: &Writer,
    cwd: String,
    #[arg(default = ".")] path: String,
    #[arg(flatten)] plain: Plain,
) -> Result<String> {
    plain.run(job, Command { merge_stderr: true, ..plain.git(job, &cwd)?.command(["checkout", "--", &path]) })
}

/// The best common ancestor of revisions.
#[function]
fn merge_base(
    job: &Reader,
    cwd: String,
    refs: CommaList,
    #[arg(default)] octopus: bool,
    /// Only says whether the first of two is an ancestor of the second.
    #[arg(default)]
    is_ancestor: bool,
    #[arg(default)] independent: bool,
    fork_point: Option<String>,
    #[arg(flatten)] call: Call,
    /// Gives a list of all.
    #[arg(default)]
    all: bool,
) -> Result<Value> {
    let refs: Vec<&str> = refs.0.iter().map(|name| operand("revision", name)).collect::<Result<_>>()?;
    let ask = (call.command(job, &cwd, "merge-base")?.arg_if(all, "--all").arg_if(octopus, "--octopus"))
        .arg_if(is_ancestor, "--is-ancestor")
        .arg_if(independent, "--independent")
        .option("--fork-point", checked(&fork_point)?)
        .args(refs);
    if is_ancestor {
        let output = ask.query()?;
        return if output.code == 1 { Ok(false.into()) } else { output.success().map(|_| true.into()) };
    }
    let printed = call.plain.ask(ask)?;
    Ok(if all { printed.lines().collect() } else { printed.lines().next().into() })
}

/// What merging two revisions would give. Nothing is changed.
#[function]
fn merge_tree(
    job: &Reader,
    cwd: String,
    ref1: String,
    ref2: String,
    base: Option<String>,
    #[arg(flatten)] plain: Plain,
) -> Result<String> {
    let (git, one, other) = (plain.git(job, &cwd)?, operand("revision", &ref1)?, operand("revision", &ref2)?);
    let base = base.map_or_else(|| git.ask(["merge-base", one, other]), Ok)?;
    plain.ask(git.command(["merge-tree", operand("revision", &base)?, one, other]))
}

/// Rebases the branch onto a revision.
#[function]
fn rebase(
    job: &Writer,
    cwd: String,
    #[arg(default = "master")] rev: String,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    if words(&call.opts)?.iter().any(|option| option == "-i" || option == "--interactive") {
        bail!("there is no terminal for an interactive rebase");
    }
    call.plain.run(job, call.command(job, &cwd, "rebase")?.arg("--").args(split_words(&rev)?))
}

/// What a symbolic reference such as `HEAD` points to, or with `value` sets that.
#[function]
fn symbolic_ref(
    job: &Writer,
    cwd: String,
    #[arg(rename = "ref")] reference: String,
    value: Option<String>,
    #[arg(flatten)] call: Call,
) -> Result<String> {
    call.plain.run(job, call.command(job, &cwd, "symbolic-ref")?.args(["--", &reference]).args(value))
}
