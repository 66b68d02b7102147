//! Any store's jobs as one file: a stream of MessagePack values, each a [`Line`].

use std::io::{Read, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

use brine_data::{Context, Result, bail, msgpack};
use brine_wire::{Jid, MinionId, Outcome};
use serde::{Deserialize, Serialize};

use crate::{Record, Store, StoredJob};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    BrineJobs {
        version: u32,
    },
    Job(Box<StoredJob>),
    /// Of the job before it.
    Outcome {
        minion: MinionId,
        outcome: Outcome,
    },
    /// Without it the file has been cut short.
    End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub jobs: usize,
    pub outcomes: usize,
}

pub fn export(store: &dyn Store, mut out: impl Write) -> Result<Counts> {
    const WRITING: fn() -> &'static str = || "cannot write the file";
    let mut write = |line: Line| out.write_all(&msgpack::encode(&line)?).context(WRITING);
    write(Line::BrineJobs { version: VERSION })?;
    let (mut counts, mut written) = (Counts::default(), Ok(()));
    let mut write_job = |job: StoredJob| {
        let jid = job.jid;
        write(Line::Job(Box::new(job)))?;
        counts.jobs += 1;
        for minion in store.ended(jid)? {
            let Some(outcome) = store.outcome(jid, &minion)? else { continue };
            write(Line::Outcome { minion, outcome })?;
            counts.outcomes += 1;
        }
        Ok(())
    };
    store.each_job(&mut |job| {
        written = write_job(job);
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    written.and_then(|()| write(Line::End))?;
    out.flush().context(WRITING).map(|()| counts)
}

/// Jobs arrive closed, so none is ever sent to a minion. Importing a file again adds only what is missing.
pub fn import(store: &dyn Store, input: impl Read) -> Result<Counts> {
    let mut decoder = rmp_serde::Deserializer::new(input);
    decoder.set_max_depth(2 * brine_data::MAX_DEPTH);
    let mut next = || Line::deserialize(&mut decoder).context(|| "it is damaged or cut short");
    match next() {
        Ok(Line::BrineJobs { version: VERSION }) => {}
        Ok(Line::BrineJobs { .. }) => bail!("it was written by a newer version of brine"),
        _ => bail!("it was not written by jobs.export"),
    }
    let (open, mut counts, mut current): (_, _, Option<Jid>) = (store.open_jobs()?, Counts::default(), None);
    loop {
        match (next()?, current) {
            (Line::End, _) => return store.sync().map(|()| counts),
            (Line::Job(job), _) => {
                let (jid, held) = (job.jid, store.job(job.jid)?);
                current = Some(jid).filter(|jid| !open.contains(jid) && held.as_ref().is_none_or(|held| held == &*job));
                if held.is_none() {
                    store.append(&[Record::Job(Arc::from(job)), Record::Closed { jid }])?;
                    counts.jobs += 1;
                }
            }
            (Line::Outcome { minion, outcome }, Some(jid)) if store.packed_outcome(jid, &minion)?.is_none() => {
                store.append(&[Record::Ended {
                    jid,
                    minion,
                    outcome: store.stage(msgpack::encode(&outcome)?.into()),
                }])?;
                counts.outcomes += 1;
            }
            (Line::Outcome { .. } | Line::BrineJobs { .. }, _) => {}
        }
    }
}
