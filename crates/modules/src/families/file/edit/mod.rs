//! Edits to text files. Each kind is a function from the old text to the new; reading and writing happen here.

pub(super) mod addition;
pub(super) mod block;
pub(super) mod comment;
pub(super) mod keyvalue;
pub(super) mod line;
pub(super) mod replace;

use std::io::Write;
use std::path::{Path, PathBuf};

use brine_data::regex::Flags;
use brine_data::{FromValue, Result, Value, bail, error};
use brine_system::fs::{self, Attributes, Links, Replacing};

use super::encoding::{Encoding, Unencodable};
use super::{diff, paths};
use crate::Writer;
use crate::sources::looks_binary;

pub(crate) struct TextFile {
    pub path: PathBuf,
    pub text: String,
    encoding: Encoding,
}

pub(crate) struct Edit {
    pub path: PathBuf,
    pub diff: String,
    contents: Vec<u8>,
}

impl TextFile {
    /// `None` if there is no such file. Without an `encoding`, binary data is refused.
    pub fn read(path: &Path, encoding: Option<Encoding>) -> Result<Option<TextFile>> {
        if fs::status(path, Links::Follow)?.is_some_and(|status| !status.is_file()) {
            bail!("{} is not a regular file", path.display());
        }
        let Some(bytes) = fs::read_if_exists(path)? else { return Ok(None) };
        if encoding.is_none() && looks_binary(&bytes) {
            bail!("{} holds binary data, not text", path.display());
        }
        let encoding = encoding.unwrap_or_default();
        let text = encoding.decode(&bytes).map_err(|error| error.within(path.display()))?;
        Ok(Some(TextFile { path: path.to_owned(), text, encoding }))
    }

    pub fn existing(path: &Path) -> Result<TextFile> {
        TextFile::read(path, None)?.ok_or_else(|| error!("{} does not exist", path.display()))
    }

    /// For a file that an edit will create.
    pub fn empty(path: &Path, encoding: Option<Encoding>) -> TextFile {
        TextFile { path: path.to_owned(), text: String::new(), encoding: encoding.unwrap_or_default() }
    }

    /// `None` if `new` is what the file holds.
    pub fn edited(&self, new: &str) -> Result<Option<Edit>> {
        if new == self.text {
            return Ok(None);
        }
        let shown = |text| Encoding::Utf8.encode(text, Unencodable::Strict);
        let diff = if self.text.len().max(new.len()) as u64 > diff::LARGEST {
            diff::TOO_LARGE.into()
        } else {
            diff::unified(&shown(&self.text)?, &shown(new)?)
        };
        Ok(Some(Edit { path: self.path.clone(), diff, contents: self.encoding.encode(new, Unencodable::Strict)? }))
    }
}

impl Edit {
    pub fn write(&self, job: &Writer, backup: &Backup) -> Result<()> {
        backup.keep(job, &self.path)?;
        self.write_as(job, Attributes::default())
    }

    pub fn write_as(&self, job: &Writer, attributes: Attributes) -> Result<()> {
        let how = Replacing { attributes, links: Links::Follow, keep_hard_links: true };
        fs::replace_with(job.permit(), &self.path, how, |file| file.write_all(&self.contents)).map(drop)
    }
}

/// The ending that a copy of the old file gets, if one is to be kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Backup(Option<String>);

impl Backup {
    pub fn dated(wanted: bool) -> Backup {
        Backup(wanted.then(|| jiff::ZonedDateTime::now().strftime(".%Y-%m-%d-%H-%M-%S").to_string()))
    }

    /// The copy lies beside the real file, not beside a link to it.
    pub fn keep(&self, job: &Writer, path: &Path) -> Result<()> {
        let Some(ending) = self.0.as_ref().filter(|_| path.exists()) else { return Ok(()) };
        let mut copy = fs::resolve(path)?.into_os_string();
        copy.push(ending);
        let attributes = paths::existing(path, Links::Follow)?.attributes();
        let how = Replacing { attributes, links: Links::Keep, keep_hard_links: false };
        fs::copy_file(job.permit(), path, Path::new(&copy), how).map(drop)
    }
}

impl FromValue for Backup {
    fn from_value(value: Value) -> Result<Backup> {
        Ok(Backup(match value {
            Value::Bool(true) => Some(".bak".into()),
            ending if bool::from_value(ending.clone())? => Some(String::from_value(ending)?),
            _ => None,
        }))
    }
}

/// The flags of Python's `re`: a number, a name or a list of names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RegexFlags(pub Flags);

impl Default for RegexFlags {
    fn default() -> RegexFlags {
        RegexFlags(Flags { multiline: true, ..Flags::default() })
    }
}

impl FromValue for RegexFlags {
    fn from_value(value: Value) -> Result<RegexFlags> {
        let bits_of = |flag: &Value| match flag.to_string().to_ascii_uppercase().as_str() {
            "I" | "IGNORECASE" => Ok(2),
            "M" | "MULTILINE" => Ok(8),
            "S" | "DOTALL" => Ok(16),
            "X" | "VERBOSE" => Ok(64),
            "A" | "ASCII" | "L" | "LOCALE" | "U" | "UNICODE" => Ok(0),
            other => other.parse::<u32>().map_err(|_| error!("'{flag}' is not a flag of regular expressions")),
        };
        let flags = value.as_list().unwrap_or(std::slice::from_ref(&value));
        let bits = flags.iter().try_fold(0, |bits, flag| bits_of(flag).map(|more| bits | more))?;
        let has = |bit: u32| bits & bit != 0;
        Ok(RegexFlags(Flags { ignore_case: has(2), multiline: has(8), dot_all: has(16), verbose: has(64) }))
    }
}

/// The way that the first line of `text` ends, or else this system's.
pub(crate) fn line_ending(text: &str) -> &'static str {
    text.split_once('\n')
        .map_or(brine_system::LINE_ENDING, |(first, _)| if first.ends_with('\r') { "\r\n" } else { "\n" })
}

/// `text` with its last line ended, so that another can follow.
pub(crate) fn terminated(text: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    [text, if is_open { line_ending(text) } else { "" }].concat()
}

fn without_ending(line: &str) -> &str {
    line.trim_end_matches(['\r', '\n'])
}
