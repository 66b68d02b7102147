//! Handing a line or a script to a shell, in the way that shell expects.

use std::path::Path;

use brine_data::{Result, bail};

use super::Command;
use crate::{WINDOWS, not_on_windows};

const POWERSHELL_FLAGS: [&str; 4] = ["-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// On Unix any shell is taken to be one.
    Posix,
    Cmd,
    PowerShell,
}

impl Dialect {
    pub fn of(shell: &str) -> Result<Dialect> {
        if !WINDOWS {
            return Ok(Dialect::Posix);
        }
        match Path::new(shell).file_stem().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "cmd" => Ok(Dialect::Cmd),
            "powershell" | "pwsh" => Ok(Dialect::PowerShell),
            _ => Err(not_on_windows(format_args!("the shell {shell}")).with_hint("use cmd, powershell or pwsh")),
        }
    }

    /// A path as one word of a line.
    pub fn quote(self, path: &str) -> Result<String> {
        Ok(match self {
            Dialect::Posix if let Ok(quoted) = shlex::try_quote(path) => quoted.into_owned(),
            Dialect::Cmd if !path.contains(['"', '%', '\0']) => format!("\"{path}\""),
            // It takes typographic quotes for plain ones.
            Dialect::PowerShell if !path.contains(['‘', '’', '‚', '‛']) => {
                format!("'{}'", path.replace('\'', "''"))
            }
            _ => bail!("{path:?} cannot be put into a command"),
        })
    }
}

impl Command {
    /// Has `shell` read `line`.
    pub fn in_shell(shell: &str, line: &str) -> Result<Command> {
        let command = Command::new(shell);
        Ok(match Dialect::of(shell)? {
            Dialect::Posix => command.args(["-c", line]),
            Dialect::PowerShell => command.args(POWERSHELL_FLAGS).args(["-Command", line]),
            // `/s` strips just the outer quotes. A line break would end the command, so as in Salt it is a space.
            Dialect::Cmd => {
                let line = line.trim_end().replace("\r\n", " ").replace('\n', " ");
                Command { verbatim: Some(format!("/d /s /c \"{line}\"")), ..command }
            }
        })
    }

    /// Has PowerShell read a line that is given as base64 of UTF-16.
    pub fn encoded_for_powershell(shell: &str, encoded: &str) -> Command {
        Command::new(shell).args(POWERSHELL_FLAGS).args(["-EncodedCommand", encoded])
    }

    pub fn powershell_script(shell: &str, script: &Path) -> Command {
        Command::new(shell).args(POWERSHELL_FLAGS).arg("-File").arg(script)
    }

    /// A line as Windows takes it with no shell: the first word is the program, which splits the rest by itself.
    pub fn from_windows_line(line: &str) -> Result<Command> {
        let line = line.trim();
        let (program, rest) = match line.strip_prefix('"') {
            Some(quoted) if let Some(halves) = quoted.split_once('"') => halves,
            Some(_) => bail!("a quotation is not closed"),
            None => line.split_once([' ', '\t']).unwrap_or((line, "")),
        };
        if program.is_empty() {
            bail!("the command is empty");
        }
        let verbatim = Some(rest.trim_start().to_owned()).filter(|rest| !rest.is_empty());
        Ok(Command { verbatim, ..Command::new(program) })
    }
}
