//! What the demo does and says.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use brine_client::{Event, Events};
use brine_data::{Context, Result, Value, bail};
use brine_master::keys::{KeyState, Keys};
use brine_system::WINDOWS;
use brine_system::process::Dialect;

use super::fleet::{Fleet, MINIONS};
use crate::console;

const HEALTH_INTERVAL: Duration = Duration::from_millis(200);
const BOLD: &str = "1";
const FAINT: &str = "2";

pub async fn give(fleet: &mut Fleet) -> Result<()> {
    let place =
        format!("They talk on 127.0.0.1:{}, and touch nothing outside {}.", fleet.port, fleet.folder().display());
    step("1. Start a master and three minions", &place)?;
    let (config, mut events) = fleet.start_master().await?;
    fleet.start_minions()?;
    enrol(fleet, &Keys::new(&config), &mut events).await?;
    show_job(fleet, &mut events, &["*", "grains.get", "role", "--out=txt"]).await?;

    step("2. Apply the states", "Each minion renders the states for its role, with its own pillar data.")?;
    let applied = show_job(fleet, &mut events, &["*", "state.apply", "--state-output=terse_id"]).await?;

    step("3. Look at the event bus", "Any listener saw this while the job ran.")?;
    for event in &applied {
        console::print(format_args!("{:<40} {}", event.tag, gist(event)))?;
    }

    step("4. Apply them again", "A state acts only if the host differs from it.")?;
    let again = show_job(fleet, &mut events, &["*", "state.apply", "--out=quiet"]).await?;
    let (states, changed) = totals(&again);
    if changed > 0 {
        bail!("the second run changed {changed} states");
    }
    console::print(format_args!("Nothing changed: all {states} states were met already."))?;

    step("5. Undo an edit made by hand", "Someone has added a line to /etc/motd on web1.")?;
    let motd = fleet.path("web1").join("host/etc/motd");
    let edited =
        std::fs::read_to_string(&motd).and_then(|text| std::fs::write(&motd, text + "An edit made by hand.\n"));
    edited.context(|| format!("cannot edit {}", motd.display()))?;
    show_job(fleet, &mut events, &["web1", "state.apply", "--state-verbose=False"]).await.map(drop)
}

pub fn suggest_commands(fleet: &Fleet) -> Result<()> {
    let dialect = if WINDOWS { Dialect::PowerShell } else { Dialect::Posix };
    let quoted = |path: &Path| dialect.quote(&path.to_string_lossy()).unwrap_or_default();
    let (program, master, web1) = (quoted(&fleet.program), quoted(&fleet.path("master")), quoted(&fleet.path("web1")));
    let (shortcut, setting) = match WINDOWS {
        true => (format!("Set-Alias brine {program}"), format!("$env:SALT_CONFIG_DIR = {master}")),
        false => (format!("brine() {{ {program} \"$@\"; }}"), format!("export SALT_CONFIG_DIR={master}")),
    };
    let commands = [
        shortcut,
        setting,
        "brine exec '*' test.ping".to_owned(),
        "brine exec -G role:web pillar.get sites unmask=True".to_owned(),
        format!("rm {}", quoted(&fleet.path("web1/host/etc/motd"))),
        "brine exec '*' state.apply test=True --state-verbose=False".to_owned(),
        format!("brine call -c {web1} state.apply"),
        "brine run jobs.list_jobs".to_owned(),
        "brine run state.event pretty=True".to_owned(),
    ];
    step("The fleet is running", if WINDOWS { "In PowerShell, try:" } else { "In another terminal, try:" })?;
    commands.iter().try_for_each(|command| console::print(format_args!("  {command}")))?;
    let states = fleet.path("states");
    console::print(format_args!("\nEdits in {} count from the next job. Ctrl-C stops the fleet.", states.display()))
}

/// Accepts each of the demo's own minions as it asks, and waits until all are connected.
async fn enrol(fleet: &mut Fleet, keys: &Keys, events: &mut Events) -> Result<()> {
    let mut awaited: Vec<&str> = MINIONS.iter().map(|(id, _)| *id).collect();
    while !awaited.is_empty() {
        fleet.check_daemons()?;
        for id in keys.list(KeyState::Pending)?.iter().filter(|id| awaited.contains(&id.as_str())) {
            keys.accept(KeyState::Pending, id)?;
        }
        if let Ok(event) = tokio::time::timeout(HEALTH_INTERVAL, events.next()).await {
            let tag = event?.tag;
            awaited.retain(|id| tag != format!("salt/minion/{id}/start"));
        }
    }
    Ok(())
}

/// Shows and runs `brine exec`, and returns the job's events.
async fn show_job(fleet: &Fleet, events: &mut Events, words: &[&str]) -> Result<Vec<Event>> {
    let typed = format!("brine exec {}", words.join(" ").replace('*', "'*'"));
    console::print(styled(BOLD, format_args!("$ {typed}")))?;
    let started = Instant::now();
    let mut command = tokio::process::Command::new(&fleet.program);
    command.arg("exec").args(words).arg("-c").arg(fleet.path("master")).kill_on_drop(true);
    brine_system::portable::own_group(command.as_std_mut());
    let status = command.status().await.context(|| format!("cannot run {typed}"))?;
    if !status.success() {
        bail!("{typed} failed ({status})");
    }
    console::print(styled(FAINT, format_args!("({} ms)", started.elapsed().as_millis())))?;
    job_events(events).await
}

/// The events of the last job, up to its last return.
async fn job_events(events: &mut Events) -> Result<Vec<Event>> {
    let targets = |new: &Event| new.data.get("minions").and_then(Value::as_list).map_or(0, <[Value]>::len);
    let mut seen: Vec<Event> = Vec::new();
    while seen.first().is_none_or(|new| seen.len() <= targets(new)) {
        let event = events.next().await?;
        if event.tag.starts_with("salt/job/") && (event.tag.ends_with("/new") || event.tag.contains("/ret/")) {
            seen.push(event);
        }
    }
    Ok(seen)
}

fn gist(event: &Event) -> String {
    let field = |name| event.data.get(name).unwrap_or(&Value::Null);
    match totals(std::slice::from_ref(event)) {
        (0, _) => format!("{} sent to '{}'", field("fun"), field("tgt")),
        (states, changed) => format!("{changed} of {states} states changed"),
    }
}

/// How many states the events report, and how many of those changed something.
fn totals(events: &[Event]) -> (usize, usize) {
    let runs = events.iter().filter_map(|event| event.data.get("return")?.as_map());
    let states: Vec<&Value> = runs.flat_map(|run| run.values()).collect();
    (states.len(), states.iter().filter(|state| state.get("changes").is_some_and(Value::is_truthy)).count())
}

fn step(title: &str, explanation: &str) -> Result<()> {
    console::print(format_args!("\n{}\n{explanation}\n", styled(BOLD, format_args!("== {title}"))))
}

fn styled(style: &str, text: impl Display) -> String {
    if console::wants_color(&io::stdout()) { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_string() }
}
