//! Noticing that masters serve different trees.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brine_data::{Map, Result, Value, map};
use brine_store::Postgres;
use brine_store::postgres::{Member, Trees};

use crate::Master;

const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
/// A large tree is looked at less often.
const RESTS_PER_LOOK: u32 = 50;
const LONGEST_REST: Duration = Duration::from_secs(60);
/// An edit does not reach all masters at the same moment.
const TOLERATED: Duration = Duration::from_secs(5);

/// Which of `states` and `pillar` are not the same on all.
pub fn differing(members: &[Member]) -> Vec<&'static str> {
    let differ = |digest: fn(&Trees) -> &String| {
        let digests: Vec<&String> = members.iter().filter_map(|member| member.trees.as_ref().map(digest)).collect();
        digests.windows(2).any(|pair| pair[0] != pair[1])
    };
    let both = [("states", differ(|trees| &trees.states)), ("pillar", differ(|trees| &trees.pillar))];
    both.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

/// All masters, with this one's trees as they are now. It may block.
pub(crate) fn members(master: &Master, database: &Postgres) -> Result<Vec<Member>> {
    match master.settings().trees.digests() {
        Ok([states, pillar]) => {
            database.report_trees(&Trees { states: states.to_string(), pillar: pillar.to_string() })?
        }
        Err(error) => tracing::debug!("cannot compare the trees with other masters': {error}"),
    }
    database.members()
}

pub(crate) fn describe(member: &Member) -> Map {
    let digest = |digest: fn(&Trees) -> &String| member.trees.as_ref().map(|trees| format!("{:.12}", digest(trees)));
    map! {
        "name" => &member.name,
        "version" => &member.version,
        "local" => member.is_this_one,
        "minions" => member.minions,
        "states" => digest(|trees| &trees.states),
        "pillar" => digest(|trees| &trees.pillar),
    }
}

pub(super) async fn watch(master: Arc<Master>, database: Postgres) {
    let (mut since, mut reported) = (None, Vec::new());
    loop {
        let (began, own) = (Instant::now(), database.clone());
        let looked =
            master.blocking(move |master| Ok((members(master, &own)?, own.has_duty("comparing trees")?))).await;
        let took = began.elapsed();
        if let Ok((members, is_our_duty)) = looked {
            let differing = differing(&members);
            since = since.or(Some(began)).filter(|_| !differing.is_empty());
            if differing != reported && since.is_none_or(|since| since.elapsed() >= TOLERATED) {
                report(&master, &members, &differing, is_our_duty);
                reported = differing;
            }
        }
        tokio::time::sleep((took * RESTS_PER_LOOK).clamp(BETWEEN_LOOKS, LONGEST_REST)).await;
    }
}

fn report(master: &Master, members: &[Member], differing: &[&str], with_event: bool) {
    match differing {
        [] => tracing::warn!("the masters' trees are the same again"),
        _ => tracing::warn!(
            "the masters' trees differ in {}, so what a minion gets depends on its master; see manage.masters",
            differing.join(" and ")
        ),
    }
    if with_event {
        let masters: Value = members.iter().map(describe).collect();
        master.bus.fire("brine/masters/trees", map! { "differing" => differing.to_vec(), "masters" => masters });
    }
}
