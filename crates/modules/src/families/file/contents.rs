//! What a file is to hold. Large contents are compared and copied as streams.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use brine_cache::{Digest, FileInfo, LARGEST_KEPT};
use brine_data::{Context, Result};
use brine_system::fs::{self, Replacing, Status};

use super::{diff, paths};
use crate::sources::{Fetching, Source};
use crate::{Reader, Writer};

const BUFFER: usize = 128 * 1024;

pub(crate) enum Contents {
    Bytes(Vec<u8>),
    /// Known by size and hash, and fetched only if the file differs.
    Tree(Source, FileInfo),
    /// A local file or a download. With a checksum it too is fetched only if the file differs.
    Other(Source, Fetching),
}

impl Contents {
    pub fn of(job: &Reader, source: Source, fetching: Fetching) -> Result<Contents> {
        match source {
            Source::Tree { .. } => {
                let info = source.info(job)?.ok_or_else(|| source.not_found())?;
                Ok(Contents::Tree(source, info))
            }
            _ => Ok(Contents::Other(source, fetching)),
        }
    }

    /// Whether the regular file at `path` holds exactly this.
    pub fn is_in(&self, job: &Reader, path: &Path, status: &Status) -> Result<bool> {
        let unreadable = || format!("cannot read {}", path.display());
        let size = match self {
            Contents::Bytes(bytes) => bytes.len() as u64,
            Contents::Tree(_, info) => info.size,
            Contents::Other(_, Fetching { checksum: Some(checksum), .. }) => return checksum.matches(path),
            Contents::Other(..) => return self.is_read_from(job, path),
        };
        if size != status.size {
            return Ok(false);
        }
        let Some(file) = fs::open(path)? else { return Ok(false) };
        let file = BufReader::with_capacity(size.min(BUFFER as u64) as usize, file.take(size));
        match self {
            Contents::Tree(_, info) => Ok(Digest::of_reader(file).context(unreadable)? == info.digest),
            Contents::Bytes(bytes) => are_equal(&bytes[..], file).context(unreadable),
            Contents::Other(..) => Ok(false),
        }
    }

    /// Sizes are not trusted here: a source under `/proc` has none.
    fn is_read_from(&self, job: &Reader, path: &Path) -> Result<bool> {
        let Some(file) = fs::open(path)? else { return Ok(false) };
        are_equal(self.open(job)?, BufReader::with_capacity(BUFFER, file))
            .context(|| format!("cannot compare {} with its source", path.display()))
    }

    /// Finds out now, as a dry run should, whether a source that is not in the tree can be had.
    pub fn check_available(&self, job: &Reader) -> Result<()> {
        if let Contents::Other(source, fetching) = self {
            source.fetch(job, fetching)?;
        }
        Ok(())
    }

    /// All of it, unless it is too large to show.
    pub fn for_diff(&self, job: &Reader) -> Result<Option<Vec<u8>>> {
        if matches!(self, Contents::Tree(_, info) if info.size > diff::LARGEST) {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        self.open(job)?.take(diff::LARGEST + 1).read_to_end(&mut bytes).context(|| "cannot read the source")?;
        Ok(Some(bytes).filter(|bytes| bytes.len() as u64 <= diff::LARGEST))
    }

    /// The source's own mode, for `mode: keep`. A download has none.
    pub fn mode_of(job: &Reader, source: &Source) -> Result<Option<u32>> {
        match source {
            Source::Local(path) => Ok(Some(paths::existing(path, fs::Links::Follow)?.mode)),
            _ => Ok(source.info(job)?.map(|info| info.mode)),
        }
    }

    /// Writes the file unless it holds this already.
    pub fn put(&self, job: &Writer, path: &Path) -> Result<()> {
        match fs::status(path, fs::Links::Follow)? {
            Some(status) if status.is_file() && self.is_in(job, path, &status)? => Ok(()),
            _ => self.write(job, path, Replacing::default()).map(drop),
        }
    }

    pub fn write(&self, job: &Writer, path: &Path, how: Replacing) -> Result<Status> {
        if let Contents::Tree(Source::Tree { environment, path: name }, info) = self
            && info.size > LARGEST_KEPT
        {
            return fs::replace_with(job.permit(), path, how, |file| {
                let streamed = job.files().stream(environment, name, file);
                let reader = streamed.and_then(|streamed| (!streamed).then(|| self.open(job)).transpose());
                let reader = reader.map_err(|error| io::Error::other(error.to_string()))?;
                reader.map_or(Ok(()), |reader| self.copy(reader, file))
            });
        }
        let reader = self.open(job)?;
        fs::replace_with(job.permit(), path, how, |file| self.copy(reader, file))
    }

    fn copy(&self, mut reader: impl Read, file: &mut File) -> io::Result<()> {
        match self {
            Contents::Bytes(bytes) => file.write_all(bytes),
            Contents::Tree(source, info) if Digest::copying(&mut reader, &mut *file)? != info.digest => {
                Err(io::Error::other(format!("{source} changed while it was being copied")))
            }
            Contents::Tree(..) => Ok(()),
            Contents::Other(..) => io::copy(&mut reader, file).map(drop),
        }
    }

    fn open(&self, job: &Reader) -> Result<BufReader<Box<dyn Read + '_>>> {
        let (reader, size): (Box<dyn Read>, u64) = match self {
            Contents::Bytes(bytes) => (Box::new(&bytes[..]), bytes.len() as u64),
            Contents::Tree(source, info) => {
                (Box::new(source.open(&source.fetch(job, &Fetching::default())?)?), info.size)
            }
            Contents::Other(source, fetching) => (Box::new(source.open(&source.fetch(job, fetching)?)?), u64::MAX),
        };
        Ok(BufReader::with_capacity(size.clamp(1, BUFFER as u64) as usize, reader))
    }
}

fn are_equal(mut one: impl BufRead, mut other: impl BufRead) -> io::Result<bool> {
    loop {
        let (left, right) = (one.fill_buf()?, other.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}
