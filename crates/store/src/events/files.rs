//! The event log as small files that are appended to and dropped whole.
//!
//! A file is named after the number that precedes its events, and starts with [`MAGIC`]. Each run of the master
//! starts a new file, so nothing is ever written behind a torn entry.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use brine_data::{Context, Result, bail};
use brine_system::private::{self, Durability};
use brine_wire::time::calendar_micros;
use bytes::{Buf, Bytes};
use parking_lot::Mutex;

use super::packing::{read_entry, write_entry};
use super::{Entry, EventLog};
use crate::Retention;

const FAMILY: &[u8] = b"brine events ";
const MAGIC: &[u8] = b"brine events 1\n";
/// Holds the last number, from an orderly stop until the next start.
const CLOSED: &str = "closed";
const BOOKMARK: &str = "reactor";
/// A reader takes a whole file at a time.
const LARGEST_FILE: u64 = 1 << 20;
/// A file holds at most this part of the size or age that is kept.
const PARTS: u32 = 8;
/// More events than a file and the master's memory can hold, for when the clock has been set back.
const LEAP: u64 = 1 << 24;

pub struct EventFiles {
    folder: PathBuf,
    opened_after: u64,
    /// From the oldest, and never empty. It is not held while the disk is waited for.
    segments: Mutex<VecDeque<Segment>>,
    writer: Mutex<Writer>,
    bookmark: Mutex<Option<File>>,
}

#[derive(Clone, Copy)]
struct Segment {
    after: u64,
    size: u64,
    written: SystemTime,
}

struct Writer {
    /// `None` after a failed write.
    file: Option<File>,
    begun: SystemTime,
    last: u64,
}

impl EventFiles {
    pub fn open(folder: &Path) -> Result<EventFiles> {
        private::create_dir(folder)?;
        let segments = list(folder)?;
        let newest = segments.back().map_or(0, |segment| segment.after);
        check_version(&segment_path(folder, newest))?;
        // Counting from the clock keeps numbers unique even when the files are gone.
        let fresh = || calendar_micros().unsigned_abs().max(newest.saturating_add(LEAP));
        let last = read_number(&folder.join(CLOSED)).filter(|last| *last >= newest).unwrap_or_else(fresh);
        remove(&folder.join(CLOSED))?;
        let log = EventFiles {
            folder: folder.to_owned(),
            opened_after: last,
            segments: Mutex::new(segments),
            writer: Mutex::new(Writer { file: None, begun: SystemTime::now(), last }),
            bookmark: Mutex::default(),
        };
        log.begin_file(&mut log.writer.lock())?;
        private::sync_folder(folder)?;
        Ok(log)
    }

    fn begin_file(&self, writer: &mut Writer) -> Result<()> {
        let (path, now) = (segment_path(&self.folder, writer.last), SystemTime::now());
        writer.file = None;
        // A file of this name can hold no whole entry.
        private::write(&path, MAGIC, Durability::Cached)?;
        let mut segments = self.segments.lock();
        segments.pop_back_if(|newest| newest.after == writer.last);
        segments.push_back(Segment { after: writer.last, size: 0, written: now });
        drop(segments);
        (writer.file, writer.begun) = (Some(private::open_log(&path)?), now);
        Ok(())
    }

    fn newest(&self) -> Option<Segment> {
        self.segments.lock().back().copied()
    }

    /// Writes as many entries as the present file has room for, and at least one.
    fn fill(&self, writer: &mut Writer, entries: &mut &[Entry], room: u64) -> Result<()> {
        let (mut bytes, path) = (Vec::new(), self.folder.display());
        while (bytes.len() as u64) < room
            && let Some(entry) = entries.split_off_first()
        {
            write_entry(&mut bytes, entry)?;
            writer.last = entry.number;
        }
        if let Some(newest) = self.segments.lock().back_mut() {
            (newest.size, newest.written) = (newest.size + bytes.len() as u64, SystemTime::now());
        }
        let Some(mut file) = writer.file.take() else { bail!("no file is open in {path}") };
        file.write_all(&bytes).context(|| format!("cannot write in {path}"))?;
        writer.file = Some(file);
        Ok(())
    }

    fn drop_oldest(&self, retention: Retention) -> Result<()> {
        let mut segments = self.segments.lock();
        let (mut size, mut dropped) = (segments.iter().map(|segment| segment.size).sum::<u64>(), Vec::new());
        while segments.len() > 1
            && let Some(oldest) =
                segments.pop_front_if(|oldest| size > retention.bytes || is_older(oldest.written, retention.age))
        {
            size -= oldest.size;
            dropped.push(oldest.after);
        }
        drop(segments);
        dropped.into_iter().try_for_each(|after| remove(&segment_path(&self.folder, after)))
    }
}

