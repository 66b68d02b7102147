//! What the master does at set times: its `schedule` of runners, and marking changes of the pillar for the minions'.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_config::{Config, Section};
use brine_data::{Context, Map, Result, map};
use brine_engine::Call;
use brine_engine::fleet::automation::listed;
use brine_engine::fleet::automation::schedule::{self, Now, Task, Timetable};
use tokio::time::sleep;

use crate::access::Gate;
use crate::daemon::STACK_BYTES;
use crate::{Master, bus, runners};

/// How soon an edit of the pillar, or a configuration that was read again, is noticed.
const LOOK_FOR_CHANGES: Duration = Duration::from_secs(2);

pub fn start(master: &Arc<Master>) -> Result<()> {
    tokio::spawn(keep_schedule(master.clone()));
    tokio::spawn(mark_pillar(master.clone()));
    Ok(())
}

async fn mark_pillar(master: Arc<Master>) {
    loop {
        let marked = master.blocking(|master| {
            master.settings().trees.mark_pillar(|| master.roster.accepted().map_or(0, |minions| minions.len()))
        });
        marked.await.unwrap_or_else(|error| tracing::debug!("cannot look for changes in the pillar: {error}"));
        sleep(LOOK_FOR_CHANGES).await;
    }
}

async fn keep_schedule(master: Arc<Master>) {
    let (mut timetable, mut loaded) = (Timetable::default(), None::<Arc<Config>>);
    // Each run holds a copy of its entry's token.
    let mut tokens: HashMap<String, Arc<()>> = HashMap::new();
    let (began, mut last_due) = (Instant::now(), HashMap::new());
    loop {
        let (config, now) = (master.settings().config.clone(), Now::read());
        if !loaded.replace(config.clone()).is_some_and(|loaded| Arc::ptr_eq(&loaded, &config)) {
            let (entries, problems) =
                schedule::read(&listed(Section::Schedule, &config, &Map::new(), &Map::new()), &Map::new());
            problems.iter().for_each(|problem| tracing::error!("{}", problem.error));
            timetable.load(entries, &now);
            if let Some(cluster) = master.surroundings.cluster.clone() {
                let _ = tokio::task::spawn_blocking(move || cluster.give_up_schedule()).await;
            }
        }
        for task in timetable.due(&now) {
            let since_last_due = last_due.insert(task.name.clone(), Instant::now()).unwrap_or(began).elapsed();
            let token = tokens.entry(task.name.clone()).or_default();
            if Arc::strong_count(token) > task.most_running {
                tracing::info!("the scheduled job '{}' is left out, because it is still running", task.name);
            } else if let Err(error) = launch(master.clone(), task, since_last_due, token.clone()) {
                tracing::error!("{error}");
            }
        }
        sleep(timetable.pause(&now).unwrap_or(Duration::MAX).min(LOOK_FOR_CHANGES)).await;
    }
}

fn launch(master: Arc<Master>, task: Task, since_last_due: Duration, token: Arc<()>) -> Result<()> {
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().name("schedule".into()).stack_size(STACK_BYTES);
    let spawned = thread.spawn(move || {
        let _held = (runtime.enter(), token);
        let cluster = master.surroundings.cluster.as_ref();
        match cluster.map_or(Ok(true), |cluster| cluster.is_to_run(&task.name, since_last_due)) {
            Ok(true) => run(&master, task),
            Ok(false) => {}
            Err(error) => tracing::error!("the scheduled job '{}' is left out: {error}", task.name),
        }
    });
    spawned.map(drop).context(|| "cannot start a scheduled job")
}

fn run(master: &Master, Task { name, function, args, metadata, return_job, .. }: Task) {
    let (settings, call) = (master.settings(), Call { function, args });
    let grant = Gate::internal(&settings, "schedule").runner(call.clone());
    let returned = grant.map_or_else(Into::into, |grant| runners::run(master, &grant));
    if !returned.success {
        tracing::error!("the scheduled job '{name}' failed: {}", returned.value);
    } else if returned.retcode != 0 {
        tracing::error!("the scheduled job '{name}' ended with the status {}", returned.retcode);
    }
    if return_job {
        let mut event = map! {
            "cmd" => "_return",
            "id" => settings.config.id(),
            "schedule" => name,
            "fun" => call.function,
            "fun_args" => bus::trimmed(call.args.to_list().into(), settings.max_event_size),
            "return" => bus::trimmed(returned.value, settings.max_event_size),
            "retcode" => returned.retcode,
            "success" => returned.success,
        };
        event.extend(metadata.map(|metadata| ("metadata", metadata)));
        master.bus.fire("__schedule_return", event);
    }
}
