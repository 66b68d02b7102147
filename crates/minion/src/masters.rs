//! The masters that a minion lists, and which of them it tries when.

use std::time::Duration;

use brine_cache::Digest;
use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::{Error, Result, error};
use brine_wire::{Channel, HEARTBEAT};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::sleep;

use crate::route::{Route, Setback};

/// A master that has neither answered nor failed by then is raced by the next.
const HEAD_START: Duration = Duration::from_secs(2);
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);
const USUAL_FAILBACK: Duration = Duration::from_secs(30);

/// All the settings that decide where the minion connects.
#[derive(Clone, Debug, PartialEq)]
pub struct Masters {
    /// Never empty.
    routes: Vec<Route>,
    policy: Policy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Policy {
    is_distributed: bool,
    is_random: bool,
    failback: Option<Duration>,
    heartbeat: Option<Duration>,
}

/// The order in which one process tries the masters.
pub struct Rota {
    queue: Vec<Route>,
    /// The master to go back to, and how often it is tried.
    pub failback: Option<(Route, Duration)>,
    /// `None` unless it is more frequent than usual.
    pub heartbeat: Option<Duration>,
}

/// A connection to a master that has accepted this minion.
pub struct Dialled {
    pub route: Route,
    pub channel: Channel,
    pub longest_body: usize,
}

impl Masters {
    pub fn of(config: &Config) -> Result<Masters> {
        let (listed, mut routes) = (config.get::<OneOrMany<String>>("master")?.0, Vec::new());
        for master in &listed {
            let route = Route::at(config, master, listed.len() > 1)?;
            if !routes.contains(&route) {
                routes.push(route);
            }
        }
        let policy = match routes.len() {
            0 => return Err(error!("'master' names no master")),
            1 => Policy::default(),
            _ => Policy::of(config)?,
        };
        Ok(Masters { routes, policy })
    }

    /// In the order of the configuration.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    pub fn find(&self, name: &str) -> Option<&Route> {
        self.routes.iter().find(|route| route.to_string() == name)
    }

    /// Whether some master of both knows this minion by the same id and key.
    pub fn overlap(&self, other: &Masters) -> bool {
        self.routes.iter().any(|own| other.routes.iter().any(|route| own.leads_as(route)))
    }

    pub fn not_yet_reached(&self) -> Setback {
        combined(self.routes.iter().map(|route| route.unreachable("no answer")).collect())
    }

    pub fn rota(&self) -> Rota {
        let (Policy { is_distributed, is_random, failback, heartbeat }, mut queue) = (self.policy, self.routes.clone());
        if is_distributed {
            // Ranking all of them also spreads the minions of a lost master evenly over the rest.
            queue.sort_by_cached_key(|route| Digest::of(format!("{} {route}", route.id()).as_bytes()).to_string());
        }
        if is_random {
            fastrand::shuffle(&mut queue[usize::from(failback.is_some())..]);
        }
        Rota { failback: queue.first().cloned().zip(failback), queue, heartbeat }
    }
}

impl std::fmt::Display for Masters {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.routes.iter().map(Route::to_string).collect::<Vec<_>>().join(" or "))
    }
}

impl Policy {
    fn of(config: &Config) -> Result<Policy> {
        let interval =
            |key| config.get(key).map(|span: Duration| (!span.is_zero()).then(|| span.max(SHORTEST_INTERVAL)));
        let alive = interval("master_alive_interval")?;
        let failback = interval("master_failback_interval")?.or(alive).unwrap_or(USUAL_FAILBACK);
        Ok(Policy {
            is_distributed: config.get::<String>("master_type")? == "distributed",
            is_random: config.get("random_master")? || config.get("master_shuffle")?,
            failback: config.get::<bool>("master_failback")?.then_some(failback),
            heartbeat: alive.filter(|alive| *alive < HEARTBEAT),
        })
    }
}

impl Rota {
    /// Tries each master once.
    pub async fn dial(&self) -> Result<Dialled, Setback> {
        race(&self.queue).await
    }

