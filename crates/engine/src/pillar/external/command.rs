//! `cmd_json` and `cmd_yaml`: pillar that a command prints.

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, bail, error, json, yaml};
use brine_modules::Job;
use brine_system::WINDOWS;
use brine_system::process::{Command, default_shell};

use crate::context::Context;

const MINION_ID: &str = "%s";
const OUTPUT: &str = "the command's output";

#[derive(Arguments)]
struct Settings {
    command: String,
}

/// As in Salt, the command is split into words and given to no shell.
pub fn json(context: &Context, args: Args) -> Result<Map> {
    let line = command_line(context, args)?;
    if WINDOWS {
        return mapping(json::parse(OUTPUT, &output(context, Command::from_windows_line(&line)?)?)?);
    }
    let words = shlex::split(&line).ok_or_else(|| error!("the command has an unclosed quote"))?;
    let Some((program, arguments)) = words.split_first() else { bail!("the command is empty") };
    mapping(json::parse(OUTPUT, &output(context, Command::new(program).args(arguments))?)?)
}

pub fn yaml(context: &Context, args: Args) -> Result<Map> {
    let shell = Command::in_shell(&default_shell(), &command_line(context, args)?)?;
    mapping(yaml::parse(OUTPUT, &output(context, shell)?)?)
}

/// Existing commands have `%s` both inside and outside quotes, so no quoting of an id could suit them all. An id
/// that would need it is refused.
fn command_line(context: &Context, args: Args) -> Result<String> {
    let Settings { command } = bind(args, Strictness::Refuse, &drop)?;
    let id = &context.resources.minion;
    let is_plain = |letter: char| letter.is_alphanumeric() || "._-@+:".contains(letter);
    if command.contains(MINION_ID) && (id.starts_with('-') || !id.chars().all(is_plain)) {
        bail!("the id {id:?} cannot be put into a command");
    }
    Ok(command.replace(MINION_ID, id))
}

fn output(context: &Context, command: Command) -> Result<String> {
    let timeout = context.config().get("ext_pillar_timeout")?;
    Command { keep_locale: true, ..command }.timeout(timeout).query()?.success()
}

fn mapping(printed: Value) -> Result<Map> {
    Ok(Option::<Map>::from_value(printed).map_err(|error| error.within(OUTPUT))?.unwrap_or_default())
}
