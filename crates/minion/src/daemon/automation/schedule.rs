//! Starting the jobs of the schedule.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use brine_data::{Result, Value, bail, error, map};
use brine_engine::fleet::automation::schedule::{self, Now, Task, Timetable};
use brine_engine::fleet::automation::{Listed, Problem};
use brine_engine::{Call, Scheduled};
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use crate::daemon::Agent;
use crate::daemon::link::Standing;
use crate::daemon::own_jobs::OwnJob;
use crate::line;
use crate::route::Setback;

#[derive(Default)]
pub struct Scheduler {
    /// A minion with an empty schedule has none, and is spared loading its time zone.
    timetable: RefCell<Option<Timetable>>,
    changed: Notify,
}

impl Scheduler {
    pub fn status(&self, name: &str) -> Result<Value> {
        let status = self.timetable.borrow().as_ref().and_then(|timetable| timetable.status(name, &Now::read()));
        let status = status.ok_or_else(|| broken(name))?;
        let (next, last) = (status.next.map(|time| time.as_second()), status.last_run.map(|time| time.as_second()));
        Ok(map! { "next_fire_time" => next, "last_run" => last, "skip_reason" => status.skip_reason }.into())
    }

    /// With how long to wait for the next.
    fn due(&self) -> (Vec<Task>, Option<Duration>) {
        let mut timetable = self.timetable.borrow_mut();
        let Some((timetable, now)) = timetable.as_mut().map(|timetable| (timetable, Now::read())) else {
            return (Vec::new(), None);
        };
        (timetable.due(&now), timetable.pause(&now))
    }
}

fn broken(name: &str) -> brine_data::Error {
    error!("the daemon has no sound entry for the job '{name}'").with_hint("schedule.list says what is wrong with it")
}

impl Agent {
    pub(super) fn plan_schedule(&self, listed: &[Listed]) -> Vec<Problem> {
        let (scheduler, (entries, problems)) = (&self.automation.schedule, schedule::read(listed, &self.whens()));
        if entries.is_empty() {
            scheduler.timetable.take();
        } else {
            scheduler.timetable.borrow_mut().get_or_insert_default().load(entries, &Now::read());
        }
        scheduler.changed.notify_one();
        problems
    }

    /// The first jobs wait to learn whether there is a master, and for the key to be accepted if there is.
    pub(super) async fn keep_schedule(self: Rc<Self>, mut standing: watch::Receiver<Standing>) {
        if !line::is_masterless(&self.config()) {
            while standing.changed().await.is_ok() && matches!(*standing.borrow(), Standing::Down(Setback::Refused(_)))
            {
            }
        }
        let scheduler = &self.automation.schedule;
        loop {
            let (due, pause) = scheduler.due();
            for task in due {
                self.launch(task).map(drop).unwrap_or_else(|error| tracing::warn!("{error}"));
            }
            let _ = timeout(pause.unwrap_or(Duration::MAX), scheduler.changed.notified()).await;
        }
    }

    pub(super) fn run_scheduled(self: &Rc<Self>, name: &str) -> Result<()> {
        let task =
            self.automation.schedule.timetable.borrow_mut().as_mut().and_then(|all| all.task(name, &Now::read()));
        if !self.launch(task.ok_or_else(|| broken(name))?)? {
            bail!("the job '{name}' is still running, and its maxrunning allows no more");
        }
        Ok(())
    }

    /// False if as many are running as may.
    fn launch(
        self: &Rc<Self>,
        Task { name, function, args, metadata, most_running, return_job }: Task,
    ) -> Result<bool> {
        if self.own_jobs.running(&name) >= most_running {
            tracing::info!("the scheduled job '{name}' is left out, because it is still running");
            return Ok(false);
        }
        let schedule = Some(Scheduled { name: name.clone(), metadata: metadata.map(Value::from) });
        let job = OwnJob { schedule, returns: return_job, ..OwnJob::new(Call { function, args }, "schedule") };
        self.start_own(job).map(|_| true).map_err(|error| error.within(format_args!("the scheduled job '{name}'")))
    }
}
