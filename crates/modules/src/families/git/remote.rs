//! Remotes, their addresses and their references.

use std::collections::BTreeMap;
use std::path::Path;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_system::process::operand;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::functions::Call;
use super::tool::{Access, Git, absolute, decoded};
use crate::{Reader, Writer, function};

/// What would end a user name or a password in a URL. `%` is left, because users of Salt encode these themselves.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b' ').add(b'/').add(b'@').add(b'?').add(b'#');

#[derive(Arguments, Clone)]
pub(super) struct Login {
    /// The user for an HTTPS remote. It and the password are kept in the repository's configuration.
    https_user: Option<String>,
    https_pass: Option<String>,
}

/// The commits of a remote's references, and of its tags under their names with `^{}`.
pub(super) struct References(pub BTreeMap<String, String>);

/// A revision that a state asks for.
#[derive(Clone)]
pub(super) struct Goal {
    /// In full, unless the state gave the beginning of one.
    pub commit: String,
    pub kind: GoalKind,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum GoalKind {
    Head,
    Branch(String),
    Tag(String),
    Commit,
}

/// The `fetch` and `push` address of each remote.
#[function]
fn remotes(
    job: &Reader,
    cwd: String,
    #[arg(flatten)] access: Access,
    /// Hides user names and passwords.
    #[arg(default = true)]
    redact_auth: bool,
    _ignore_retcode: NoEffect,
) -> Result<Map> {
    let mut remotes = Map::new();
    for line in Git::new(job, &access, &absolute(job, &cwd)?)?.ask(["remote", "--verbose"])?.lines() {
        let Some((name, (url, usage))) =
            line.split_once('\t').and_then(|(name, rest)| Some((name, rest.rsplit_once(" (")?)))
        else {
            continue;
        };
        if let Value::Map(urls) = remotes.entry(name).or_insert_with(|| Map::new().into()) {
            urls.insert(usage.split(')').next(), if redact_auth { redacted(url) } else { url.to_owned() });
        }
    }
    Ok(remotes)
}

/// The `fetch` and `push` address of one remote.
#[function]
fn remote_get(
    job: &Reader,
    cwd: String,
    #[arg(default = "origin")] remote: String,
    #[arg(flatten)] access: Access,
    #[arg(default = true)] redact_auth: bool,
    _ignore_retcode: NoEffect,
) -> Result<Value> {
    remotes(job, cwd.clone(), access, redact_auth, NoEffect)?
        .remove(&remote)
        .ok_or_else(|| error!("{cwd} has no remote {remote}"))
}

/// Adds a remote or changes its address, and returns it.
#[function]
fn remote_set(
    job: &Writer,
    cwd: String,
    url: String,
    #[arg(default = "origin")] remote: String,
    #[arg(flatten)] access: Access,
    #[arg(flatten)] login: Login,
    push_url: Option<String>,
    /// The user for an HTTPS `push_url`.
    push_https_user: Option<String>,
    push_https_pass: Option<String>,
    _ignore_retcode: NoEffect,
) -> Result<Value> {
    let git = Git::new(job, &access, &absolute(job, &cwd)?)?;
    let push_login = Login { https_user: push_https_user, https_pass: push_https_pass };
    let push_url = push_url.map(|url| push_login.added_to(&url)).transpose()?;
    set_address(job, &git, &remote, &login.added_to(&url)?)?;
    if let Some(url) = push_url {
        git.run(job, ["remote", "set-url", "--push", "--", &remote, &url])?;
    }
    remote_get(job, cwd, remote, access, true, NoEffect)
}

/// The commit of each reference of a remote repository.
#[function]
fn remote_refs(
    job: &Reader,
    url: String,
    /// Only branches, and with `tags` those too.
    #[arg(default)]
    heads: bool,
    #[arg(default)] tags: bool,
    #[arg(flatten)] access: Access,
    #[arg(flatten)] login: Login,
    _ignore_retcode: NoEffect,
    /// Only the references that end in this name or glob.
    filter: Option<String>,
) -> Result<Map> {
    let list = Git::new(job, &access, Path::new("/"))?.anywhere().args(["ls-remote", "--", &login.added_to(&url)?]);
    let references = References::parse(&decoded(list.args(filter).query()?, access.output_encoding.0).success()?);
    let wanted = |name: &str| {
        (!heads && !tags) || (heads && name.starts_with("refs/heads/")) || (tags && name.starts_with("refs/tags/"))
    };
    Ok(references.0.into_iter().filter(|(name, _)| wanted(name)).collect())
}

/// The commit of each reference of a remote of `cwd`, or of the repository at an address.
#[function]
fn ls_remote(
    job: &Reader,
    cwd: Option<String>,
    #[arg(default = "origin")] remote: String,
    #[arg(rename = "ref")] reference: Option<String>,
    #[arg(flatten)] call: Call,
    #[arg(flatten)] login: Login,
) -> Result<Map> {
    let list = call.command(job, cwd.as_deref().unwrap_or("/"), "ls-remote")?.args(["--", &login.added_to(&remote)?]);
    Ok(References::parse(&call.plain.ask(list.args(reference))?).0.into_iter().collect())
}

impl Login {
    pub fn added_to(&self, url: &str) -> Result<String> {
        let url = operand("repository address", url)?;
        let Some(user) = self.https_user.as_deref().filter(|user| !user.is_empty()) else { return Ok(url.to_owned()) };
        let Some(rest) = url.strip_prefix("https://") else {
            bail!("'https_user' needs an address that begins with https://")
        };
        let password =
            self.https_pass.as_ref().map(|password| format!(":{}", utf8_percent_encode(password, DELIMITERS)));
        Ok(format!("https://{}{}@{rest}", utf8_percent_encode(user, DELIMITERS), password.unwrap_or_default()))
    }
}

impl References {
    pub fn of(git: &Git, url: &str) -> Result<References> {
        Ok(References::parse(&git.anywhere().args(["ls-remote", "--", url]).query()?.success()?))
    }