    /// A master whose connection has broken is tried after all others.
    pub fn demote(&mut self, lost: &Route) {
        self.queue.sort_by_key(|route| route == lost);
    }

    /// For a process that connects again and again, and should keep to one master.
    pub fn promote(&mut self, reached: &Route) {
        self.queue.sort_by_key(|route| route != reached);
    }
}

/// The first that accepts this minion, with earlier ones given a head start. No loser has been asked for jobs.
pub async fn race(routes: &[Route]) -> Result<Dialled, Setback> {
    let (mut waiting, mut running, mut setbacks) = (routes.iter().enumerate(), FuturesUnordered::new(), Vec::new());
    loop {
        running.extend(waiting.next().map(|(place, route)| async move { (place, route, route.dial().await) }));
        tokio::select! {
            biased;
            ended = running.next() => match ended {
                Some((_, route, Ok((channel, longest_body)))) => {
                    return Ok(Dialled { route: route.clone(), channel, longest_body });
                }
                Some((place, _, Err(setback))) => setbacks.push((place, setback)),
                None => break,
            },
            () = sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
    setbacks.sort_by_key(|(place, _)| *place);
    Err(combined(setbacks.into_iter().map(|(_, setback)| setback).collect()))
}

/// It is a refusal only if all refuse, since any other master may be back in a moment.
fn combined(setbacks: Vec<Setback>) -> Setback {
    let setbacks = match <[Setback; 1]>::try_from(setbacks) {
        Ok([only]) => return only,
        Err(several) => several,
    };
    let is_refusal = |setback: &Setback| matches!(setback, Setback::Refused(_));
    let all_refuse = setbacks.iter().all(is_refusal);
    let telling = setbacks.iter().position(is_refusal).unwrap_or(0);
    let errors: Vec<Error> = setbacks.into_iter().map(Error::from).collect();
    let reasons: String = errors.iter().map(|error| format!("\n  {}", error.message())).collect();
    let mut error = error!("none of the masters can be used:{reasons}");
    if let Some(hint) = errors.get(telling).and_then(Error::hint) {
        error = error.with_hint(hint);
    }
    if all_refuse { Setback::Refused(error) } else { Setback::Unreachable(error) }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use brine_config::{Flavor, Origin, Role};
    use brine_data::{Map, map};

    use super::*;

    fn rota(id: &str, mut overrides: Map) -> Rota {
        overrides.extend(map! { "id" => id, "master" => vec!["a", "b", "c", "a:4506"] });
        let dir = tempfile::tempdir().unwrap().path().to_owned();
        let config = Config::load(Origin { role: Role::Minion, flavor: Flavor::Brine, dir, overrides }).unwrap();
        Masters::of(&config).unwrap().rota()
    }

    fn order(rota: &Rota) -> String {
        rota.queue.iter().map(|route| route.address().0).collect()
    }

    /// How many of 600 minions have each order.
    fn orders(settings: &Map) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for number in 0..600 {
            *counts.entry(order(&rota(&format!("web{number}"), settings.clone()))).or_default() += 1;
        }
        counts
    }

    #[test]
    fn every_master_gets_its_turn_when_one_after_another_is_lost() {
        let mut rota = rota("web1", Map::new());
        let turns = [(); 4].map(|()| {
            let (tried, lost) = (order(&rota), rota.queue[0].clone());
            rota.demote(&lost);
            tried
        });
        assert_eq!(turns, ["abc", "bca", "cab", "abc"]);
    }

    #[test]
    fn a_fleet_is_spread_as_its_settings_say() {
        fastrand::seed(1);
        let distributed = map! { "master_type" => "distributed" };
        assert_eq!(orders(&distributed), orders(&distributed));
        for settings in [distributed, map! { "random_master" => true }, map! { "master_shuffle" => true }] {
            let counts = orders(&settings);
            assert!(counts.len() == 6 && counts.values().all(|count| (60..140).contains(count)), "{counts:?}");
        }
        let with_first = orders(&map! { "random_master" => true, "master_failback" => true });
        assert_eq!(Vec::from_iter(with_first.into_keys()), ["abc", "acb"]);
    }
}
