//! Running git in a folder, as a user, with the keys for a remote.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Arguments, Context, FromValue, Result, Value, bail, error};
use brine_system::fs;
use brine_system::process::{self, Command, Output, Script};

use crate::families::cmd::{as_user, encoding_named};
use crate::families::user::Given;
use crate::{Reader, Writer, sources};

#[derive(Arguments, Clone)]
pub(super) struct Access {
    /// The user to run git as.
    pub user: Option<String>,
    _password: NoEffect,
    /// Private SSH keys without a passphrase, as absolute or `salt://` paths.
    identity: OneOrMany<String>,
    saltenv: Option<String>,
    /// The encoding of what git prints, if it is not UTF-8.
    pub output_encoding: Given<OutputEncoding>,
}

#[derive(Clone, Copy)]
pub(super) struct OutputEncoding(&'static encoding_rs::Encoding);

impl FromValue for OutputEncoding {
    fn from_value(value: Value) -> Result<OutputEncoding> {
        let label = String::from_value(value)?;
        encoding_named(&label).map(OutputEncoding).ok_or_else(|| error!("'{label}' is not a known encoding"))
    }
}

/// `output` in UTF-8.
pub(super) fn decoded(mut output: Output, encoding: Option<OutputEncoding>) -> Output {
    if let Some(OutputEncoding(encoding)) = encoding {
        for stream in [&mut output.stdout, &mut output.stderr] {
            *stream = encoding.decode(stream).0.into_owned().into_bytes();
        }
    }
    output
}

#[derive(Clone)]
pub(super) struct Git {
    pub folder: PathBuf,
    base: Command,
    encoding: Option<OutputEncoding>,
    /// Copies of keys from the tree, which last as long as this.
    _keys: Arc<Vec<Script>>,
}

impl Git {
    pub fn new(job: &Reader, access: &Access, folder: &Path) -> Result<Git> {
        let mut base = as_user(job, Command::new("git"), access.user.as_deref())?;
        if base.user.is_none() && std::env::var_os("HOME").is_none() {
            base = base.env("HOME", process::home_of(job.host(), None)?);
        }
        // Without the second, even `git status` writes.
        base = base.envs([("GIT_TERMINAL_PROMPT", "0"), ("GIT_OPTIONAL_LOCKS", "0")]);
        let (mut keys, mut ssh) = (Vec::new(), "ssh -o BatchMode=yes -o StrictHostKeyChecking=accept-new".to_owned());
        for identity in &access.identity.0 {
            let path = if identity.starts_with("salt://") {
                let key = std::fs::read(sources::fetch(job, identity, access.saltenv.clone())?);
                let copy =
                    Script::new(&key.context(|| format!("cannot read {identity}"))?, "", None, base.user.as_deref())?;
                let path = copy.path().to_owned();
                keys.push(copy);
                path
            } else {
                absolute(job, identity)?
            };
            let path = path.to_string_lossy();
            ssh += &format!(" -i {}", shlex::try_quote(&path).map_err(|_| error!("{identity:?} is not a path"))?);
            base = base.env("GIT_SSH_COMMAND", &ssh);
        }
        Ok(Git { folder: folder.to_owned(), base, encoding: access.output_encoding.0, _keys: Arc::new(keys) })
    }

    /// Options for git itself, which go before each subcommand.
    pub fn with_options(self, options: Vec<String>) -> Git {
        Git { base: self.base.args(options), ..self }
    }

    /// For subcommands that need no repository, or make one.
    pub fn anywhere(&self) -> Command {
        self.base.clone().cwd("/")
    }

    pub fn command<const N: usize>(&self, args: [&str; N]) -> Command {
        self.anywhere().arg("-C").arg(&self.folder).args(args)
    }

    pub fn ask<const N: usize>(&self, args: [&str; N]) -> Result<String> {
        Ok(decoded(self.command(args).query()?, self.encoding).success()?.trim_end().to_owned())
    }

    /// For questions that git answers with status 1 when the answer is "no" or "none".
    pub fn maybe<const N: usize>(&self, args: [&str; N]) -> Result<Option<String>> {
        let output = decoded(self.command(args).query()?, self.encoding);
        if output.code == 1 { Ok(None) } else { Ok(Some(output.success()?.trim_end().to_owned())) }
    }

    pub fn run<const N: usize>(&self, job: &Writer, args: [&str; N]) -> Result<()> {
        perform(job, self.command(args))
    }

    /// The commit that `revision` names, if the repository has it.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        self.maybe([
            "rev-parse",
            "--quiet",
            "--verify",
            &format!("{}^{{commit}}", process::operand("revision", revision)?),
        ])
    }

    /// `None` if HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        let head = self.maybe(["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.map(|head| head.trim_start_matches("refs/heads/").to_owned()))
    }

    /// The names of the references below `prefix`, without it.
    pub fn names(&self, prefix: &str) -> Result<Vec<String>> {
        let listed = self.ask(["for-each-ref", "--format=%(refname)", prefix])?;
        Ok(listed.lines().filter_map(|name| name.strip_prefix(prefix)).map(str::to_owned).collect())
    }

    /// Whether files that git tracks have been edited.
    pub fn is_dirty(&self) -> Result<bool> {
        Ok(!self.ask(["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked"])?.is_empty())
    }

    pub fn update_submodules(&self, job: &Writer) -> Result<()> {
        self.run(job, ["submodule", "update", "--init", "--recursive"])
    }
}

pub(super) fn perform(job: &Writer, command: Command) -> Result<()> {
    command.run(job.permit())?.success().map(drop)
}

pub(super) fn absolute(job: &Reader, path: &str) -> Result<PathBuf> {
    let expanded = fs::expand_home(job.host(), path)?;
    if !expanded.is_absolute() {
        bail!("{path:?} is not an absolute path");
    }
    Ok(expanded)
}