impl EventLog for EventFiles {
    fn opened_after(&self) -> u64 {
        self.opened_after
    }

    fn floor(&self) -> u64 {
        self.segments.lock().front().map_or(self.opened_after, |oldest| oldest.after)
    }

    fn append(&self, mut entries: &[Entry], retention: Retention) -> Result<()> {
        let largest = (retention.bytes / u64::from(PARTS)).clamp(1, LARGEST_FILE);
        let mut writer = self.writer.lock();
        while !entries.is_empty() {
            let mut size = self.newest().map_or(0, |newest| newest.size);
            let is_old = size > 0 && is_older(writer.begun, retention.age.map(|age| age / PARTS));
            if writer.file.is_none() || size >= largest || is_old {
                self.begin_file(&mut writer)?;
                self.drop_oldest(retention)?;
                size = 0;
            }
            self.fill(&mut writer, &mut entries, largest - size)?;
        }
        Ok(())
    }

    fn read(&self, after: u64) -> Result<Vec<Entry>> {
        let names: Vec<u64> = self.segments.lock().iter().map(|segment| segment.after).collect();
        let first = names.partition_point(|name| *name <= after).saturating_sub(1);
        for path in names[first..].iter().map(|name| segment_path(&self.folder, *name)) {
            let mut bytes = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                read => Bytes::from(read.context(|| format!("cannot read {}", path.display()))?),
            };
            bytes.advance(MAGIC.len().min(bytes.len()));
            let entries: Vec<Entry> =
                std::iter::from_fn(|| read_entry(&mut bytes)).filter(|entry| entry.number > after).collect();
            if !entries.is_empty() {
                return Ok(entries);
            }
        }
        Ok(Vec::new())
    }

    fn prune(&self, retention: Retention) -> Result<()> {
        let mut writer = self.writer.lock();
        if self.newest().is_some_and(|newest| newest.size > 0 && is_older(newest.written, retention.age)) {
            self.begin_file(&mut writer)?;
        }
        self.drop_oldest(retention)
    }

    fn close(&self, last: u64) -> Result<()> {
        private::write(&self.folder.join(CLOSED), &number_record(last), Durability::Synced)
    }

    fn bookmark(&self) -> Option<u64> {
        read_number(&self.folder.join(BOOKMARK))
    }

    fn set_bookmark(&self, number: Option<u64>) -> Result<()> {
        let (path, mut held) = (self.folder.join(BOOKMARK), self.bookmark.lock());
        let (file, Some(number)) = (held.take(), number) else { return remove(&path) };
        let file = held.insert(file.map_or_else(|| private::open(&path), Ok)?);
        let written = file.rewind().and_then(|()| file.write_all(&number_record(number)));
        written.context(|| format!("cannot write {}", path.display()))
    }
}

fn segment_path(folder: &Path, after: u64) -> PathBuf {
    folder.join(format!("{after:020}.log"))
}

fn list(folder: &Path) -> Result<VecDeque<Segment>> {
    let entries = fs::read_dir(folder).context(|| format!("cannot list {}", folder.display()))?;
    let segment = |entry: fs::DirEntry| {
        let (after, metadata) =
            (entry.file_name().to_str()?.strip_suffix(".log")?.parse().ok()?, entry.metadata().ok()?);
        Some(Segment { after, size: metadata.len(), written: metadata.modified().ok()? })
    };
    let mut segments: Vec<Segment> = entries.flatten().filter_map(segment).collect();
    segments.sort_unstable_by_key(|segment| segment.after);
    Ok(segments.into())
}

fn check_version(path: &Path) -> Result<()> {
    let mut magic = [0; MAGIC.len()];
    let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    if is_read && magic != MAGIC && magic.starts_with(FAMILY) {
        bail!("{} was written by a newer version of brine", path.display());
    }
    Ok(())
}

fn is_older(time: SystemTime, age: Option<Duration>) -> bool {
    age.is_some_and(|age| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.context(|| format!("cannot remove {}", path.display())),
    }
}

/// Of one length, so that it can be written over the last.
fn number_record(number: u64) -> Vec<u8> {
    [MAGIC, format!("{number:020}\n").as_bytes()].concat()
}

fn read_number(path: &Path) -> Option<u64> {
    str::from_utf8(fs::read(path).ok()?.strip_prefix(MAGIC)?).ok()?.strip_suffix('\n')?.parse().ok()
}
