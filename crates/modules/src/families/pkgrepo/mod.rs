//! `pkgrepo`: the repositories of apt, dnf and zypper, and the `pkg` functions for them.

mod apt;
mod key;
mod keyring;
mod rpm;

use std::path::PathBuf;

use brine_data::args::{NoEffect, OneOrMany, Unsupported};
use brine_data::{Arguments, Map, Result, bail, error, map};
use brine_state::Outcome;
use brine_system::packages::Kind;

use super::cmd::CommaList;
use super::order::in_order;
use super::pkg::kind;
use crate::{Module, Plan, Reader, Writer, function, state};

pub(crate) const MODULES: &[Module] = &[
    Module { name: "pkgrepo", functions: &[], states: &[MANAGED, ABSENT] },
    Module {
        name: "pkg",
        functions: &[
            LIST_REPOS,
            GET_REPO,
            in_order!(MOD_REPO, "repo saltenv aptkey"),
            DEL_REPO,
            keyring::GET_REPO_KEYS,
            keyring::ADD_REPO_KEY,
            keyring::DEL_REPO_KEY,
        ],
        states: &[],
    },
];

#[derive(Arguments, Clone)]
struct Definition {
    /// apt, on Ubuntu: `owner/name` of a personal package archive, in the place of the line.
    ppa: Option<String>,
    /// dnf: `owner/name` of a COPR project, in the place of the id.
    copr: Option<String>,
    /// apt: with `False`, a key must go to the file that `signed-by` names, and never counts for all sources.
    #[arg(default = true)]
    aptkey: bool,
    enabled: Option<bool>,
    /// The opposite of `enabled`.
    disabled: Option<bool>,
    /// dnf and zypper: the name to show.
    humanname: Option<String>,
    /// Lines of comment.
    comments: Option<OneOrMany<String>>,
    /// apt: fetches the package lists after a change, as it does by default. zypper: sets `autorefresh`.
    refresh: Option<bool>,
    /// Another name for `refresh`, for apt.
    refresh_db: Option<bool>,
    /// apt: the file for a new or changed source. One that ends in `.sources` is written as deb822.
    file: Option<PathBuf>,
    /// apt: leaves no other source in `file`.
    #[arg(default)]
    clean_file: bool,
    /// apt: in the place of the line's own.
    uri: Option<String>,
    /// apt: the suite, in the place of the line's own.
    dist: Option<String>,
    /// apt: the components, in the place of the line's own.
    comps: CommaList,
    /// apt: in the place of the line's own.
    architectures: CommaList,
    /// apt: the file with the source's key, in the place of the line's own.
    signedby: Option<String>,
    /// apt: accepts packages that are not signed.
    trusted: Option<bool>,
    /// apt: where to fetch the key from: `salt://`, HTTP(S) or a local path.
    key_url: Option<String>,
    /// apt: the key itself.
    key_text: Option<String>,
    /// apt: keys to fetch from `keyserver`.
    keyid: OneOrMany<String>,
    keyserver: Option<String>,
    /// apt: allows a `key_url` with plain HTTP.
    #[arg(default = true)]
    allow_insecure_key: bool,
    /// dnf: the folders of the `.repo` files.
    basedir: CommaList<PathBuf>,
    /// zypper: trusts the key that signs the repository.
    #[arg(default)]
    gpgautoimport: bool,
    saltenv: Option<String>,
    /// apt: moves the sources of all `.list` files into `/etc/apt/sources.list`, without duplicates and comment lines.
    #[arg(default)]
    consolidate: bool,
    _ppa_auth: Unsupported,
    _keyid_ppa: Unsupported,
    _root: Unsupported,
    /// dnf and zypper: settings of the repository, such as `baseurl`, `gpgcheck` and `priority`. An empty value
    /// removes one.
    #[arg(extra)]
    kwargs: Map,
}

type Step = Box<dyn FnOnce(&Writer) -> Result<()> + Send>;

/// A change to one repository.
struct Revision {
    changes: Map,
    write: Step,
    /// Follows `write`, and leaves its changes in place if it fails.
    then: Step,
}

/// Configures a repository. Its name is a line such as `deb https://example.org/debian stable main` for apt, and an id
/// for dnf and zypper.
#[state]
fn managed(job: &Reader, name: String, #[arg(flatten)] mut definition: Definition) -> Result<Plan> {
    if definition.kwargs.contains_key("repo") {
        return Err(error!("a repository has no argument 'repo'").with_hint("did you mean 'name'?"));
    }
    if definition.disabled.is_none() && kind(job)? != Kind::Apt {
        definition.enabled.get_or_insert(true);
    }
    definition.humanname.get_or_insert_with(|| name.clone());
    Ok(plan(revise(job, &name, definition)?, &name, "configured"))
}

