//! The arguments that all ways of running a command share, and running one with them.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use brine_data::args::{NoEffect, OneOrMany, ParamKind};
use brine_data::{Args, Arguments, FromValue, Map, Result, Value, bail, error, glob, map};
use brine_system::WINDOWS;
use brine_system::process::{self, Command, Output, environment};
use brine_system::settings::jail::Jail;
use parking_lot::Mutex;

use super::{CommaList, split_words};
use crate::platform::OnWindows;
use crate::{Caller, Purpose, Reader, RenderRequest, Scope, Writer};

#[derive(Arguments, Clone)]
pub(super) struct Launch {
    /// The working directory. By default the user's home.
    pub cwd: Option<String>,
    /// Text for standard input, in which `\n` stands for a line break.
    pub stdin: Option<String>,
    /// The user to run as, with the environment of a login.
    pub runas: Option<String>,
    /// The primary group to run with.
    pub group: Option<String>,
    /// By default the `shell` grain. On Windows `cmd`, `powershell` or `pwsh`.
    pub shell: Option<String>,
    /// Whether a shell reads the line. By default it does for states and on the command line, but not in templates.
    pub python_shell: Option<bool>,
    /// Further variables, as a mapping or a list of mappings.
    pub env: Variables,
    /// Passes none of the minion's own variables on.
    #[arg(default)]
    pub clean_env: bool,
    /// A template engine to render the command, or the script, with.
    pub template: Option<String>,
    /// Drops white space from the end of the output.
    #[arg(default = true)]
    pub rstrip: bool,
    /// In octal.
    pub umask: Option<String>,
    /// The encoding of the output, if it is not UTF-8 or, on Windows, the console's code page.
    pub output_encoding: Option<String>,
    /// Output is never logged.
    _output_loglevel: NoEffect,
    _log_callback: NoEffect,
    /// Leaves the output out of the return.
    #[arg(default)]
    pub hide_output: bool,
    /// Seconds after which the command, and all that it started, is killed.
    pub timeout: Option<Duration>,
    /// Runs the command in the C locale.
    #[arg(default = true)]
    pub reset_system_locale: bool,
    /// Keeps the command's status from becoming the job's.
    #[arg(default)]
    pub ignore_retcode: bool,
    pub saltenv: Option<String>,
    _use_vt: NoEffect,
    /// Sends standard error into standard output. By default only `cmd.run` and `cmd.shell` do.
    pub redirect_stderr: Option<bool>,
    /// Returns at once and leaves the command running.
    #[arg(default)]
    pub bg: bool,
    _password: NoEffect,
    /// Windows: the command is for PowerShell, in base64 of UTF-16.
    pub encoded_cmd: OnWindows<bool>,
    /// Goes before the rest of `PATH`.
    pub prepend_path: Option<String>,
    /// Statuses that are reported as 0.
    pub success_retcodes: CommaList<i32>,
    /// Makes the status 0 if the output holds one of these.
    pub success_stdout: CommaList,
    /// Makes the status 0 if standard error holds one of these.
    pub success_stderr: CommaList,
    /// Leaves `\n` in `stdin` as it is.
    #[arg(default)]
    pub stdin_raw_newlines: bool,
    /// Windows: the code page of the console while the command runs.
    windows_codepage: OnWindows<u32>,
    /// Further pillar data for `template`.
    #[arg(default)]
    pillar: Map,
    /// The environment of the pillar for `template`.
    pillarenv: Option<String>,
}

/// A command as users give it.
#[derive(Clone)]
pub(super) enum Line {
    Text(String),
    Words(Vec<String>),
}

/// Environment variables, given as a mapping or a list of mappings.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables(pub Vec<(String, String)>);

#[derive(Default)]
pub(super) struct Finished {
    pub pid: u32,
    /// `None` while the command runs in the background.
    pub retcode: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub timed_out: bool,
}

