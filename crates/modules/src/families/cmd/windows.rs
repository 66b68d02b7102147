//! How Windows is handed a line or a script. Its programs split their own command lines, so a line is never split here.

use std::path::Path;

use brine_data::{Result, bail, error};
use brine_system::not_on_windows;
use brine_system::process::{Command, Dialect, which};

use super::launch::{Launch, Line, from_words};
use crate::Reader;

/// As in Salt, PowerShell reads the line whenever it is the shell, and `cmd` only `in_shell`.
pub(super) fn for_line(job: &Reader, launch: &Launch, line: Line, in_shell: bool) -> Result<Command> {
    let shell = launch.shell(job)?;
    let is_encoded = launch.encoded_cmd.0 == Some(true);
    match (Dialect::of(&shell)?, line) {
        (Dialect::PowerShell, line) if is_encoded => Ok(Command::encoded_for_powershell(&shell, &line.joined())),
        _ if is_encoded => bail!("encoded_cmd needs the shell powershell or pwsh"),
        (Dialect::PowerShell, Line::Text(text)) => Command::in_shell(&shell, &text),
        (Dialect::PowerShell, Line::Words(words)) => Command::in_shell(&shell, &powershell_call(&words)?),
        (_, Line::Text(text)) if in_shell => Command::in_shell(&shell, &text),
        (_, Line::Text(text)) => without_shell(&text),
        (_, Line::Words(words)) => from_words(&words),
    }
}

/// Plain words stay bare, since a quoted `-Name` would not be a parameter.
fn powershell_call(words: &[String]) -> Result<String> {
    let is_plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"-_.:\/".contains(c));
    let quoted =
        words.iter().map(|word| if is_plain(word) { Ok(word.clone()) } else { Dialect::PowerShell.quote(word) });
    Ok(format!("& {}", quoted.collect::<Result<Vec<_>>>()?.join(" ")))
}

/// Windows has `cmd` read the line of a batch file, whatever was asked for.
fn without_shell(line: &str) -> Result<Command> {
    let command = Command::from_windows_line(line)?;
    let named = command.program.to_string_lossy();
    let program = which(&named).map_or_else(|| named.to_lowercase(), |path| path.to_string_lossy().to_lowercase());
    let has_syntax = command.verbatim.as_ref().is_some_and(|rest| rest.contains(['&', '|', '<', '>', '^', '%', '\n']));
    if has_syntax && (program.ends_with(".bat") || program.ends_with(".cmd")) {
        return Err(error!("{named} is a batch file, so a shell would read its arguments")
            .with_hint("give the command as a list, or set python_shell"));
    }
    Ok(command)
}

/// The ending for the copy of a script, by which Windows knows how to run it. One that has none is the shell's.
pub(super) fn script_suffix(job: &Reader, launch: &Launch, own: &str) -> Result<String> {
    match own.to_ascii_lowercase().as_str() {
        "" => Ok(suffix_for(&launch.shell(job)?).to_owned()),
        known @ (".bat" | ".cmd" | ".ps1" | ".exe") => Ok(known.to_owned()),
        _ => Err(not_on_windows(format_args!("a script that ends in {own}"))
            .with_hint("the endings are .bat, .cmd, .ps1 and .exe; cmd.run can start any interpreter")),
    }
}

/// The ending that an interpreter insists on, if it is one of the shells.
pub(super) fn suffix_for(interpreter: &str) -> &'static str {
    match Dialect::of(interpreter) {
        Ok(Dialect::PowerShell) => ".ps1",
        Ok(Dialect::Cmd) => ".cmd",
        _ => "",
    }
}

pub(super) fn for_script(job: &Reader, launch: &Launch, script: &Path, args: Option<Line>) -> Result<Command> {
    let command = match script.extension().is_some_and(|ending| ending == "ps1") {
        true => {
            let chosen = Some(launch.shell(job)?).filter(|shell| suffix_for(shell) == ".ps1");
            Command::powershell_script(chosen.as_deref().unwrap_or("powershell"), script)
        }
        false => Command::new(script),
    };
    Ok(match args {
        Some(Line::Text(rest)) => Command { verbatim: Some(rest).filter(|rest| !rest.is_empty()), ..command },
        Some(Line::Words(words)) => command.args(words),
        None => command,
    })
}

/// Has `interpreter` run the file `code`, whose ending is [`suffix_for`] it.
pub(super) fn for_code(interpreter: &str, code: &Path) -> Command {
    match Dialect::of(interpreter) {
        Ok(Dialect::PowerShell) => Command::powershell_script(interpreter, code),
        Ok(Dialect::Cmd) => Command::new(code),
        _ => Command::new(interpreter).arg(code),
    }
}
