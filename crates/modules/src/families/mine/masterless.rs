//! The mine of a minion without a master: one file, which only that minion reads.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use brine_data::{Context, Map, Result, Value, msgpack, path};
use brine_system::private::{self, Durability};
use brine_target::Target;

use crate::families::matching::ThisMinion;
use crate::fleet::peers::{MineChange, MineFind, MineQuery, Selection};
use crate::{Reader, Writer};

/// By name: the value, and whether it came from `mine_functions`.
type Kept = BTreeMap<String, (Value, bool)>;

pub(super) fn read(job: &Reader, id: &str, query: &MineQuery) -> Result<Vec<MineFind>> {
    let mut kept = load(job)?;
    let find = |name: &String| Some((name.clone(), id.to_owned(), kept.remove(name)?.0));
    let finds: Vec<_> = query.names.iter().filter_map(find).collect();
    Ok(if finds.is_empty() || fits(job, &query.holders)? { finds } else { Vec::new() })
}

pub(super) fn change(job: &Writer, change: MineChange) -> Result<()> {
    let lock = private::open(&file(job).with_extension("lock"))?;
    lock.lock().context(|| "cannot lock the mine")?;
    let mut kept = if change.clear { Kept::new() } else { load(job)? };
    kept.retain(|name, (_, was_configured)| !change.drops(name, *was_configured));
    kept.extend(change.put.into_iter().map(|item| (item.name, (item.value, change.configured.is_some()))));
    private::write(&file(job), &msgpack::encode(&kept)?, Durability::Synced)
}

fn fits(job: &Reader, Selection { tgt, tgt_type }: &Selection) -> Result<bool> {
    let nodegroups = job.option::<Option<Map>>("nodegroups")?.unwrap_or_default();
    Target::parse(tgt, tgt_type, path::DELIMITER, &nodegroups)?.matches(&ThisMinion::new(job, None)?)
}

/// The digit is the format's version.
fn file(job: &Reader) -> PathBuf {
    job.config().state_dir().join("mine-1")
}

fn load(job: &Reader) -> Result<Kept> {
    match std::fs::read(file(job)) {
        // A user who may not look there cannot have stored anything either.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => Ok(Kept::new()),
        read => msgpack::decode(&read.context(|| format!("cannot read {}", file(job).display()))?)
            .map_err(|error| error.within(file(job).display()).with_hint("mine.flush starts the mine anew")),
    }
}
