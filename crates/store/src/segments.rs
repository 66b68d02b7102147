//! The record: numbered files that are only ever appended to, and dropped whole.
//!
//! A file starts with [`MAGIC`]. An entry is its length, a CRC-32, the length of its key, the key and the value.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use brine_data::{Context, Result, bail, error};
use brine_system::portable::FileExt;
use brine_system::private::{self, Durability};

const FAMILY: &[u8] = b"brine jobs ";
const MAGIC: &[u8] = b"brine jobs 1\n";
pub const FIRST_OFFSET: u64 = MAGIC.len() as u64;
const HEADER: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub segment: u64,
    pub offset: u64,
}

pub struct Entry {
    bytes: Vec<u8>,
    value_starts: usize,
}

impl Entry {
    pub fn key(&self) -> &[u8] {
        &self.bytes[2..self.value_starts]
    }

    pub fn value(&self) -> &[u8] {
        &self.bytes[self.value_starts..]
    }
}

pub fn write_entry(out: &mut Vec<u8>, key: &[u8], value: &[u8]) -> Result<()> {
    let key_length = u16::try_from(key.len()).context(|| "a record's key is too long")?.to_be_bytes();
    let length = u32::try_from(2 + key.len() + value.len()).context(|| "a record is too large to store")?;
    let mut checksum = crc32fast::Hasher::new();
    [&key_length, key, value].into_iter().for_each(|part| checksum.update(part));
    for part in [&length.to_be_bytes(), &checksum.finalize().to_be_bytes(), &key_length[..], key, value] {
        out.extend(part);
    }
    Ok(())
}

/// `None` for an entry that is cut short or damaged.
fn read_entry(reader: &mut impl Read) -> io::Result<Option<Entry>> {
    let (mut length, mut checksum) = ([0; 4], [0; 4]);
    match reader.read_exact(&mut length).and_then(|()| reader.read_exact(&mut checksum)) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    let length = u32::from_be_bytes(length);
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    reader.take(length.into()).read_to_end(&mut bytes)?;
    let intact = bytes.len() == length as usize && crc32fast::hash(&bytes) == u32::from_be_bytes(checksum);
    let value_starts = bytes.first_chunk().map(|length| 2 + usize::from(u16::from_be_bytes(*length)));
    Ok(value_starts.filter(|at| intact && *at <= bytes.len()).map(|value_starts| Entry { bytes, value_starts }))
}

pub struct Segments {
    folder: PathBuf,
}

impl Segments {
    pub fn open(folder: &Path) -> Result<Segments> {
        private::create_dir(folder)?;
        Ok(Segments { folder: folder.to_owned() })
    }

    pub fn path(&self, segment: u64) -> PathBuf {
        self.folder.join(format!("{segment:010}.log"))
    }

    /// From the oldest.
    pub fn list(&self) -> Result<Vec<u64>> {
        let entries = fs::read_dir(&self.folder).context(|| format!("cannot list {}", self.folder.display()))?;
        let number = |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(".log")?.parse().ok();
        let mut segments: Vec<u64> = entries.flatten().filter_map(number).collect();
        segments.sort_unstable();
        Ok(segments)
    }

    pub fn metadata(&self, segment: u64) -> Result<fs::Metadata> {
        fs::metadata(self.path(segment)).context(|| self.reading(segment))
    }

    pub fn create(&self, segment: u64) -> Result<File> {
        private::write(&self.path(segment), MAGIC, Durability::Synced)?;
        private::open(&self.path(segment))
    }

    /// `None` if its segment has been dropped.
    pub fn read(&self, at: Position) -> Result<Option<Entry>> {
        let mut file = match File::open(self.path(at.segment)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.context(|| self.reading(at.segment))?,
        };
        let entry = file.seek(SeekFrom::Start(at.offset)).and_then(|_| read_entry(&mut BufReader::new(file)));
        let damaged = || error!("{} is damaged at byte {}", self.path(at.segment).display(), at.offset);
        entry.context(|| self.reading(at.segment))?.ok_or_else(damaged).map(Some)
    }

    /// Visits the entries of one segment from `from` on, and returns where the last intact one ends.
    pub fn scan(&self, from: Position, mut visit: impl FnMut(Position, &Entry) -> Result<()>) -> Result<Position> {
        let reading = || self.reading(from.segment);
        let mut file = File::open(self.path(from.segment)).context(reading)?;
        let mut magic = [0; MAGIC.len()];
        if file.read_exact_at(&mut magic, 0).is_ok() && magic != MAGIC && magic.starts_with(FAMILY) {
            bail!("{} was written by a newer version of brine", self.path(from.segment).display());
        }
        file.seek(SeekFrom::Start(from.offset)).context(reading)?;
        let (mut reader, mut at) = (BufReader::new(file), from);
        while let Some(entry) = read_entry(&mut reader).context(reading)? {
            visit(at, &entry)?;
            at.offset += (HEADER + entry.bytes.len()) as u64;
        }
        Ok(at)
    }

    fn reading(&self, segment: u64) -> String {
        format!("cannot read {}", self.path(segment).display())
    }
}
