//! What the daemon does by itself. With nothing configured, none of its tasks ever wakes.

mod beacons;
mod courier;
mod files;
mod mine;
mod pillar;
mod schedule;
mod startup;

use std::cell::RefCell;
use std::rc::Rc;

use brine_config::Section;
use brine_data::{Args, Map, Result, Value, map, msgpack};
use brine_engine::Call;
use brine_engine::fleet::automation::{Listed, Problem, Request, listed};
use serde::Deserialize;
use tokio::task::spawn_local;

use super::Agent;

#[derive(Default)]
pub struct Automation {
    schedule: schedule::Scheduler,
    beacons: beacons::Beacons,
    courier: courier::Courier,
    mine: mine::Mine,
    pillar: pillar::HeldPillar,
    startup: startup::Startup,
    /// By `Section`.
    sections: [RefCell<Entries>; 2],
    /// The grain `whens`.
    own_whens: RefCell<Map>,
}

#[derive(Default)]
struct Entries {
    /// From the pillar and the configuration.
    written: Map,
    unsaved: Map,
    logged: Vec<Problem>,
}

fn plain_call(function: &str) -> Call {
    Call { function: function.to_owned(), args: Args::default() }
}

impl Agent {
    pub(super) fn start_automation(self: &Rc<Self>) {
        self.start_courier();
        self.replan();
        spawn_local(self.clone().keep_schedule(self.standing.subscribe()));
        spawn_local(self.clone().follow_pillar(self.standing.subscribe()));
        spawn_local(self.clone().keep_mine());
        if crate::line::is_masterless(&self.config()) {
            self.apply_startup_states();
        }
    }

    /// The master has the grains, after a new connection or a change.
    pub(super) fn grains_reported(self: &Rc<Self>) {
        if self.link().is_some() {
            self.apply_startup_states();
            self.automation.pillar.look_again();
            self.automation.mine.update_soon();
        }
    }

    /// `grains` is all of them in MessagePack, on their way to the master.
    pub(super) fn note_grains(self: &Rc<Self>, grains: &[u8]) {
        #[derive(Deserialize)]
        struct Wanted {
            #[serde(default)]
            whens: Map,
        }
        if let Ok(Wanted { whens }) = msgpack::decode(grains)
            && self.automation.own_whens.replace(whens.clone()) != whens
        {
            self.replan();
        }
    }

    /// Takes up the schedule and the beacons as they now are.
    pub(super) fn replan(self: &Rc<Self>) {
        let problems = self.plan_schedule(&self.entries(Section::Schedule));
        self.log_problems(Section::Schedule, problems);
        let problems = self.plan_beacons(&self.entries(Section::Beacons));
        self.log_problems(Section::Beacons, problems);
    }

    pub(super) fn serve_automation(self: &Rc<Self>, request: Request) -> Result<Value> {
        match request {
            Request::Look { section } => {
                let unsaved = self.section(section).borrow().unsaved.clone();
                let pillar = self.automation.pillar.entries();
                return Ok(map! { "pillar" => pillar, "unsaved" => unsaved, "whens" => self.whens() }.into());
            }
            Request::Set { section, name, value } => {
                self.section(section).borrow_mut().unsaved.insert(name, value);
                self.replan();
            }
            Request::Reread { section, names } => {
                self.section(section).borrow_mut().unsaved.retain(|name, _| !names.contains(&name.to_string()));
                self.reload();
                self.replan();
            }
            Request::Run { name } => self.run_scheduled(&name)?,
            Request::Status { name } => return self.automation.schedule.status(&name),
            Request::Pillar { entries, masterless } => self.take_pillar(entries, masterless),
            Request::Fire { tag, data } => self.bus.fire(&tag, data)?,
        }
        Ok(Value::Null)
    }

    fn section(&self, section: Section) -> &RefCell<Entries> {
        &self.automation.sections[section as usize]
    }

    /// An edit of an entry wins over what a function did to it before.
    fn entries(&self, section: Section) -> Vec<Listed> {
        let (config, pillar) = (self.config(), self.automation.pillar.entries());
        let written = listed(section, &config, &pillar, &Map::new());
        let written: Map = written.into_iter().map(|entry| (entry.name, entry.value)).collect();
        let entries = &mut *self.section(section).borrow_mut();
        entries.unsaved.retain(|name, _| written.get(name) == entries.written.get(name));
        entries.written = written;
        listed(section, &config, &pillar, &entries.unsaved)
    }

    fn whens(&self) -> Map {
        let (config, pillar) = (self.config(), self.automation.pillar.entries());
        let own = Value::from(self.automation.own_whens.borrow().clone());
        let configured = config.values().get("grains").and_then(|grains| grains.get("whens"));
        [Some(&own), configured, pillar.get("whens")]
            .into_iter()
            .flatten()
            .filter_map(Value::as_map)
            .flatten()
            .collect()
    }

    /// Each once. For one in the pillar, a worker finds the file and the line.
    fn log_problems(self: &Rc<Self>, section: Section, mut problems: Vec<Problem>) {
        let logged = std::mem::replace(&mut self.section(section).borrow_mut().logged, problems.clone());
        problems.retain(|problem| !logged.contains(problem));
        let (in_pillar, located): (Vec<_>, Vec<_>) = problems.into_iter().partition(|problem| problem.in_pillar);
        located.iter().for_each(|problem| tracing::error!("{}", problem.error));
        if in_pillar.is_empty() {
            return;
        }
        let agent = self.clone();
        spawn_local(async move {
            let listing = agent.run_internal(plain_call(&format!("{}.list", section.key()))).await;
            let warnings = listing.map(|returned| returned.warnings).unwrap_or_default();
            for Problem { error, .. } in in_pillar {
                match warnings.iter().find(|warning| warning.contains(error.message())) {
                    Some(located) => tracing::error!("{located}"),
                    None => tracing::error!("in the pillar: {error}"),
                }
            }
        });
    }
}

/// An empty file in the state folder, which tells the next daemon something by being there.
struct Reminder(&'static str);

impl Reminder {
    fn is_set(&self, agent: &Agent) -> bool {
        agent.config().state_dir().join(self.0).exists()
    }

    fn set(&self, agent: &Agent, on: bool) {
        let path = agent.config().state_dir().join(self.0);
        if !on {
            drop(std::fs::remove_file(path));
        } else if let Err(error) = brine_system::private::open(&path) {
            tracing::warn!("{error}");
        }
    }
}
