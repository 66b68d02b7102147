//! Advisories, which zypper calls patches.

use brine_data::{Map, Result, error, map};
use brine_system::Foreseen;
use brine_system::packages::Options;
use brine_system::packages::advisories::{self, Advisory};

use super::arguments::Settings;
use super::downloads::{downloads, fetched_since};
use super::{Transaction, kind, listed, manager};
use crate::families::cmd::cannot_look;
use crate::{Plan, Reader, Writer, function, state};

fn described(job: &Reader, options: &Options, is_wanted: fn(&Advisory) -> bool) -> Result<Map> {
    let wanted = advisories::list(kind(job)?, options)?.into_iter().filter(|(_, advisory)| is_wanted(advisory));
    Ok(wanted.map(|(id, one)| (id, map! { "installed" => one.is_installed, "summary" => one.summary })).collect())
}

/// dnf and zypper: the known advisories, each with whether it is `installed`, and a `summary`.
#[function(lenient)]
fn list_patches(
    job: &Writer,
    /// Fetches the package lists first.
    #[arg(default)]
    refresh: bool,
    #[arg(flatten)] settings: Settings,
) -> Result<Map> {
    let options = settings.options(job)?;
    if refresh {
        super::refresh(job, &options)?;
    }
    described(job, &options, |_| true)
}

/// Those of `pkg.list_patches` that are installed.
#[function(lenient)]
fn list_installed_patches(job: &Reader, #[arg(flatten)] settings: Settings) -> Result<Map> {
    described(job, &settings.options(job)?, |advisory| advisory.is_installed)
}

/// dnf and zypper: upgrades the packages that the advisory `name`, or each of `advisory_ids`, is about.
#[state(lenient)]
fn patch_installed(job: &Reader, name: String, #[arg(flatten)] settings: Settings) -> Result<Plan> {
    plan(job, name, settings.options(job)?)
}

/// `pkg.patch_installed`, but only fetches the packages. A dry run names an advisory until it is installed.
#[state(lenient)]
fn patch_downloaded(job: &Reader, name: String, #[arg(flatten)] settings: Settings) -> Result<Plan> {
    plan(job, name, Options { download_only: true, ..settings.options(job)? })
}

fn plan(job: &Reader, name: String, mut options: Options) -> Result<Plan> {
    let given = job.scope().state.as_ref().and_then(|state| state.get("advisory_ids"));
    if options.advisories.is_empty() && given.is_none_or(|ids| ids.is_null()) {
        options.advisories.push(name);
    }
    options.advisories = match needed(job, &options) {
        Ok(ids) if ids.is_empty() => return Ok(Plan::unchanged("No advisory is to be applied")),
        Ok(ids) => ids,
        Err(cause) => return cannot_look(job, None, cause),
    };
    let ids = listed(&options.advisories);
    let verb = if options.download_only { "download" } else { "install" };
    let plan = Plan::change(format!("Would {verb} the packages of {ids}"), Map::new(), move |job| {
        let before = options.download_only.then(|| downloads(job)).transpose()?;
        let mut transaction = Transaction::of(job, &options, || manager(job)?.upgrade(job.permit(), &options))?;
        match before {
            Some(before) => transaction.changes = fetched_since(job, &before)?,
            None if transaction.failure.is_some() => {}
            None => {
                let left = Some(needed(job, &options)?).filter(|left| !left.is_empty());
                transaction.failure =
                    left.map(|left| error!("the package manager ran, but did not apply {}", listed(left)));
            }
        }
        Ok(transaction.into_outcome(format!("The packages of {ids} are {verb}ed")))
    });
    Ok(plan.foreseeing(Foreseen::Anything))
}

fn needed(job: &Reader, options: &Options) -> Result<Vec<String>> {
    let known = advisories::list(kind(job)?, options)?;
    let if_needed = |id: &String| match known.get(id) {
        Some(advisory) => advisory.is_needed.then(|| Ok(id.clone())),
        None => Some(Err(error!("the package lists have no advisory {id} for this host"))),
    };
    options.advisories.iter().filter_map(if_needed).collect()
}
