//! Running the commands of a master on this host, whose configuration is in the same folder as this job's.

use brine_config::Flavor;
use brine_data::{Context, Result, Value, bail, json};
use brine_system::WINDOWS;
use brine_system::process::Command;

use crate::Writer;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tool {
    Exec,
    Run,
}

/// On Windows a program cannot be told another name than its file's, so brine takes one after this first argument.
pub const STARTED_AS: &str = "--started-as";

/// What the command prints, as a value.
pub(crate) fn run(job: &Writer, tool: Tool, words: impl IntoIterator<Item = String>) -> Result<Value> {
    let origin = job.config().origin();
    let (name, subcommand) = match (origin.flavor, tool) {
        (Flavor::Salt, Tool::Exec) => ("salt", None),
        (Flavor::Salt, Tool::Run) => ("salt-run", None),
        (Flavor::Brine, Tool::Exec) => ("brine", Some("exec")),
        (Flavor::Brine, Tool::Run) => ("brine", Some("run")),
    };
    let program = std::env::current_exe().context(|| "cannot find brine's own program")?;
    let program = Command::new(program).option(STARTED_AS, WINDOWS.then_some(name));
    let mut command = program.args(subcommand).arg("-c").arg(&origin.dir).arg("--out=json").args(words);
    command.alias = Some(name.into());
    let output = command.run(job.permit())?;
    // Minions that fail make the command fail, and their returns are still the answer.
    match json::parse("the master's answer", &output.text()) {
        Ok(value) if output.succeeded() || tool == Tool::Exec => Ok(value),
        _ => bail!("the master could not do it: {}", output.complaint()),
    }
}