/// Removes a repository. For apt, only the components that the line names go, and with `keyid` that key.
#[state]
fn absent(job: &Reader, name: String, #[arg(flatten)] definition: Definition) -> Result<Plan> {
    let mut plan = plan(removal(job, &name, definition)?, &name, "absent");
    if let Plan::Change(change) = &mut plan {
        // As in Salt, the comment alone tells a dry run.
        change.changes = Map::new();
    }
    Ok(plan)
}

/// All repositories: for apt a list of sources under each URI, otherwise the settings under each id.
#[function(lenient)]
fn list_repos(job: &Reader, basedir: CommaList<PathBuf>, _strict_config: NoEffect, _root: Unsupported) -> Result<Map> {
    if kind(job)? == Kind::Apt { apt::list() } else { rpm::list(job, &basedir.0) }
}

/// One repository, or an empty mapping.
#[function]
fn get_repo(job: &Reader, repo: String, #[arg(flatten)] definition: Definition) -> Result<Map> {
    if kind(job)? == Kind::Apt { apt::get(job, &repo, &definition) } else { rpm::get(job, &repo, &definition) }
}

/// Adds or changes a repository. Returns it under its name for apt, under its file and id for dnf, and bare for zypper.
#[function]
fn mod_repo(
    job: &Writer,
    repo: String,
    name: Option<String>,
    #[arg(flatten)] mut definition: Definition,
) -> Result<Map> {
    definition.humanname = name.or(definition.humanname);
    let lookup = definition.clone();
    revise(job, &repo, definition)?.map_or(Ok(()), |revision| revision.carry_out(job))?;
    let folders = lookup.basedir.0.clone();
    let found = get_repo(job, repo.clone(), lookup)?;
    Ok(match kind(job)? {
        Kind::Apt => map! { repo => found },
        Kind::Dnf => {
            let file = rpm::list(job, &folders)?.get(&repo).and_then(|settings| settings.get("file")).cloned();
            map! { file.unwrap_or_default() => map! { repo => found } }
        }
        _ => found,
    })
}

/// Removes a repository, which must exist.
#[function]
fn del_repo(job: &Writer, repo: String, #[arg(flatten)] definition: Definition) -> Result<String> {
    removal(job, &repo, definition)?.ok_or_else(|| error!("there is no repository {repo}"))?.carry_out(job)?;
    Ok(format!("Repository {repo} was removed"))
}

fn revise(job: &Reader, name: &str, definition: Definition) -> Result<Option<Revision>> {
    if kind(job)? == Kind::Apt { apt::revise(job, name, definition) } else { rpm::revise(job, name, definition) }
}

fn removal(job: &Reader, name: &str, definition: Definition) -> Result<Option<Revision>> {
    if kind(job)? == Kind::Apt { apt::removal(job, name, definition) } else { rpm::removal(job, name, &definition) }
}

fn plan(revision: Option<Revision>, name: &str, wanted: &str) -> Plan {
    let Some(Revision { changes, write, then }) = revision else {
        return Plan::unchanged(format!("Repository '{name}' is already {wanted}"));
    };
    let done = format!("Repository '{name}' is now {wanted}");
    Plan::change(format!("Repository '{name}' would be {wanted}"), changes.clone(), move |job| {
        write(job)?;
        Ok(then(job).map_or_else(Outcome::failed, |()| Outcome::unchanged(done)).with_changes(changes))
    })
}

impl Revision {
    fn carry_out(self, job: &Writer) -> Result<()> {
        (self.write)(job)?;
        (self.then)(job)
    }
}

impl Definition {
    fn is_enabled(&self) -> Result<Option<bool>> {
        if self.enabled.is_some() && self.disabled.is_some() {
            bail!("give either 'enabled' or 'disabled', not both");
        }
        Ok(self.enabled.or(self.disabled.map(|disabled| !disabled)))
    }
}

/// The old and new value of each key that differs. Where none does, or the repository is new, its name.
fn changes(name: &str, old: Option<&Map>, new: &Map) -> Map {
    let mut changes = Map::new();
    if let Some(old) = old {
        for key in new.keys().chain(old.keys()).filter(|key| old.get(*key) != new.get(*key)) {
            changes.insert(key, map! { "old" => old.get(key), "new" => new.get(key) });
        }
    }
    if changes.is_empty() {
        map! { "repo" => name }
    } else {
        changes
    }
}

/// Templates often leave an argument empty where they mean to leave it out.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}
