//! git's configuration: a repository's, or with `global` the user's.

use std::path::Path;

use brine_data::args::NoEffect;
use brine_data::{Arguments, Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::process::Command;

use super::remote::change;
use super::tool::{Access, Git, OutputEncoding, absolute, decoded, perform};
use crate::families::cmd::{CommaList, cannot_look};
use crate::{Plan, Reader, Writer, function, state};

/// The status of `git config --unset` for a key that is not set, or that has several values.
const NOTHING_TO_UNSET: i32 = 5;

#[derive(Arguments)]
struct Scope {
    #[arg(flatten)]
    access: Access,
    /// Goes to the user's own configuration, not a repository's.
    #[arg(default)]
    global: bool,
    _ignore_retcode: NoEffect,
}

#[derive(Arguments)]
struct Values {
    value: Option<String>,
    /// Several values, in the place of all that the key has.
    multivar: CommaList,
}

struct Config(Command, Option<OutputEncoding>);

/// The value of a key, or `None`.
#[function]
fn config_get(
    job: &Reader,
    key: String,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    /// Gives a list of all its values.
    #[arg(default)]
    all: bool,
) -> Result<Value> {
    let values = scope.open(job, cwd.as_deref())?.get(&key)?;
    Ok(if all { values.into() } else { values.and_then(|mut values| values.pop()).into() })
}

/// The values of each key that matches a regular expression.
#[function(alias = "config_get_regex")]
fn config_get_regexp(
    job: &Reader,
    key: String,
    value_regex: Option<String>,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
) -> Result<Map> {
    scope.open(job, cwd.as_deref())?.matching(&key, value_regex.as_deref())
}

/// Sets a key, and returns its values.
#[function]
fn config_set(
    job: &Writer,
    key: String,
    #[arg(flatten)] values: Values,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    /// Keeps the values that the key has.
    #[arg(default)]
    add: bool,
) -> Result<Option<Vec<String>>> {
    let config = scope.open(job, cwd.as_deref())?;
    let kept = config.get(&key)?.filter(|_| add).unwrap_or_default();
    config.set(job, &key, &[kept, values.all()?].concat())?;
    config.get(&key)
}

/// Removes a key, or those of its values that match `value_regex`.
#[function]
fn config_unset(
    job: &Writer,
    key: String,
    value_regex: Option<String>,
    cwd: Option<String>,
    #[arg(flatten)] scope: Scope,
    /// Allows several values to be removed.
    #[arg(default)]
    all: bool,
) -> Result<bool> {
    scope.open(job, cwd.as_deref())?.unset(job, &key, value_regex.as_deref(), all).map(|()| true)
}

/// Sets the key `name` in the repository `repo`, or with `global` for a user.
#[state(name = "config_set", alias = "config")]
fn set_state(
    job: &Reader,
    name: String,
    #[arg(flatten)] values: Values,
    repo: Option<String>,
    #[arg(flatten)] scope: Scope,
) -> Result<Plan> {
    let new = values.all()?;
    let (old, config) = match scope.open(job, repo.as_deref()).and_then(|config| Ok((config.get(&name)?, config))) {
        Ok(seen) => seen,
        Err(cause) => return cannot_look(job, scope.access.user.as_deref(), cause),
    };
    if old.as_ref() == Some(&new) {
        return Ok(Plan::unchanged(format!("'{name}' is already set")));
    }
    let change = change(old, new.clone());
    Ok(Plan::change(format!("'{name}' would be set"), change.clone(), move |job| {
        config.set(job, &name, &new)?;
        Ok(Outcome::changed(format!("'{name}' was set"), map! { &name => change }))
    }))
}

/// Removes the keys that match the regular expression `name`, or those of their values that match `value_regex`.
#[state(name = "config_unset")]
fn unset_state(
    job: &Reader,
    name: String,
    value_regex: Option<String>,
    repo: Option<String>,
    #[arg(flatten)] scope: Scope,
    /// Allows several values of one key to be removed.
    #[arg(default)]
    all: bool,
) -> Result<Plan> {
    let pattern = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let look = |config: Config| Ok((config.matching(&pattern, value_regex.as_deref())?, config));
    let (found, config) = match scope.open(job, repo.as_deref()).and_then(look) {
        Ok(seen) => seen,
        Err(cause) => return cannot_look(job, scope.access.user.as_deref(), cause),
    };
    if found.is_empty() {
        return Ok(Plan::unchanged("No such key is set"));
    }
    if let Some((key, _)) =
        found.iter().find(|(_, values)| !all && values.as_list().is_some_and(|values| values.len() > 1))
    {
        bail!("{key} has several such values: 'all: True' removes them all");
    }
    Ok(Plan::change("The values would be removed", found.clone(), move |job| {
        found.keys().try_for_each(|key| config.unset(job, &key.to_string(), value_regex.as_deref(), true))?;
        Ok(Outcome::changed("The values were removed", found))
    }))
}

impl Scope {
    fn open(&self, job: &Reader, repository: Option<&str>) -> Result<Config> {
        let config = match repository {
            _ if self.global => Git::new(job, &self.access, Path::new("/"))?.command(["config", "--global"]),
            Some(folder) => Git::new(job, &self.access, &absolute(job, folder)?)?.command(["config", "--local"]),
            None => bail!("name a repository, or give 'global: True'"),
        };
        Ok(Config(config, self.access.output_encoding.0))
    }
}

impl Values {
    fn all(self) -> Result<Vec<String>> {
        match (self.value, self.multivar.0) {
            (Some(value), several) if several.is_empty() => Ok(vec![value]),
            (None, several) if !several.is_empty() => Ok(several),
            _ => bail!("give either 'value' or 'multivar'"),
        }
    }
}

impl Config {
    fn get(&self, key: &str) -> Result<Option<Vec<String>>> {
        Ok(Some(self.entries(&["--get-all", "--", key])?).filter(|values| !values.is_empty()))
    }

    fn matching(&self, key: &str, value: Option<&str>) -> Result<Map> {
        let mut found = Map::new();
        for entry in self.entries(&Vec::from_iter(["--get-regexp", "--", key].into_iter().chain(value)))? {
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, ""));
            if let Value::List(values) = found.entry(key).or_insert(Value::List(Vec::new())) {
                values.push(value.into());
            }
        }
        Ok(found)
    }

    fn entries(&self, args: &[&str]) -> Result<Vec<String>> {
        let output = decoded(self.0.clone().arg("--null").args(args).query()?, self.1);
        let printed = if output.code == 1 && output.stderr.is_empty() { String::new() } else { output.success()? };
        Ok(printed.split_terminator('\0').map(str::to_owned).collect())
    }

    fn set(&self, job: &Writer, key: &str, values: &[String]) -> Result<()> {
        let manners = std::iter::once("--replace-all").chain(std::iter::repeat("--add"));
        manners
            .zip(values)
            .try_for_each(|(manner, value)| perform(job, self.0.clone().args([manner, "--", key, value])))
    }

    fn unset(&self, job: &Writer, key: &str, value: Option<&str>, all: bool) -> Result<()> {
        let unset = self.0.clone().args([if all { "--unset-all" } else { "--unset" }, "--", key]).args(value);
        let output = unset.run(job.permit())?;
        if output.code == NOTHING_TO_UNSET {
            bail!("{key} has no such value, or has several and 'all' is not given");
        }
        output.success().map(drop)
    }
}
