//! `brine demo`: the main job from end to end, with no configuration and no root.

mod fleet;

use std::time::Duration;

use brine_client::{Event, Events};
use brine_data::{Context, Result, Value, bail, error};
use brine_master::keys::{KeyState, Keys};
use tokio::signal::unix::{SignalKind, signal};

use self::fleet::{Fleet, MINIONS};
use crate::console;
use crate::exit::{Ending, Exit};
use crate::follow;
use crate::invocation::Invocation;

/// Far longer than any step takes, even on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);
const HEALTH_INTERVAL: Duration = Duration::from_millis(200);

/// Start a master and three minions in a temporary folder, apply example states, and clean up
#[derive(clap::Parser)]
struct Demo {
    /// Leave the fleet running until Ctrl-C, and show commands to try
    #[arg(long)]
    keep_running: bool,
}

pub fn run(invocation: &Invocation) -> Ending {
    let Demo { keep_running } = invocation.parse(&[])?;
    follow::block_on(async {
        let mut stop = Box::pin(stop_signal()?);
        let mut fleet = Fleet::lay_out()?;
        let exit = tokio::select! {
            biased;
            () = &mut stop => Exit::INTERRUPTED,
            toured = tokio::time::timeout(PATIENCE, tour(&mut fleet)) => {
                toured.map_err(|_| error!("the demo did not finish in {} seconds", PATIENCE.as_secs()))??;
                Exit::SUCCESS
            }
        };
        if keep_running && exit == Exit::SUCCESS {
            suggest_commands(&fleet)?;
            stop.await;
        }
        let folder = fleet.folder().to_owned();
        drop(fleet);
        if folder.exists() {
            return Err(error!("cannot remove {}", folder.display()).into());
        }
        console::print(format_args!("\nStopped the fleet and removed {}", folder.display()))?;
        Ok(exit)
    })
}

fn stop_signal() -> Result<impl Future<Output = ()>> {
    let watch = |kind| signal(kind).context(|| "cannot watch for signals");
    let (mut interrupt, mut terminate, mut hangup) =
        (watch(SignalKind::interrupt())?, watch(SignalKind::terminate())?, watch(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

async fn tour(fleet: &mut Fleet) -> Result<()> {
    heading(&format!(
        "Starting a master on 127.0.0.1:{} and three minions in {}",
        fleet.port,
        fleet.folder().display()
    ))?;
    let (config, mut events) = fleet.start_master().await?;
    fleet.start_minions()?;
    enrol(fleet, &Keys::new(&config), &mut events).await?;
    show_command(fleet, &["key", "--list", "accepted"]).await?;

    heading("Applying the example states")?;
    show_command(fleet, &["exec", "*", "state.apply", "--state-output=terse_id"]).await?;

    heading("What a listener saw on the event bus")?;
    for event in job_events(&mut events).await? {
        console::print(format_args!("{:<42} {}", event.tag, gist(&event)))?;
    }

    heading("Applying them again, which should change nothing")?;
    show_command(fleet, &["exec", "*", "state.apply", "--state-verbose=False"]).await?;
    match job_events(&mut events).await?.iter().map(|event| state_counts(event).1).sum() {
        0_usize => console::print("\nNothing changed."),
        changed => bail!("the second run changed {changed} states"),
    }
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

async fn show_command(fleet: &Fleet, words: &[&str]) -> Result<()> {
    let typed = format!("brine {}", words.join(" ").replace('*', "'*'"));
    console::print(format_args!("$ {typed}"))?;
    let mut command = tokio::process::Command::new(&fleet.program);
    let status = command.args(words).arg("-c").arg(fleet.path("master")).kill_on_drop(true).status().await;
    match status.context(|| format!("cannot run {typed}"))? {
        status if status.success() => Ok(()),
        status => bail!("{typed} failed ({status})"),
    }
}

/// The events of the last job, up to its last return.
async fn job_events(events: &mut Events) -> Result<Vec<Event>> {
    let mut seen: Vec<Event> = Vec::new();
    while seen.iter().filter(|event| event.tag.contains("/ret/")).count() < MINIONS.len() {
        seen.extend(Some(events.next().await?).filter(|event| event.tag.starts_with("salt/job/")));
    }
    Ok(seen)
}

fn gist(event: &Event) -> String {
    let field = |name| event.data.get(name).unwrap_or(&Value::Null);
    match state_counts(event) {
        (0, _) => format!("{} on '{}'", field("fun"), field("tgt")),
        (states, changed) => format!("retcode {}, {changed} of {states} states changed", field("retcode")),
    }
}

/// How many states a return event reports, and how many of them changed something.
fn state_counts(event: &Event) -> (usize, usize) {
    let Some(states) = event.data.get("return").and_then(Value::as_map) else { return (0, 0) };
    (states.len(), states.values().filter(|state| state.get("changes").is_some_and(Value::is_truthy)).count())
}

fn suggest_commands(fleet: &Fleet) -> Result<()> {
    heading("The fleet is running. In another terminal, try")?;
    let (master, states, web1) = (fleet.path("master"), fleet.path("states"), fleet.path("web1"));
    let (program, web1) = (fleet.program.display(), web1.display());
    console::print(format_args!(
        "alias brine={program}\n\
         export SALT_CONFIG_DIR={}\n\
         brine exec '*' test.ping\n\
         brine exec -G role:web pillar.items\n\
         echo tampered >> {web1}/host/etc/motd\n\
         brine exec '*' state.apply test=True --state-verbose=False\n\
         brine call -c {web1} state.apply\n\
         brine run jobs.list_jobs\n\
         brine run state.event pretty=True\n\n\
         Edits to the states in {} count from the next job. Ctrl-C stops the fleet.",
        master.display(),
        states.display(),
    ))
}

fn heading(title: &str) -> Result<()> {
    console::print(format_args!("\n== {title}\n"))
}
