//! The report of a check, for people and for programs.

use std::path::{Path, PathBuf};

use brine_config::Config;
use brine_data::{FromValue, Location, Map, Result, Value, json, map};
use brine_engine::check::{Minion, Remark, Report, Severity, Tally};

const FORMAT_VERSION: u32 = 1;

/// What was checked, and for whom.
pub struct Scope {
    states: Vec<String>,
    pillar: Vec<String>,
    /// Empty if this host's grains stood in.
    minions: Vec<String>,
}

impl Scope {
    pub fn of(config: &Config, minions: &[Minion]) -> Result<Scope> {
        let roots = |key: &str| -> Result<Vec<String>> {
            let lists = config.get::<Map>(key)?.into_iter().map(|(_, folders)| Vec::<PathBuf>::from_value(folders));
            Ok(lists.collect::<Result<Vec<_>>>()?.iter().flatten().map(|folder| short(folder)).collect())
        };
        let minions = minions.iter().filter(|minion| minion.grains.is_some()).map(|minion| minion.id.clone()).collect();
        Ok(Scope { states: roots("file_roots")?, pillar: roots("pillar_roots")?, minions })
    }

    pub fn state_roots(&self) -> String {
        self.states.join(", ")
    }
}

pub fn text(scope: &Scope, report: &Report) -> String {
    let mut lines: Vec<String> = report.findings().map(finding).collect();
    if report.doubts().next().is_some() {
        lines.push("Not judged:".to_owned());
        let first_line = |remark: &Remark| remark.error.message().lines().next().unwrap_or_default().to_owned();
        lines.extend(report.doubts().map(|remark| format!("  {}: {}", place(remark), first_line(remark))));
        lines.push(String::new());
    }
    let pillar = if scope.pillar.is_empty() {
        "no pillar tree".to_owned()
    } else {
        format!("the pillar in {}", scope.pillar.join(", "))
    };
    let minions = if scope.minions.is_empty() { "this host's grains".to_owned() } else { scope.minions.join(", ") };
    lines.push(format!("Checked {} with {pillar}, for {minions}.", scope.state_roots()));
    let count = |severity| report.findings().filter(|remark| remark.severity == severity).count();
    lines.push(format!("Errors: {}. Warnings: {}.", count(Severity::Error), count(Severity::Warning)));
    for (noun, tally) in [("SLS files", report.files()), ("states", report.states())] {
        let Tally { run, fail, unjudged } = tally;
        let (total, percent) = (tally.total(), tally.percent());
        lines.push(format!(
            "{run} of {total} {noun} will run ({percent}%); with errors: {fail}; not judged: {unjudged}."
        ));
    }
    let skipped = report.skipped().count();
    if skipped > 0 {
        lines.push(format!("Other .sls files, which hold no states and are not counted: {skipped}."));
    }
    if report.findings().any(|remark| remark.error.message().starts_with("there is no SLS")) {
        lines.push("If a missing SLS belongs to a formula, add that formula's folder as a further ROOT.".to_owned());
    }
    if scope.minions.is_empty() && report.files().unjudged > 0 {
        lines.push("To judge more, give real minions' grains with --grains FILE or --minion ID.".to_owned());
    }
    lines.join("\n")
}

pub fn json(scope: &Scope, report: &Report) -> String {
    let tally = |tally: Tally| {
        map! {
            "total" => tally.total(),
            "run" => tally.run,
            "fail" => tally.fail,
            "not_judged" => tally.unjudged,
            "percent" => tally.percent(),
        }
    };
    let whole = map! {
        "version" => FORMAT_VERSION,
        "file_roots" => scope.states.clone(),
        "pillar_roots" => scope.pillar.clone(),
        "minions" => scope.minions.clone(),
        "findings" => report.findings().map(fields).collect::<Value>(),
        "not_judged" => report.doubts().map(fields).collect::<Value>(),
        "skipped" => report.skipped().map(|file| short(file)).collect::<Value>(),
        "files" => tally(report.files()),
        "states" => tally(report.states()),
    };
    json::write(&whole.into(), json::Style { indent: Some(2), ..json::Style::default() })
}

fn finding(remark: &Remark) -> String {
    let error = &remark.error;
    let mut lines = vec![format!("{}: {}: {}", place(remark), severity(remark), error.message())];
    lines.extend(error.location().and_then(|location| location.excerpt.clone()));
    lines.extend(error.chain().iter().map(|step| format!("  from {step}")));
    lines.extend(error.hint().map(|hint| format!("  hint: {hint}")));
    lines.join("\n") + "\n"
}

fn fields(remark: &Remark) -> Map {
    map! {
        "severity" => severity(remark),
        "file" => short(&remark.file),
        "line" => remark.line(),
        "message" => remark.error.message(),
        "hint" => remark.error.hint(),
        "chain" => remark.error.chain().iter().map(Location::to_string).collect::<Value>(),
    }
}

fn severity(remark: &Remark) -> &'static str {
    match remark.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Doubt => "not_judged",
    }
}

fn place(remark: &Remark) -> Location {
    Location { line: remark.line(), ..Location::file(short(&remark.file)) }
}

/// From the working folder, if it is below that.
fn short(path: &Path) -> String {
    let here = std::env::current_dir().ok().filter(|here| here.parent().is_some());
    match here.and_then(|here| path.strip_prefix(here).ok()) {
        Some(below) if below.as_os_str().is_empty() => ".".to_owned(),
        below => below.unwrap_or(path).display().to_string(),
    }
}