impl Launch {
    pub fn for_template(&self, job: &Writer) -> Writer {
        let mut scope = job.scope().clone();
        scope.pillar_override.extend(self.pillar.clone());
        scope.options.extend(self.pillarenv.as_ref().map(|name| ("pillarenv", name)));
        job.with_scope(scope)
    }

    pub fn rendered(&mut self, job: &Writer, mut line: Line) -> Result<Line> {
        if let Some(engine) = self.template.take().filter(|engine| !engine.is_empty()) {
            let job = self.for_template(job);
            let render = |text: String| render(&job, &engine, self.saltenv.clone(), &text);
            line = match line {
                Line::Text(text) => Line::Text(render(text)?),
                Line::Words(words) => Line::Words(words.into_iter().map(render).collect::<Result<_>>()?),
            };
            self.cwd = self.cwd.take().map(render).transpose()?;
        }
        line.checked(job)
    }

    /// Runs a line below another root, to which `runas`, `group`, `shell` and `cwd` then refer.
    pub fn run_below(mut self, job: &Writer, root: &Path, binds: &[String], line: Line) -> Result<Finished> {
        crate::platform::refuse_on_windows([("root", true)])?;
        let line = match self.rendered(job, line)? {
            Line::Text(text) => text,
            Line::Words(words) => {
                shlex::try_join(words.iter().map(String::as_str)).map_err(|_| error!("the command holds a NUL"))?
            }
        };
        let (user, group, shell) = (self.user(job), given(&self.group), given(&self.shell));
        let words = Jail { root, binds, user, group, shell, cwd: given(&self.cwd) }.words(&line)?;
        (self.runas, self.group, self.cwd) = (None, None, None);
        self.run_words(&job.with_scope(Scope { runas: None, ..job.scope().clone() }), &words)
    }

    /// Runs a line that the user wrote.
    pub fn run(mut self, job: &Writer, line: Line) -> Result<Finished> {
        let line = self.rendered(job, line)?;
        let by_default = job.scope().caller == Caller::User || job.option::<Option<bool>>("cmd_safe")? == Some(false);
        let in_shell = self.python_shell.unwrap_or(by_default);
        if WINDOWS {
            return self.run_command(job, super::windows::for_line(job, &self, line, in_shell)?);
        }
        let words = match line {
            Line::Text(text) if in_shell => vec![self.shell(job)?, "-c".into(), text],
            Line::Text(text) => split_words(&text)?,
            Line::Words(words) => words,
        };
        self.run_words(job, &words)
    }

    pub fn run_words(&self, job: &Writer, words: &[String]) -> Result<Finished> {
        self.run_command(job, from_words(words)?)
    }

    /// `bare` has only a program and its arguments.
    pub fn run_command(&self, job: &Writer, bare: Command) -> Result<Finished> {
        let command = self.command(job, bare)?;
        if self.bg {
            return Ok(Finished { pid: command.start(job.permit())?, ..Finished::default() });
        }
        let finished = self.judge(&command.run(job.permit())?)?;
        if !self.ignore_retcode {
            job.set_retcode(finished.retcode.unwrap_or_default());
        }
        Ok(finished)
    }

    pub fn user(&self, job: &Reader) -> Option<String> {
        given(&self.runas).or_else(|| job.scope().runas.clone())
    }

    pub fn shell(&self, job: &Reader) -> Result<String> {
        let shell = given(&self.shell).map_or_else(|| default_shell(job), Ok)?;
        match process::which(&shell) {
            Some(found) => Ok(found.to_string_lossy().into_owned()),
            None => bail!("the shell {shell} does not exist or cannot be run"),
        }
    }

    pub fn folder(&self) -> Result<Option<PathBuf>> {
        match given(&self.cwd).map(PathBuf::from) {
            Some(cwd) if !cwd.is_absolute() => bail!("the working directory {} is not absolute", cwd.display()),
            Some(cwd) if !cwd.is_dir() => bail!("the working directory {} does not exist", cwd.display()),
            cwd => Ok(cwd),
        }
    }

