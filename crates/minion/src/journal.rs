//! A file for each job, from before it starts until the master has stored its outcome.
//!
//! The process that runs the job holds a lock on the file, so anyone can tell whether it is alive, even after a
//! restart of the daemon. The file is [`MAGIC`] and then parts: a kind, a length in four bytes, and the contents.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use brine_config::Config;
use brine_data::{Context, Result, error, msgpack};
use brine_system::portable::FileExt;
use brine_system::{lock, private};
use brine_wire::{Jid, Outcome};
use bytes::Bytes;

const MAGIC: &[u8] = b"brine job 1\n";
const HEADER: usize = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Part {
    /// The `JobSpec`.
    Spec = b's',
    /// What the daemon tells its worker.
    Brief = b'b',
    Pid = b'p',
    /// Someone is about to kill the job. It has no contents.
    Killed = b'k',
    Outcome = b'o',
    /// The master is not to hear of the job. It has no contents.
    Unreported = b'u',
    /// The master that sent the job, as `host:port`.
    Sender = b'm',
}

pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    /// The jobs that the daemon answers for.
    pub fn of_daemon(config: &Config) -> Journal {
        Journal { folder: config.state_dir().join("jobs") }
    }

    /// The jobs that `call` runs by itself. They are listed only so that they can be seen and stopped.
    pub fn of_calls(config: &Config) -> Journal {
        Journal { folder: config.state_dir().join("calls") }
    }

    /// The entry is locked for as long as it, or a copy of its descriptor, stays open.
    pub fn create(&self, jid: Jid, parts: &[(Part, &[u8])]) -> Result<Entry> {
        private::create_dir(&self.folder)?;
        let mut bytes = MAGIC.to_vec();
        for (part, contents) in parts {
            frame(&mut bytes, *part, contents)?;
        }
        let mut file = lock::create_held(&self.path(jid))?;
        let written = file.write_all(&bytes);
        written.context(|| format!("cannot write {}", self.path(jid).display())).inspect_err(|_| self.remove(jid))?;
        Ok(Entry(file))
    }

    pub fn open(&self, jid: Jid) -> Result<Entry> {
        let opened = File::options().read(true).append(true).open(self.path(jid));
        opened.map(Entry).context(|| format!("cannot open {}", self.path(jid).display()))
    }

    /// From the oldest.
    pub fn list(&self) -> Vec<Jid> {
        let files = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut jids: Vec<Jid> = files.filter_map(|file| file.file_name().to_str()?.parse().ok()).collect();
        jids.sort_unstable();
        jids
    }

    /// Makes a new entry survive a power cut.
    pub fn sync(&self, entry: &Entry) -> Result<()> {
        private::sync_folder(&self.folder)?;
        entry.0.sync_data().context(|| "cannot write the job's journal to disk")
    }

    pub fn remove(&self, jid: Jid) {
        if let Err(error) = fs::remove_file(self.path(jid)) {
            tracing::debug!("cannot remove {}: {error}", self.path(jid).display());
        }
    }

    fn path(&self, jid: Jid) -> PathBuf {
        self.folder.join(jid.to_string())
    }
}

pub struct Entry(pub File);

impl Entry {
    pub fn append(&self, part: Part, contents: &[u8]) -> Result<()> {
        let mut bytes = Vec::with_capacity(HEADER + contents.len());
        frame(&mut bytes, part, contents)?;
        (&self.0).write_all(&bytes).context(|| "cannot write to the job's journal")
    }

    /// The first part of that kind, if it is whole.
    pub fn read(&self, part: Part) -> Option<Bytes> {
        let (size, mut offset) = (self.size(), MAGIC.len() as u64);
        loop {
            let mut header = [0; HEADER];
            self.0.read_exact_at(&mut header, offset).ok()?;
            let [kind, length @ ..] = header;
            let (start, length) = (offset + HEADER as u64, u32::from_be_bytes(length));
            offset = Some(start + u64::from(length)).filter(|end| *end <= size)?;
            if kind == part as u8 {
                let mut contents = vec![0; length as usize];
                return self.0.read_exact_at(&mut contents, start).ok().map(|()| contents.into());
            }
        }
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    pub fn pid(&self) -> Option<u32> {
        Some(u32::from_be_bytes(*self.read(Part::Pid)?.first_chunk()?))
    }

    pub fn is_running(&self) -> bool {
        lock::is_held(&self.0)
    }

    pub fn wait_for_end(&self) {
        lock::wait_until_released(&self.0);
    }

    /// How a job that is no longer running has ended, in MessagePack.
    pub fn outcome(&self) -> Bytes {
        self.read(Part::Outcome).unwrap_or_else(|| match self.read(Part::Killed) {
            Some(_) => pack(&Outcome::Killed),
            None => pack(&Outcome::Interrupted { reason: "its process ended without a return".to_owned() }),
        })
    }
}

/// An outcome that cannot be encoded becomes a failure that says so.
pub fn pack(outcome: &Outcome) -> Bytes {
    let packed = msgpack::encode(outcome).or_else(|error| msgpack::encode(&Outcome::Returned(error.into())));
    packed.unwrap_or_default().into()
}

/// Puts a failure in the place of an outcome that the master would refuse.
pub fn within_limit(outcome: Bytes, limit: usize) -> Bytes {
    if outcome.len() <= limit {
        return outcome;
    }
    let error = error!("the job ran, but its return of {} bytes is over the limit of {limit}", outcome.len());
    pack(&Outcome::Returned(error.with_hint("return less, or raise max_return_size on the master").into()))
}

fn frame(out: &mut Vec<u8>, part: Part, contents: &[u8]) -> Result<()> {
    let length = u32::try_from(contents.len()).context(|| "too large for the journal")?;
    out.push(part as u8);
    out.extend(length.to_be_bytes());
    out.extend(contents);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_cut_off_anywhere_never_yields_part_of_an_outcome() {
        let folder = tempfile::tempdir().unwrap();
        let (journal, jid) = (Journal { folder: folder.path().join("jobs") }, Jid::for_master());
        let returned = Outcome::Returned(brine_data::Value::from("done").into());
        let entry = journal.create(jid, &[(Part::Spec, b"spec")]).unwrap();
        entry.append(Part::Outcome, &pack(&returned)).unwrap();
        assert!(journal.open(jid).unwrap().is_running());
        drop(entry);

        let entry = journal.open(jid).unwrap();
        assert!(!entry.is_running());
        assert_eq!(msgpack::decode::<Outcome>(&entry.outcome()).unwrap(), returned);
        for length in (0..entry.size()).rev() {
            entry.0.set_len(length).unwrap();
            assert_eq!(msgpack::decode::<Outcome>(&entry.outcome()).unwrap().name(), "interrupted");
        }
    }
}
