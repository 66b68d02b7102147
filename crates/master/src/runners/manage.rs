//! `manage`: which minions are there.

use std::cmp::Ordering;

use brine_data::args::{NoEffect, OneOrMany};
use brine_data::{Args, Arguments, Map, Result, Value, error, map, msgpack};
use brine_engine::Return;
use brine_wire::local::{Job, Target};
use brine_wire::message::VERSION;
use brine_wire::{MinionId, Outcome};

use super::{Run, Runner, runner};
use crate::cluster::trees;
use crate::dispatch::News;
use crate::keys::KeyState;
use crate::publish::publish;

pub(super) const RUNNERS: &[Runner] = &[
    runner!("manage.status", status, "Pings minions, and lists those that are up and those that are down."),
    runner!("manage.up", up, "The minions that answer a ping."),
    runner!("manage.down", down, "The minions that do not answer a ping."),
    runner!(
        "manage.present" | "manage.list_state" | "manage.alived" | "manage.allowed" | "manage.joined" | "manage.reaped",
        present,
        "The minions that are connected. Nothing is sent to them."
    ),
    runner!(
        "manage.not_present"
            | "manage.list_not_state"
            | "manage.not_alived"
            | "manage.not_allowed"
            | "manage.not_joined"
            | "manage.not_reaped",
        absent,
        "The accepted minions that are not connected."
    ),
    runner!("manage.versions", versions, "Each minion's version of brine beside the master's."),
    runner!("manage.masters", masters, "The masters that share the store. It fails if their trees differ."),
];

#[derive(Arguments)]
struct Ping {
    #[arg(default = "*")]
    tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
    /// Seconds to wait.
    timeout: Option<f64>,
    _gather_job_timeout: NoEffect,
}

#[derive(Arguments)]
struct Status {
    _output: NoEffect,
    #[arg(flatten)]
    ping: Ping,
}

#[derive(Arguments)]
struct Down {
    /// Also delete their keys.
    #[arg(default = false)]
    removekeys: bool,
    #[arg(flatten)]
    ping: Ping,
}

#[derive(Arguments)]
struct Presence {
    /// Only these ids.
    subset: OneOrMany<String>,
    /// Give the address of each one that is connected.
    #[arg(default = false)]
    show_ip: bool,
}

#[derive(Arguments)]
pub(super) struct Nothing {}

fn status(run: &Run, status: Status) -> Result<Value> {
    let (up, down) = roll_call(run, status.ping)?;
    Ok(map! { "up" => up.iter().collect::<Value>(), "down" => down.iter().collect::<Value>() }.into())
}

fn up(run: &Run, ping: Ping) -> Result<Value> {
    Ok(roll_call(run, ping)?.0.iter().collect())
}

fn down(run: &Run, Down { removekeys, ping }: Down) -> Result<Value> {
    let (_, down) = roll_call(run, ping)?;
    if removekeys {
        down.iter().try_for_each(|minion| run.master.roster.keys.delete(KeyState::Accepted, minion))?;
    }
    Ok(down.iter().collect())
}

/// Those that answer and those that don't, in order of id.
fn roll_call(run: &Run, ping: Ping) -> Result<(Vec<MinionId>, Vec<MinionId>)> {
    let mut job = Job::new(Target::new(&ping.tgt_type, ping.tgt), "test.ping", Args::default());
    job.timeout = ping.timeout.filter(|seconds| *seconds != 0.0);
    let grant = run.grant.extend_to(&run.survey, &job.target)?;
    if grant.subject().minions.is_empty() {
        return Ok(Default::default());
    }
    let (published, mut follow) = publish(run.master, &run.survey, grant, job, true)?;
    let mut up = Vec::new();
    while let Some(news) = follow.as_mut().and_then(|follow| tokio::runtime::Handle::current().block_on(follow.next()))
    {
        if let News::Ended { minion, outcome } = news
            && msgpack::decode::<Outcome>(&outcome)?.succeeded()
        {
            up.push(minion);
        }
    }
    up.sort();
    Ok(published.minions.into_iter().partition(|minion| up.binary_search(minion).is_ok()))
}

fn present(run: &Run, presence: Presence) -> Result<Value> {
    let mut present = run.master.roster.everywhere()?;
    present.retain(|minion, _| presence.covers(minion));
    Ok(match presence.show_ip {
        true => present.iter().map(|(minion, peer)| (minion, &peer.address)).collect::<Map>().into(),
        false => present.keys().collect(),
    })
}

fn absent(run: &Run, presence: Presence) -> Result<Value> {
    let (accepted, present) = (run.master.roster.accepted()?, run.master.roster.everywhere()?);
    Ok(accepted.iter().filter(|minion| presence.covers(minion) && !present.contains_key(*minion)).collect())
}

impl Presence {
    fn covers(&self, minion: &MinionId) -> bool {
        self.subset.0.is_empty() || self.subset.0.iter().flat_map(|ids| ids.split(',')).any(|id| id == minion.as_str())
    }
}

fn versions(run: &Run, _: Nothing) -> Result<Value> {
    let numbers = |version: &str| version.split(['.', '-']).map_while(|part| part.parse().ok()).collect::<Vec<u64>>();
    let (present, mut groups) = (run.master.roster.everywhere()?, map! { "Master" => VERSION });
    for minion in run.master.roster.accepted()?.iter() {
        let version = present.get(minion).map(|peer| &peer.version);
        let label = match version.map(|version| numbers(version).cmp(&numbers(VERSION))) {
            None => "Minion offline",
            Some(Ordering::Less) => "Minion requires update",
            Some(Ordering::Equal) => "Up to date",
            Some(Ordering::Greater) => "Minion newer than master",
        };
        if let Value::Map(group) = groups.entry(label).or_insert(Map::new().into()) {
            group.insert(minion, version.map_or(Value::Bool(false), Value::from));
        }
    }
    Ok(groups.into())
}

fn masters(run: &Run, _: Nothing) -> Result<Return> {
    let alone = || error!("this master shares its store with no other").with_hint("'store' is not set to a database");
    let members = trees::members(run.master, run.master.database().ok_or_else(alone)?)?;
    let (differing, masters) = (trees::differing(&members), members.iter().map(trees::describe).collect::<Value>());
    let retcode = i32::from(!differing.is_empty());
    Ok(Return { retcode, ..Value::from(map! { "masters" => masters, "differing" => differing }).into() })
}