    fn command(&self, job: &Reader, bare: Command) -> Result<Command> {
        let stdin = self.stdin.as_ref().map(|text| match self.stdin_raw_newlines {
            true => text.clone().into_bytes(),
            false => text.replace("\\n", "\n").into_bytes(),
        });
        let umask = given(&self.umask).map(|digits| {
            let mask = u32::from_str_radix(&digits, 8).ok().filter(|mask| *mask <= 0o777);
            mask.ok_or_else(|| error!("'{digits}' is not a umask").with_hint("write three octal digits, such as '027'"))
        });
        let command = Command {
            clean_env: self.clean_env,
            keep_locale: !self.reset_system_locale,
            cwd: self.folder()?,
            stdin,
            merge_stderr: self.redirect_stderr.unwrap_or_default(),
            group: given(&self.group),
            umask: umask.transpose()?,
            timeout: self.timeout.filter(|limit| !limit.is_zero()),
            code_page: self.windows_codepage.0,
            ..bare.envs(self.env.0.iter().cloned())
        };
        let command = logged_in(job, command, self.user(job), || self.shell(job))?;
        let Some(mut path) = given(&self.prepend_path).map(OsString::from) else { return Ok(command) };
        let is_path = |name: &OsString| environment::usual_name(&name.to_string_lossy()) == "PATH";
        let own = command.env.iter().rfind(|(name, _)| is_path(name)).map(|(_, value)| value.clone());
        if let Some(rest) = own.or_else(|| std::env::var_os("PATH")) {
            path.extend([if WINDOWS { ";" } else { ":" }.into(), rest]);
        }
        Ok(command.env("PATH", path))
    }

    fn judge(&self, output: &Output) -> Result<Finished> {
        let (mut stdout, mut stderr) = (self.decode(&output.stdout)?, self.decode(&output.stderr)?);
        let mentions = |text: &str, wanted: &CommaList| wanted.0.iter().any(|part| text.contains(part));
        let excused = self.success_retcodes.0.contains(&output.code)
            || mentions(&stdout, &self.success_stdout)
            || mentions(&stderr, &self.success_stderr);
        let mut retcode = if excused { 0 } else { output.code };
        if self.hide_output {
            (stdout, stderr) = Default::default();
        }
        if output.timed_out {
            let seconds = self.timeout.unwrap_or_default().as_secs_f64();
            (stdout, retcode) = (format!("{stdout}\nTimed out after {seconds} seconds").trim_start().to_owned(), 1);
        }
        Ok(Finished { pid: output.pid, retcode: Some(retcode), stdout, stderr, timed_out: output.timed_out })
    }

    fn decode(&self, bytes: &[u8]) -> Result<String> {
        let text = match given(&self.output_encoding) {
            None => {
                let in_own_page = self.windows_codepage.0.and_then(|page| process::decode_code_page(page, bytes));
                in_own_page.unwrap_or_else(|| process::decode_output(bytes))
            }
            Some(label) => super::tool::decode_as(&label, bytes)
                .ok_or_else(|| error!("the command ran, but '{label}' is not a known encoding"))?,
        };
        Ok(if self.rstrip { text.trim_end() } else { &text }.to_owned())
    }
}

impl Line {
    pub fn joined(&self) -> String {
        match self {
            Line::Text(text) => text.clone(),
            Line::Words(words) => words.join(" "),
        }
    }

    /// Holds a command that was sent to the minion against `cmd_blacklist_glob` and `cmd_whitelist_glob`.
    pub fn checked(self, job: &Writer) -> Result<Line> {
        if job.scope().caller != Caller::User {
            return Ok(self);
        }
        let text = self.joined();
        let patterns = |key: &str| OneOrMany::<String>::from_value(job.call("config.get", Args::positional([key]))?);
        let matching = |key: &str| -> Result<Option<bool>> {
            let patterns: Vec<String> = patterns(key)?.0.into_iter().filter(|pattern| !pattern.is_empty()).collect();
            Ok((!patterns.is_empty()).then(|| patterns.iter().any(|pattern| glob::matches(pattern, &text))))
        };
        if matching("cmd_blacklist_glob")? == Some(true) {
            bail!("the command is not permitted: it matches cmd_blacklist_glob");
        }
        if matching("cmd_whitelist_glob")? == Some(false) {
            bail!("the command is not permitted: it does not match cmd_whitelist_glob");
        }
        Ok(self)
    }
}

