//! Edits by the `sed` program.

use brine_data::{Arguments, Result, Value, error};
use brine_system::fs;
use brine_system::process::Command;

use super::{paths, report};
use crate::{Reader, Writer, function};

#[derive(Arguments)]
struct Substitution {
    path: String,
    before: String,
    after: String,
    /// Only in lines that match this.
    #[arg(default)]
    limit: String,
    /// The ending for a copy of the old file.
    #[arg(default = ".bak")]
    backup: Value,
    #[arg(default = "-r -e")]
    options: String,
    #[arg(default = "g")]
    flags: String,
    /// Take the expressions as plain text.
    #[arg(default)]
    escape_all: bool,
    /// Only in lines that do not match `limit`.
    #[arg(default)]
    negate_match: bool,
}

fn escaped(text: &str, all: bool) -> String {
    let is_special = |letter: char| letter == '/' || all && r"^.[$()|*+?{".contains(letter);
    text.chars().flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter])).collect()
}

fn address(limit: &str, escape_all: bool) -> String {
    if limit.is_empty() { String::new() } else { format!("/{}/ ", escaped(limit, escape_all)) }
}

/// Substitutes with `sed`, and gives its status and output, or False if there is no such file.
#[function]
fn sed(job: &Writer, #[arg(flatten)] edit: Substitution) -> Result<Value> {
    let path = paths::expand(job, &edit.path)?;
    if !path.exists() {
        return Ok(false.into());
    }
    let [before, after] = [&edit.before, &edit.after].map(|text| escaped(text, edit.escape_all));
    let negation = if edit.negate_match { "!" } else { "" };
    let script = format!("{}{negation}s/{before}/{after}/{}", address(&edit.limit, edit.escape_all), edit.flags);
    let options = shlex::split(&edit.options).ok_or_else(|| error!("'options' has an open quote"))?;
    let in_place = if edit.backup.is_truthy() { format!("-i{}", edit.backup) } else { "-i".into() };
    let command = Command::new("sed").arg(in_place).args(options).arg(script).arg("--").arg(fs::resolve(&path)?);
    Ok(report(&command.run(job.permit())?).into())
}

/// Whether `sed` finds an extended regular expression in a file.
#[function]
fn sed_contains(
    job: &Reader,
    path: String,
    text: String,
    /// Only in lines that match this.
    #[arg(default)]
    limit: String,
    #[arg(default = "g")] flags: String,
) -> Result<bool> {
    let path = paths::expand(job, &path)?;
    let script = format!("{}s/{}/$/p{flags}", address(&limit, false), escaped(&text, false));
    Ok(path.exists()
        && !Command::new("sed").args(["-n", "-r", "-e", &script, "--"]).arg(path).query()?.success()?.is_empty())
}
