//! Packages that are fetched and not installed.

use brine_data::args::Unsupported;
use brine_data::{Map, Result, Value, bail, map};
use brine_state::Outcome;
use brine_system::fs::Entry;

use super::arguments::{Selection, Version, Wanted, names};
use super::install::{Installation, Manner};
use super::{change, database, kind, listed, manager, newer_offers, refresh_is_due};
use crate::{Plan, Reader, function, state};

/// A file with the name and version of its package.
type Downloaded = (String, String, Entry);

pub(super) fn downloads(job: &Reader) -> Result<Vec<Downloaded>> {
    let manager = manager(job)?;
    let identified = |entry: Entry| manager.inspect(&entry.path).ok().map(|(name, version)| (name, version, entry));
    Ok(kind(job)?.downloads()?.into_iter().filter_map(identified).collect())
}

/// The changes for the files that are not among those `before`.
pub(super) fn fetched_since(job: &Reader, before: &[Downloaded]) -> Result<Map> {
    let new = downloads(job)?.into_iter().filter(|(.., file)| before.iter().all(|(.., old)| old.path != file.path));
    Ok(new.map(|(name, version, _)| (name, change("", version))).collect())
}

/// The package files in the manager's cache, by name and version.
#[function(lenient)]
fn list_downloaded(job: &Reader, _root: Unsupported) -> Result<Map> {
    let mut packages = Map::new();
    for (name, version, Entry { path, status }) in downloads(job)? {
        let seconds = status.changed as i64;
        let time =
            jiff::Timestamp::from_second(seconds).ok().map(|time| time.strftime("%Y-%m-%dT%H:%M:%S").to_string());
        let details = map! { "path" => path, "size" => status.size, "creation_date_time_t" => seconds, "creation_date_time" => time };
        if let Value::Map(versions) = packages.entry(name).or_insert_with(|| Map::new().into()) {
            versions.insert(version, details);
        }
    }
    Ok(packages)
}

/// Fetches packages into the manager's cache. One that is installed needs that only for another version.
#[state(lenient)]
fn downloaded(
    job: &Reader,
    #[arg(flatten)] selection: Selection,
    /// Whether to fetch the package lists first. By default they are fetched once in a run.
    refresh: Option<bool>,
    #[arg(flatten)] manner: Manner,
) -> Result<Plan> {
    const SETTLED: &str = "There is nothing to download";
    let mut installation = Installation::new(job, &selection, manner)?;
    installation.options.download_only = true;
    let due = lacking(job, &installation)?;
    let may_change = refresh_is_due(job, refresh) && due.is_empty();
    let apply = move |job: &crate::Writer| {
        if refresh_is_due(job, refresh) {
            super::refresh(job, &installation.options)?;
        }
        let (due, before) = (lacking(job, &installation)?, downloads(job)?);
        if due.is_empty() {
            return Ok(Outcome::unchanged(SETTLED));
        }
        installation.install(job, &due)?.into_changes()?;
        let changes = fetched_since(job, &before)?;
        Ok(match names(&lacking(job, &installation)?).as_slice() {
            [] => Outcome::changed(format!("Downloaded {}", listed(names(&due))), changes),
            left => Outcome::failed(format!("The package manager ran, but did not keep {}", listed(left)))
                .with_changes(changes),
        })
    };
    Ok(match names(&due).as_slice() {
        [] if may_change => Plan::provisional(SETTLED, apply),
        [] => Plan::unchanged(SETTLED),
        due => Plan::change(format!("Would download {}", listed(due)), Map::new(), apply),
    })
}

fn lacking(job: &Reader, installation: &Installation) -> Result<Vec<Wanted>> {
    let (scheme, database, downloads) = (kind(job)?.scheme(), database(job)?, downloads(job)?);
    let newer = newer_offers(job, &names(&installation.wanted), &installation.options)?;
    let mut lacking = Vec::new();
    for package @ Wanted { name, version } in &installation.wanted {
        let installed = database.installed.get(name).map_or(&[][..], Vec::as_slice);
        let bare = name.split(':').next().unwrap_or(name);
        let kept = Vec::from_iter(downloads.iter().filter(|(kept, ..)| kept == bare).map(|(_, version, _)| version));
        let is_at_hand = match (version, newer.get(name)) {
            (Version::Of(_), _) => bail!("pkg.downloaded takes no 'sources'"),
            (Version::Matching(wish), _) => installed.iter().chain(kept).any(|version| wish.accepts(scheme, version)),
            (_, None) => !installed.is_empty() || !kept.is_empty(),
            (Version::Any, Some(_)) if installed.is_empty() => !kept.is_empty(),
            (_, Some(newest)) => kept.contains(&newest),
        };
        lacking.extend((!is_at_hand).then(|| package.clone()));
    }
    Ok(lacking)
}