    pub fn parse(listed: &str) -> References {
        let pairs = listed.lines().filter_map(|line| line.split_once('\t'));
        References(pairs.map(|(commit, name)| (name.to_owned(), commit.to_owned())).collect())
    }

    /// `None` for the HEAD of an empty repository.
    pub fn goal(&self, revision: &str) -> Result<Option<Goal>> {
        let at = |name: String, kind| self.0.get(&name).map(|commit| Goal { commit: commit.clone(), kind });
        if revision == "HEAD" {
            return Ok(at(revision.to_owned(), GoalKind::Head));
        }
        let tag = GoalKind::Tag(revision.to_owned());
        at(format!("refs/heads/{revision}"), GoalKind::Branch(revision.to_owned()))
            .or_else(|| at(format!("refs/tags/{revision}^{{}}"), tag.clone()))
            .or_else(|| at(format!("refs/tags/{revision}"), tag))
            .or_else(|| Goal::commit(revision))
            .map(Some)
            .ok_or_else(|| error!("the remote repository has no branch or tag '{revision}'"))
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/")).filter(|name| !name.ends_with("^{}"))
    }
}

impl Goal {
    /// A revision that can only be the id of a commit, or its beginning.
    pub fn commit(revision: &str) -> Option<Goal> {
        let is_id = revision.len() >= 4 && revision.chars().all(|digit| digit.is_ascii_hexdigit());
        is_id.then(|| Goal { commit: revision.to_lowercase(), kind: GoalKind::Commit })
    }

    pub fn is(&self, commit: Option<&str>) -> bool {
        commit.is_some_and(|commit| commit.starts_with(&self.commit))
    }
}

pub(super) fn address(git: &Git, remote: &str) -> Result<Option<String>> {
    git.maybe(["config", "--get", &format!("remote.{remote}.url")])
}

pub(super) fn set_address(job: &Writer, git: &Git, remote: &str, url: &str) -> Result<()> {
    match address(git, remote)? {
        Some(old) if old == url => Ok(()),
        old => git.run(job, ["remote", if old.is_some() { "set-url" } else { "add" }, "--", remote, url]),
    }
}

pub(super) fn redacted(url: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else { return url.to_owned() };
    match rest.split('/').next().and_then(|authority| authority.rfind('@')) {
        Some(at) => format!("{scheme}://<redacted>{}", &rest[at..]),
        None => url.to_owned(),
    }
}

pub(super) fn change(old: impl Into<Value>, new: impl Into<Value>) -> Map {
    map! { "old" => old.into(), "new" => new.into() }
}
