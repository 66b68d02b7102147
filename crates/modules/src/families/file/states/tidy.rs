//! The states that remove what is old or empty: `tidied`, `pruned` and `retention_schedule`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use brine_data::args::OneOrMany;
use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Context, FromValue, Map, Result, Value, bail, map};
use brine_state::{Outcome, Verdict};
use brine_system::fs::{self, Entry, Links, Status};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::families::file::functions::entries::Pruning;
use crate::families::file::{paths, units};
use crate::{Plan, Reader, state};

#[derive(Arguments)]
struct Tidied {
    name: String,
    /// In days.
    #[arg(default = 0.0)]
    age: f64,
    /// Regular expressions for the start of a name. By default every name.
    matches: Option<OneOrMany<String>>,
    /// Remove directories too, with all that is in them.
    #[arg(default)]
    rmdirs: bool,
    /// In bytes, or such as `10M`. With 0 it does not count.
    #[arg(default = "0")]
    size: String,
    /// Regular expressions for names that stay.
    exclude: OneOrMany<String>,
    /// Match the whole path, not the name.
    #[arg(default)]
    full_path_match: bool,
    /// Look in directories that links lead to.
    #[arg(default)]
    followlinks: bool,
    /// `atime`, `ctime` or `mtime`.
    #[arg(default = "atime")]
    time_comparison: String,
    /// Whether both `age` and `size` must be reached (`AND`), or one of them (`OR`).
    #[arg(default = "OR")]
    age_size_logical_operator: String,
    /// `age` or `size`, to go by that alone.
    age_size_only: Option<String>,
    #[arg(default = true)]
    rmlinks: bool,
}

/// Removes the files below a directory that have reached an age or a size.
#[state(lenient)]
fn tidied(job: &Reader, #[arg(flatten)] state: Tidied) -> Result<Plan> {
    let root = paths::absolute(job, &state.name)?;
    if !root.is_dir() {
        return missing_directory(job, &root);
    }
    let compile = |patterns: &[String]| -> Result<Vec<Regex>> {
        patterns.iter().map(|pattern| Regex::new(pattern, Flags::default())).collect()
    };
    let included = compile(state.matches.as_ref().map_or(&[String::new()], |patterns| &patterns.0))?;
    let (excluded, size) = (compile(&state.exclude.0)?, units::size(&state.size)?.0);
    let mut doomed = Vec::new();
    for Entry { path, status } in everything_below(&root, state.followlinks)?.into_iter().rev() {
        let name = if state.full_path_match { path.as_os_str() } else { path.file_name().unwrap_or_default() };
        let name = name.to_string_lossy();
        if state.is_due(&status, size)? && any_matches(&included, &name)? && !any_matches(&excluded, &name)? {
            doomed.push(path);
        }
    }
    Ok(removal(&root, map! { "removed" => doomed.clone() }, doomed))
}

impl Tidied {
    fn is_due(&self, status: &Status, size: u64) -> Result<bool> {
        let time = match self.time_comparison.to_ascii_lowercase().as_str() {
            "atime" => status.accessed,
            "ctime" => status.changed,
            "mtime" => status.modified,
            _ => bail!("'time_comparison' is atime, ctime or mtime"),
        };
        let zone = TimeZone::system();
        let days =
            local_time(units::now(), &zone)?.date().duration_since(local_time(time, &zone)?.date()).as_hours() / 24;
        let is_old = days as f64 >= self.age;
        let is_large = if status.is_file() { status.size } else { 0 } >= size;
        let only = self.age_size_only.as_deref().map(str::to_ascii_lowercase);
        let reached = match (only.as_deref(), self.age_size_logical_operator.to_ascii_uppercase().as_str()) {
            (Some("age"), _) => is_old,
            (Some("size"), _) => is_large,
            (Some(_), _) => bail!("'age_size_only' is age or size"),
            // Everything reaches a limit of 0. In Salt, `age` or `size` alone therefore empties the directory.
            (None, "OR") if self.age > 0.0 && size > 0 => is_old || is_large,
            (None, "OR" | "AND") => is_old && is_large,
            (None, _) => bail!("'age_size_logical_operator' is AND or OR"),
        };
        Ok(reached && (self.rmdirs || !status.is_dir()) && (self.rmlinks || !status.is_link()))
    }
}

fn any_matches(regexes: &[Regex], name: &str) -> Result<bool> {
    regexes.iter().try_fold(false, |found, regex| Ok(found || regex.match_start(name)?.is_some()))
}

