//! `file.patch`, through the `patch` program.

use std::path::{Path, PathBuf};

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error};
use brine_state::{Outcome, Verdict};
use brine_system::fs;
use brine_system::process::Command;

use super::functions::report;
use super::paths;
use crate::families::cmd::split_words;
use crate::sources::{self, Sources, Verification};
use crate::{Plan, Reader, Writer, function, state};

/// Runs `patch` on a file or in a directory, and gives its status and output.
#[function(name = "patch")]
fn patch_file(
    job: &Writer,
    originalfile: String,
    patchfile: String,
    /// Further options for `patch`.
    #[arg(default = "")]
    options: Value,
    #[arg(default)] dry_run: bool,
) -> Result<Map> {
    let diff =
        fs::read_if_exists(&paths::expand(job, &patchfile)?)?.ok_or_else(|| error!("{patchfile} does not exist"))?;
    let command = command(&paths::absolute(job, &originalfile)?, &option_words(options)?, diff)?;
    Ok(report(&command.arg_if(dry_run, "--dry-run").run(job.permit())?))
}

#[derive(Arguments)]
struct Patch {
    /// The file to patch, or the directory in which the patch names files.
    name: String,
    source: Sources,
    source_hash: Option<String>,
    source_hash_name: Option<String>,
    #[arg(default)]
    skip_verify: bool,
    template: Option<String>,
    context: Option<Map>,
    defaults: Option<Map>,
    /// Further options for `patch`.
    #[arg(default = "")]
    options: Value,
    /// Where to save the parts that do not apply.
    reject_file: Option<PathBuf>,
    /// For a directory: how many leading parts to take off the paths in the patch.
    strip: Option<u32>,
    saltenv: Option<String>,
    _hash: NoEffect,
    _dry_run_first: NoEffect,
}

/// Applies a patch unless it has been applied. One that does not apply cleanly changes nothing.
#[state(lenient)]
fn patch(job: &Reader, #[arg(flatten)] state: Patch) -> Result<Plan> {
    let path = paths::absolute(job, &state.name)?;
    if !path.exists() {
        return paths::awaiting(job, &path);
    }
    let mut options: Vec<String> = state.strip.iter().map(|count| format!("--strip={count}")).collect();
    options.extend(option_words(state.options.clone())?);
    const OURS: [&str; 6] = ["-N", "--forward", "-r", "--reject-file", "-o", "--output"];
    if let Some(option) = options.iter().find(|option| OURS.iter().any(|ours| option.starts_with(ours))) {
        bail!("'options' cannot hold {option}");
    }
    let command = command(&path, &options, state.diff(job, &path)?)?;
    let trial = command.clone().arg("--dry-run").query()?;
    if trial.succeeded() {
        return Ok(Plan::change("The patch would be applied", report(&trial), move |job| {
            let output = command.run(job.permit())?;
            let (verdict, comment) = match output.succeeded() {
                true => (Verdict::Succeeded, "The patch has been applied"),
                false => (Verdict::Failed, "The patch could not be applied"),
            };
            Ok(Outcome::new(verdict, comment, report(&output)))
        }));
    }
    if command.clone().args(["--dry-run", "--reverse", "--force"]).query()?.succeeded() {
        return Ok(Plan::unchanged("The patch has been applied already"));
    }
    let refusal = format!("The patch does not apply cleanly, so nothing was changed:\n{}", trial.complaint());
    let Some(rejects) = state.reject_file else { return Ok(Plan::Settled(Outcome::failed(refusal))) };
    Ok(Plan::change(refusal.clone(), Map::new(), move |job| {
        command.arg("--reject-file").arg(rejects).arg("--output=-").run(job.permit())?;
        Ok(Outcome::failed(refusal))
    }))
}

impl Patch {
    fn diff(&self, job: &Reader, target: &Path) -> Result<Vec<u8>> {
        let chosen = self.source.choose(job, self.saltenv.clone(), &sources::Fetching::default())?;
        let verification = Verification {
            hash: chosen.hash.or(self.source_hash.clone()),
            hash_name: self.source_hash_name.clone(),
            skip: self.skip_verify,
            ..Verification::default()
        };
        let diff = chosen.source.read(job, &verification.of(job, &chosen.source, target)?)?;
        let Some(engine) = &self.template else { return Ok(diff) };
        chosen.source.render(job, diff, engine, &sources::variables(self.defaults.clone(), self.context.clone()))
    }
}

fn option_words(options: Value) -> Result<Vec<String>> {
    match options {
        Value::Null => Ok(Vec::new()),
        Value::List(words) => Ok(words.iter().map(Value::to_string).collect()),
        line => split_words(&line.to_string()),
    }
}

/// Later options win, so the user's come after the defaults.
fn command(target: &Path, options: &[String], diff: Vec<u8>) -> Result<Command> {
    let command = Command::new("patch").args(["--forward", "--batch", "--reject-file=-", "--strip=0"]).args(options);
    let target = fs::resolve(target)?;
    Ok(command.arg_if(target.is_dir(), "--directory").arg(target).stdin(diff))
}
