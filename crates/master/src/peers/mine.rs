//! Reading and changing the mine. All of it may block.

use std::cell::Cell;
use std::sync::Arc;

use brine_data::{Result, bail, msgpack};
use brine_engine::fleet::peers::{MineChange, MineQuery, MineRequest, Selection};
use brine_store::mine::{Holdings, MineEntry};
use brine_wire::{MinionId, body};

use super::withheld;
use crate::Master;
use crate::keys::KeyState;
use crate::targeting::Survey;

const MOST_NAMES: usize = 1000;
/// `allow_tgt` is parsed for each reader.
const LONGEST_ALLOW_TGT: usize = 64 << 10;

pub fn answer(master: &Master, minion: &MinionId, request: &[u8]) -> Result<Vec<u8>> {
    let limit: usize = master.settings().config.get("max_mine_size")?;
    if request.len() > limit.saturating_add(1 << 20) {
        bail!("{} bytes are over the master's max_mine_size, which is {limit}", request.len());
    }
    match body::decode(request)? {
        MineRequest::Read(query) => read(master, Some(minion), &query),
        MineRequest::Change(wanted) => change(master, minion, wanted, limit).map(|()| Vec::new()),
    }
}

/// A list of `MineFind` in MessagePack, made without unpacking a value. With no `reader` it is the master that reads:
/// `mine_get` does not bind it, and no `allow_tgt` admits it, since what it reads often goes into a pillar.
pub fn read(master: &Master, reader: Option<&MinionId>, query: &MineQuery) -> Result<Vec<u8>> {
    const LIST_OF_THREE: u8 = 0x93;
    const LONG_LIST: u8 = 0xdd;
    if query.names.len() > MOST_NAMES {
        bail!("more than {MOST_NAMES} names are asked for");
    }
    let settings = master.settings();
    let survey = Survey::new(master, &settings);
    let (holders, accepted) = (survey.parse_for_minion(&query.holders)?, master.roster.accepted()?);
    let mut audience = Audience { survey: &survey, reader, last: None };
    let (mut packed, mut count) = (vec![LONG_LIST, 0, 0, 0, 0], 0_u32);
    for name in query.names.iter().filter(|name| reader.is_none_or(|reader| settings.peers.may_read(reader, name))) {
        for (minion, entry) in master.store.mine().named(name)? {
            if accepted.binary_search(&minion).is_err()
                || !audience.is_admitted(&entry)
                || !fits(&survey, &holders, &minion).map_err(withheld)?
            {
                continue;
            }
            packed.push(LIST_OF_THREE);
            packed.extend([&msgpack::encode(name)?[..], &msgpack::encode(&minion)?, &entry.value].concat());
            count += 1;
            if packed.len() > settings.max_return_size {
                bail!("the answer is over the master's max_return_size, which is {} bytes", settings.max_return_size);
            }
        }
    }
    packed[1..5].copy_from_slice(&count.to_be_bytes());
    Ok(packed)
}

/// Judges `allow_tgt` for one reader.
struct Audience<'a> {
    survey: &'a Survey<'a>,
    reader: Option<&'a MinionId>,
    /// Most minions that keep a name give it the same `allow_tgt`.
    last: Option<(Selection, bool)>,
}

impl Audience<'_> {
    /// A target that cannot be read or judged admits nobody.
    fn is_admitted(&mut self, entry: &MineEntry) -> bool {
        let Some(readers) = &entry.readers else { return true };
        let Some(reader) = self.reader else { return false };
        if let Some((_, verdict)) = self.last.as_ref().filter(|(last, _)| last == readers) {
            return *verdict;
        }
        let judged = parse_readers(self.survey, readers).and_then(|target| fits(self.survey, &target, reader));
        let verdict = judged.inspect_err(|error| tracing::warn!("allow_tgt in the mine: {error}")).unwrap_or(false);
        self.last = Some((readers.clone(), verdict));
        verdict
    }
}

fn parse_readers(survey: &Survey, Selection { tgt, tgt_type }: &Selection) -> Result<brine_target::Target> {
    survey.parse(&brine_wire::local::Target::new(tgt_type, tgt.clone()))
}

thread_local! {
    static COMPILING_PILLAR: Cell<bool> = const { Cell::new(false) };
}

/// A pillar that is compiled to judge a target may itself read the mine by pillar. There, nobody fits.
fn fits(survey: &Survey, target: &brine_target::Target, minion: &MinionId) -> Result<bool> {
    if !target.reads_pillar() {
        return survey.matches(target, minion);
    } else if COMPILING_PILLAR.replace(true) {
        return Ok(false);
    }
    let verdict = survey.matches(target, minion);
    COMPILING_PILLAR.set(false);
    verdict
}

fn change(master: &Master, minion: &MinionId, mut change: MineChange, limit: usize) -> Result<()> {
    let put = std::mem::take(&mut change.put);
    if put.len().max(change.remove.len()).max(change.configured.as_ref().map_or(0, Vec::len)) > MOST_NAMES {
        bail!("a minion may keep at most {MOST_NAMES} names");
    }
    let mut entries = Holdings::new();
    for item in put {
        if msgpack::encode(&item.readers)?.len() > LONGEST_ALLOW_TGT {
            bail!("the allow_tgt of '{}' is longer than {LONGEST_ALLOW_TGT} bytes", item.name);
        }
        let (value, configured) = (msgpack::encode(&item.value)?, change.configured.is_some());
        entries.insert(item.name, Arc::new(MineEntry { value, readers: item.readers, configured }));
    }
    master.store.mine().edit(minion, &|holdings| {
        holdings.retain(|name, entry| !change.drops(name, entry.configured));
        holdings.extend(entries.clone());
        // What only takes away is let through, in case the limit has been lowered.
        if entries.is_empty() { Ok(()) } else { check_size(holdings, limit) }
    })?;
    // A key that was deleted meanwhile has had its data dropped already.
    if master.roster.keys.get(KeyState::Accepted, minion)?.is_none() {
        return master.store.mine().forget(minion);
    }
    let settings = master.settings();
    let survey = Survey::new(master, &settings);
    for (name, readers) in entries.iter().filter_map(|(name, entry)| Some((name, entry.readers.as_ref()?))) {
        let context = format!("nobody can read '{name}', because of its allow_tgt");
        parse_readers(&survey, readers).map_err(|error| error.within(context))?;
    }
    Ok(())
}

fn check_size(holdings: &Holdings, limit: usize) -> Result<()> {
    let mut size = 0;
    for (name, entry) in holdings {
        size += name.len() + entry.value.len() + msgpack::encode(&entry.readers)?.len();
    }
    if holdings.len() > MOST_NAMES {
        bail!("a minion may keep at most {MOST_NAMES} names");
    } else if size > limit {
        bail!("this minion would keep {size} bytes, which is over the master's max_mine_size of {limit}");
    }
    Ok(())
}