impl FromValue for Line {
    fn from_value(value: Value) -> Result<Line> {
        match value {
            Value::List(_) => Vec::from_value(value).map(Line::Words),
            // YAML has read the programs `true` and `false` as booleans.
            Value::Bool(flag) => Ok(Line::Text(flag.to_string())),
            other => String::from_value(other).map(Line::Text),
        }
    }
}

impl FromValue for Variables {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Variables> {
        if !value.is_truthy() {
            return Ok(Variables::default());
        }
        let pairs = OneOrMany::<Map>::from_value(value)?.0.into_iter().flatten();
        let text = |value: Value| if value.is_null() { String::new() } else { value.to_string() };
        Ok(Variables(pairs.map(|(name, value)| (name.to_string(), text(value))).collect()))
    }

    fn when_absent() -> Option<Variables> {
        Some(Variables::default())
    }
}

impl From<Finished> for Map {
    fn from(ran: Finished) -> Map {
        map! { "pid" => ran.pid, "retcode" => ran.retcode, "stdout" => ran.stdout, "stderr" => ran.stderr }
    }
}

pub(super) fn from_words(words: &[String]) -> Result<Command> {
    let (program, args) = words.split_first().ok_or_else(|| error!("the command is empty"))?;
    Ok(Command::new(program).args(args))
}

/// Makes `command` run as `user`, or else as the state's `runas`, with that user's login environment and, unless it
/// names a directory, in that user's home.
pub(crate) fn as_user(job: &Reader, command: Command, user: Option<&str>) -> Result<Command> {
    let user = user.filter(|name| !name.is_empty()).map(str::to_owned).or_else(|| job.scope().runas.clone());
    logged_in(job, command, user, || default_shell(job))
}

/// The login environments read so far, by user and shell.
#[derive(Default)]
struct Logins(Mutex<HashMap<(String, String), Environment>>);
type Environment = Vec<(OsString, OsString)>;

fn logged_in(
    job: &Reader,
    mut command: Command,
    user: Option<String>,
    shell: impl FnOnce() -> Result<String>,
) -> Result<Command> {
    if command.cwd.is_none() {
        command.cwd = Some(process::home_of(job.host(), user.as_deref())?);
    }
    let Some(user) = user else { return Ok(command) };
    let logins: Arc<Logins> = job.host().observed(|| Ok(Logins::default()))?;
    let key = (user, shell()?);
    let known = logins.0.lock().get(&key).cloned();
    let login = known.map_or_else(|| process::login_environment(job.host(), &key.0, Path::new(&key.1)), Ok)?;
    logins.0.lock().insert(key.clone(), login.clone());
    command.env.splice(..0, login);
    Ok(command.user(Some(key.0)))
}

fn default_shell(job: &Reader) -> Result<String> {
    Ok(given(&job.grain("shell")?).unwrap_or_else(process::default_shell))
}

/// Templates often leave an argument empty where they mean to leave it out.
fn given(argument: &Option<String>) -> Option<String> {
    argument.clone().filter(|text| !text.is_empty())
}

fn render(job: &Reader, engine: &str, saltenv: Option<String>, text: &str) -> Result<String> {
    let request = RenderRequest {
        environment: &job.environment(saltenv)?,
        path: "<command>",
        source: text.as_bytes(),
        variables: &Map::new(),
        purpose: Purpose::Text(engine),
    };
    String::from_value(job.render(request)?.value)
}