/// Parents first. No directory is read twice, however the links run.
fn everything_below(root: &Path, follow_links: bool) -> Result<Vec<Entry>> {
    let (mut entries, mut pending, mut seen) = (Vec::new(), vec![root.to_owned()], HashSet::new());
    while let Some(directory) = pending.pop() {
        let top = paths::existing(&directory, Links::Follow)?;
        if !seen.insert((top.device, top.inode)) {
            continue;
        }
        for entry in fs::walk(&directory, None)? {
            if entry.status.is_dir() {
                seen.insert((entry.status.device, entry.status.inode));
            } else if follow_links && entry.path.is_dir() {
                pending.push(entry.path.clone());
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn local_time(seconds: f64, zone: &TimeZone) -> Result<DateTime> {
    let time = jiff::Timestamp::from_microsecond((seconds * 1e6) as i64).context(|| "a file's time is out of range")?;
    Ok(zone.to_datetime(time))
}

fn missing_directory(job: &Reader, path: &Path) -> Result<Plan> {
    if path.exists() {
        bail!("{} is not a directory", path.display());
    }
    paths::awaiting(job, path)
}

fn removal(root: &Path, changes: Map, doomed: Vec<PathBuf>) -> Plan {
    if doomed.is_empty() {
        return Plan::unchanged(format!("There is nothing to remove from {}", root.display()));
    }
    let what = format!("{} entries from {}", doomed.len(), root.display());
    Plan::change(format!("Would remove {what}"), changes.clone(), move |job| {
        doomed.iter().try_for_each(|path| fs::remove(job.permit(), path).map(drop))?;
        Ok(Outcome::changed(format!("Removed {what}"), changes))
    })
}

/// Removes a directory if it is empty.
#[state]
fn pruned(
    job: &Reader,
    name: String,
    /// Remove the empty directories in it first.
    #[arg(default)]
    recurse: bool,
    /// Recurse, and succeed even if some directories are not empty.
    #[arg(default)]
    ignore_errors: bool,
    /// Leave directories that were changed within this many days.
    older_than: Option<f64>,
) -> Result<Plan> {
    let (path, recurse) = (paths::entry(job, &name)?, recurse || ignore_errors);
    if !path.is_dir() {
        return Ok(Plan::unchanged(format!("Directory {name} is not present")));
    }
    let pruning = Pruning::of(&path, recurse, older_than)?;
    let obstacle =
        pruning.occupied.first().filter(|_| !ignore_errors).map(|path| format!("{} is not empty", path.display()));
    if pruning.empty.is_empty() {
        return Ok(Plan::Settled(obstacle.map_or(Outcome::unchanged("There is nothing to remove"), Outcome::failed)));
    }
    let deleted = if recurse { BTreeSet::from_iter(&pruning.empty).into_iter().collect() } else { Value::from(&path) };
    Ok(Plan::change(format!("{name} would be pruned"), map! { "deleted" => path }, move |job| {
        pruning.apply(job)?;
        let (verdict, comment) =
            obstacle.map_or((Verdict::Succeeded, format!("Pruned {name}")), |why| (Verdict::Failed, why));
        Ok(Outcome::new(verdict, comment, map! { "deleted" => deleted }))
    }))
}

/// Thins out a directory of backups.
#[state]
fn retention_schedule(
    job: &Reader,
    name: String,
    /// How many to keep, or `all`, for any of `most_recent`, `first_of_hour`, `first_of_day`, `first_of_week`,
    /// `first_of_month` and `first_of_year`.
    retain: Map,
    /// Read each time from the name, such as `db-%Y%m%d.tar`, and leave other names alone. By default the time of
    /// the last change counts.
    strptime_format: Option<String>,
    /// The zone for those times of change, by default this host's.
    timezone: Option<String>,
) -> Result<Plan> {
    let root = paths::absolute(job, &name)?;
    if !root.is_dir() {
        return missing_directory(job, &root);
    }
    if retain.is_empty() {
        bail!("'retain' has no rule, so nothing would be kept");
    }
    let zone = timezone.map_or(Ok(TimeZone::system()), |name| TimeZone::get(&name)).context(|| "timezone")?;
    let (mut dated, mut ignored) = (BTreeSet::new(), BTreeSet::from([".".to_owned(), "..".to_owned()]));
    for entry in fs::list(&root)? {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let time = match &strptime_format {
            Some(format) => time_in_name(format, &name),
            None => Some(local_time(entry.status.modified, &zone)?),
        };
        match time {
            Some(time) => dated.insert((time, name)),
            None => ignored.insert(name),
        };
    }
    let mut retained = BTreeSet::new();
    for (rule, count) in &retain {
        retained.extend(kept_by(&rule.to_string(), count, &dated)?);
    }
    let deleted: BTreeSet<&String> =
        dated.iter().map(|(_, name)| name).filter(|name| !retained.contains(name)).collect();
    let newest_first = |names: &BTreeSet<&String>| names.iter().rev().copied().collect::<Value>();
    let changes = map! {
        "retained" => newest_first(&retained), "deleted" => newest_first(&deleted),
        "ignored" => newest_first(&ignored.iter().collect()),
    };
    Ok(removal(&root, changes, deleted.iter().map(|name| root.join(name)).collect()))
}

fn time_in_name(format: &str, name: &str) -> Option<DateTime> {
    let parsed = jiff::fmt::strtime::parse(format, name).ok()?;
    // A name may stop at the month or the year.
    let coarse = || DateTime::new(parsed.year()?, parsed.month().unwrap_or(1), 1, 0, 0, 0, 0).ok();
    if parsed.day().is_none() { parsed.to_datetime().ok().or_else(coarse) } else { parsed.to_datetime().ok() }
}

/// The first backup of each of the latest periods that have one.
fn kept_by<'a>(rule: &str, count: &Value, dated: &'a BTreeSet<(DateTime, String)>) -> Result<Vec<&'a String>> {
    let mut count = if count.as_str() == Some("all") { usize::MAX } else { usize::from_value(count.clone())? };
    let period_format = match rule {
        "most_recent" => return Ok(dated.iter().rev().take(count).map(|(_, name)| name).collect()),
        "first_of_hour" => "%Y%m%d%H",
        "first_of_day" => "%Y%m%d",
        "first_of_week" => {
            // Salt keeps one week more.
            count = count.saturating_add(1);
            "%G%V"
        }
        "first_of_month" => "%Y%m",
        "first_of_year" => "%Y",
        _ => bail!("'retain' has no rule '{rule}'"),
    };
    let mut firsts = BTreeMap::new();
    for (time, name) in dated {
        firsts.entry(time.strftime(period_format).to_string()).or_insert(name);
    }
    Ok(firsts.into_values().rev().take(count).collect())
}
