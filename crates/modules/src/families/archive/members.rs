//! Reading the entries of an archive, one after the other.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use brine_data::{Context, FromValue, Result, Value, bail, error};
use brine_system::process::Command;
use serde::{Deserialize, Serialize};

use crate::families::cmd::split_words;
use crate::families::file::encoding::Encoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Tar,
    Zip,
}

impl Format {
    pub fn guess(file_name: &str) -> Result<Format> {
        const TAR: [&str; 8] = ["tar", "tgz", "tbz", "tbz2", "txz", "tlz", "tzst", "taz"];
        let name = file_name.to_ascii_lowercase();
        let mut endings = name.rsplit('.');
        match (endings.next().unwrap_or_default(), endings.next()) {
            ("zip", _) => Ok(Format::Zip),
            (last, before) if TAR.contains(&last) || before == Some("tar") => Ok(Format::Tar),
            _ => {
                Err(error!("the name '{file_name}' does not tell the format")
                    .with_hint("set archive_format to tar or zip"))
            }
        }
    }
}

impl FromValue for Format {
    fn from_value(value: Value) -> Result<Format> {
        match String::from_value(value)?.to_ascii_lowercase().as_str() {
            "tar" => Ok(Format::Tar),
            "zip" => Ok(Format::Zip),
            _ => bail!("brine reads the formats tar and zip"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Kind {
    File,
    Directory,
    Link,
    /// With the name of the earlier entry.
    HardLink(String),
    Fifo,
    Character(u32, u32),
    Block(u32, u32),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Member {
    /// As the archive has it. That of a directory ends in a slash.
    pub name: String,
    pub kind: Kind,
    pub encrypted: bool,
}

/// The rest of an entry, which only unpacking needs.
pub(super) struct Details<'a> {
    pub mode: Option<u32>,
    /// The name and the id of the user, then of the group.
    pub owner: Option<[(String, u32); 2]>,
    pub modified: Option<u64>,
    /// For a link, its target.
    pub contents: &'a mut dyn Read,
}

pub(super) struct Archive {
    pub path: PathBuf,
    pub format: Format,
    pub password: Option<String>,
    /// A command that is given the file and prints the plain tar archive.
    pub decompressor: Option<String>,
}

type Visitor<'a> = &'a mut dyn FnMut(Member, Details<'_>) -> Result<()>;

impl Archive {
    pub fn members(&self) -> Result<Vec<Member>> {
        if self.format == Format::Zip {
            let mut zip = self.open_zip()?;
            return (0..zip.len()).map(|index| zip_member(&zip.by_index_raw(index).context(damaged)?)).collect();
        }
        let mut members = Vec::new();
        self.visit(&mut |member, _| {
            members.push(member);
            Ok(())
        })?;
        Ok(members)
    }

    pub fn visit(&self, visitor: Visitor<'_>) -> Result<()> {
        match self.format {
            Format::Tar => self.visit_tar(visitor),
            Format::Zip => self.visit_zip(visitor),
        }
    }

    fn visit_tar(&self, visitor: Visitor<'_>) -> Result<()> {
        let mut tar = tar::Archive::new(self.decompressed()?);
        for entry in tar.entries().context(damaged)? {
            let mut entry = entry.context(damaged)?;
            let header = entry.header().clone();
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            let mut name = text(&entry.path_bytes())?;
            let Some(kind) = tar_kind(&header, &name, &target)? else { continue };
            if kind == Kind::Directory && !name.ends_with('/') {
                name.push('/');
            }
            let account = |name: Option<&[u8]>, id: io::Result<u64>| {
                (String::from_utf8_lossy(name.unwrap_or_default()).into_owned(), id.map_or(0, |id| id as u32))
            };
            let owner =
                [account(header.username_bytes(), header.uid()), account(header.groupname_bytes(), header.gid())];
            let (size, mut link) = (entry.size(), &target[..]);
            let mut whole = Whole { reader: &mut entry, left: size };
            let contents: &mut dyn Read = if kind == Kind::Link { &mut link } else { &mut whole };
            let details =
                Details { mode: header.mode().ok(), owner: Some(owner), modified: header.mtime().ok(), contents };
            visitor(Member { name, kind, encrypted: false }, details)?;
        }
        Ok(())
    }

    fn visit_zip(&self, visitor: Visitor<'_>) -> Result<()> {
        let mut zip = self.open_zip()?;
        for index in 0..zip.len() {
            let entry = match &self.password {
                Some(password) => zip.by_index_decrypt(index, password.as_bytes()),
                None => zip.by_index(index),
            };
            let mut entry = entry.context(damaged)?;
            let (member, mode) = (zip_member(&entry)?, entry.unix_mode().filter(|mode| mode & 0o7777 != 0));
            visitor(member, Details { mode, owner: None, modified: None, contents: &mut entry })?;
        }
        Ok(())
    }

    fn open(&self) -> Result<BufReader<File>> {
        let file = File::open(&self.path).context(|| format!("cannot read {}", self.path.display()))?;
        Ok(BufReader::with_capacity(128 * 1024, file))
    }

    fn open_zip(&self) -> Result<zip::ZipArchive<BufReader<File>>> {
        zip::ZipArchive::new(self.open()?).context(damaged)
    }

    /// The compression is known by the first bytes, whatever the name says.
    fn decompressed(&self) -> Result<Box<dyn Read>> {
        let mut file = self.open()?;
        let line = match file.fill_buf().context(damaged)? {
            [0x1f, 0x8b, ..] => return Ok(Box::new(flate2::bufread::MultiGzDecoder::new(file))),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => return Ok(Box::new(bzip2::bufread::MultiBzDecoder::new(file))),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => return Ok(Box::new(lzma_rust2::XzReader::new(file, true))),
            start if start.get(257..262) == Some(b"ustar") => None,
            _ if self.decompressor.is_some() => self.decompressor.as_deref(),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("zstd --decompress --stdout"),
            [0x5d, 0, 0, ..] => Some("xz --decompress --stdout --format=lzma"),
            [0x1f, 0x9d, ..] => Some("gzip --decompress --stdout"),
            _ => None,
        };
        let file = line.map_or(Ok(file), |line| output_of(line, &self.path).map(BufReader::new))?;
        Ok(Box::new(file))
    }
}

/// What a command prints for `file`, kept on disk because it may be large.
fn output_of(line: &str, file: &Path) -> Result<File> {
    if brine_system::WINDOWS {
        return Err(brine_system::not_on_windows(format_args!("unpacking through '{line}'")));
    }
    let output = tempfile::NamedTempFile::new().context(|| "cannot make a temporary file")?;
    let redirected = Command::new("/bin/sh").args(["-c", r#"exec "$@" >"$0""#]).arg(output.path());
    redirected.args(split_words(line)?).arg(file).query()?.success().map_err(|error| error.within(line))?;
    Ok(output.into_file())
}

/// `None` for what is not a file of any kind, such as the comment that `git archive` adds.
fn tar_kind(header: &tar::Header, name: &str, target: &[u8]) -> Result<Option<Kind>> {
    let number = |field: io::Result<Option<u32>>| field.ok().flatten().unwrap_or(0);
    let (major, minor) = (number(header.device_major()), number(header.device_minor()));
    Ok(Some(match header.entry_type() {
        tar::EntryType::Directory => Kind::Directory,
        tar::EntryType::Regular if name.ends_with('/') => Kind::Directory,
        tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => Kind::File,
        tar::EntryType::Symlink => Kind::Link,
        tar::EntryType::Link => Kind::HardLink(text(target)?),
        tar::EntryType::Fifo => Kind::Fifo,
        tar::EntryType::Char => Kind::Character(major, minor),
        tar::EntryType::Block => Kind::Block(major, minor),
        _ => return Ok(None),
    }))
}

fn zip_member<R: Read>(entry: &zip::read::ZipFile<'_, R>) -> Result<Member> {
    let kind = match (entry.is_dir(), entry.is_symlink()) {
        (true, _) => Kind::Directory,
        (_, true) => Kind::Link,
        _ => Kind::File,
    };
    Ok(Member { name: entry.name().context(damaged)?.into_owned(), kind, encrypted: entry.encrypted() })
}

/// Names that are not UTF-8 survive the way to a path; see [`super::contents::relative`].
fn text(name: &[u8]) -> Result<String> {
    Encoding::Utf8.decode(name)
}

fn damaged() -> &'static str {
    "cannot read the archive"
}

/// Turns an archive that ends in the middle of an entry into an error, not a short file.
struct Whole<R> {
    reader: R,
    left: u64,
}

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.reader.read(buffer)? {
            0 if self.left > 0 && !buffer.is_empty() => Err(io::Error::other("the archive is cut short")),
            count => {
                self.left = self.left.saturating_sub(count as u64);
                Ok(count)
            }
        }
    }
}
