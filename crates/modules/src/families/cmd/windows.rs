//! How Windows is handed a line or a script. Its programs split their own command lines, so a line is never split here.

use std::path::Path;

use brine_data::{Result, bail};
use brine_system::not_on_windows;
use brine_system::process::{Command, Dialect};

use super::launch::{Launch, Line, from_words};
use crate::Reader;

/// As in Salt, PowerShell reads the line whenever it is the shell, and `cmd` only `in_shell`.
pub(super) fn for_line(job: &Reader, launch: &Launch, line: Line, in_shell: bool) -> Result<Command> {
    let shell = launch.shell(job)?;
    let is_encoded = launch.encoded_cmd.0 == Some(true);
    match (Dialect::of(&shell)?, line) {
        (Dialect::PowerShell, line) if is_encoded => Ok(Command::encoded_for_powershell(&shell, &line.joined())),
        _ if is_encoded => bail!("encoded_cmd needs the shell powershell or pwsh"),
        (Dialect::PowerShell, line) => Command::in_shell(&shell, &line.joined()),
        (_, Line::Text(text)) if in_shell => Command::in_shell(&shell, &text),
        (_, Line::Text(text)) => Command::from_windows_line(&text),
        (_, Line::Words(words)) => from_words(&words),
    }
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
