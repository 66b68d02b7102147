//! `mine`, and the part of `cache` that looks after it.

use brine_data::{Args, Arguments, Map, Result, Value, bail, map, msgpack};
use brine_engine::Return;
use brine_engine::fleet::peers::MineQuery;
use brine_store::mine::MineEntry;
use brine_wire::local::{Job, Target, Update};
use brine_wire::{MinionId, Outcome, body};

use super::{Run, Runner, runner};
use crate::dispatch::News;
use crate::peers::mine;
use crate::publish::publish;

pub(super) const RUNNERS: &[Runner] = &[
    runner!("mine.get", get, "What minions keep in the mine under a name, except values that have an allow_tgt."),
    runner!("mine.update", update, "Has minions run mine.update, and waits for them."),
    runner!("cache.mine", all, "All that minions keep in the mine, with each allow_tgt."),
    runner!("cache.clear_mine", clear, "Drops all that minions keep in the mine."),
    runner!("cache.clear_mine_func", clear_one, "Drops what minions keep in the mine under one name."),
];

#[derive(Arguments)]
struct Get {
    tgt: Value,
    /// A name, several with commas between them, or a list.
    fun: Value,
    #[arg(default = "glob")]
    tgt_type: String,
}

#[derive(Arguments)]
struct Whose {
    tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
}

#[derive(Arguments)]
struct Listing {
    #[arg(default = "*")]
    tgt: Value,
    #[arg(default = "glob")]
    tgt_type: String,
}

#[derive(Arguments)]
struct Refresh {
    #[arg(flatten)]
    whose: Whose,
    /// Drops all else that they keep.
    #[arg(default = false)]
    clear: bool,
    /// In place of the configured ones.
    mine_functions: Option<Value>,
}

#[derive(Arguments)]
struct Named {
    #[arg(flatten)]
    whose: Whose,
    /// The name to drop.
    clear_mine_func_flag: String,
}

fn get(run: &Run, Get { tgt, fun, tgt_type }: Get) -> Result<Value> {
    // Whoever else calls it is held to the targets that the gate would let them use.
    if !run.grant.subject().by_owner {
        resolve(run, Whose { tgt: tgt.clone(), tgt_type: tgt_type.clone() })?;
    }
    let query = MineQuery::new(tgt, &fun, &tgt_type);
    Ok(query.arrange(body::decode(&mine::read(run.master, None, &query)?)?).into())
}

fn update(run: &Run, Refresh { whose, clear, mine_functions }: Refresh) -> Result<Return> {
    if mine_functions.is_some() && !run.grant.subject().by_owner {
        bail!("only the master's owner may give mine_functions, since they can be any function");
    }
    let target = Target::new(&whose.tgt_type, whose.tgt);
    let grant = run.grant.extend_to(&run.survey, &target)?;
    let job =
        Job::new(target, "mine.update", Args::named(map! { "clear" => clear, "mine_functions" => mine_functions }));
    let (_, mut follow) = publish(run.master, &run.survey, grant, job, true)?;
    let (mut returns, mut failed) = (Map::new(), false);
    while let Some(news) = follow.as_mut().and_then(|follow| tokio::runtime::Handle::current().block_on(follow.next()))
    {
        match news {
            News::Ended { minion, outcome } => {
                let outcome: Outcome = msgpack::decode(&outcome)?;
                failed |= !outcome.succeeded();
                returns.insert(&minion, outcome.into_return().value);
            }
            News::Other(Update::Silent { minion, .. }) => {
                failed = true;
                returns.insert(&minion, false);
            }
            News::Other(_) => {}
        }
    }
    Ok(Return { retcode: failed.into(), ..Return::from(Value::from(returns)) })
}

fn all(run: &Run, Listing { tgt, tgt_type }: Listing) -> Result<Value> {
    let mut by_minion = Map::new();
    for minion in resolve(run, Whose { tgt, tgt_type })? {
        let mut own = Map::new();
        for (name, entry) in run.master.store.mine().of(&minion)? {
            if entry.readers.is_none() || run.grant.subject().by_owner {
                own.insert(name, shown(&entry)?);
            }
        }
        by_minion.insert(&minion, own);
    }
    Ok(by_minion.into())
}

/// In the wrapping that Salt gives a value with an `allow_tgt`.
fn shown(entry: &MineEntry) -> Result<Value> {
    let value: Value = msgpack::decode(&entry.value)?;
    let Some(readers) = &entry.readers else { return Ok(value) };
    let mut wrapped = map! { "__data__" => value, "__saltmine_acl__" => 1, "allow_tgt" => &readers.tgt };
    wrapped.extend((readers.tgt_type != "glob").then_some(("allow_tgt_type", &readers.tgt_type)));
    Ok(wrapped.into())
}

fn clear(run: &Run, whose: Whose) -> Result<Value> {
    resolve(run, whose)?.iter().try_for_each(|minion| run.master.store.mine().forget(minion))?;
    Ok(true.into())
}

fn clear_one(run: &Run, Named { whose, clear_mine_func_flag: name }: Named) -> Result<Value> {
    for minion in resolve(run, whose)? {
        run.master.store.mine().edit(&minion, &|holdings| {
            holdings.remove(&name);
            Ok(())
        })?;
    }
    Ok(true.into())
}

fn resolve(run: &Run, Whose { tgt, tgt_type }: Whose) -> Result<Vec<MinionId>> {
    Ok(run.grant.extend_to(&run.survey, &Target::new(&tgt_type, tgt))?.into_parts().1.minions)
}
