//! `/etc/fstab`, whose format the kernel's lists of mounts share.

use std::path::{Path, PathBuf};

use brine_data::{FromValue, Result, Value, bail};

use super::Lines;

/// Many mounts share one device of these types, so their entries are told apart by mount point.
const SHARING_DEVICES: &str =
    "none tmpfs sysfs proc fusectl debugfs securityfs devtmpfs cgroup nfs nfs4 glusterfs btrfs ceph";
const ESCAPES: [(&str, &str); 3] = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n")];

/// The fields are unescaped.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub device: String,
    pub point: String,
    pub fstype: String,
    pub options: Vec<String>,
    pub dump: String,
    pub pass: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Device,
    Point,
    Type,
    Options,
    Dump,
    Pass,
}

impl FromValue for Field {
    fn from_value(value: Value) -> Result<Field> {
        Ok(match String::from_value(value)?.as_str() {
            "device" => Field::Device,
            "name" => Field::Point,
            "fstype" => Field::Type,
            "opts" => Field::Options,
            "dump" => Field::Dump,
            "pass_num" => Field::Pass,
            other => bail!("'{other}' is not one of name, device, fstype, opts, dump and pass_num"),
        })
    }
}

pub fn escape(text: &str) -> String {
    ESCAPES.iter().fold(text.to_owned(), |text, (escaped, plain)| text.replace(plain, escaped))
}

/// Also takes a blank after a backslash, which is how Salt asks for one to be written.
pub fn unescape(field: &str) -> String {
    let text = ESCAPES.iter().fold(field.replace("\\ ", " "), |text, (escaped, plain)| text.replace(escaped, plain));
    text.replace("\\134", "\\")
}

pub fn split_options(field: &str) -> Vec<String> {
    field.split(',').map(|option| unescape(option.trim())).filter(|option| !option.is_empty()).collect()
}

impl Entry {
    pub fn parse(line: &str) -> Option<Entry> {
        let mut fields = line.split_whitespace().take_while(|field| !field.starts_with('#'));
        let mut next = || fields.next().map(unescape);
        Some(Entry {
            device: next()?,
            point: next()?,
            fstype: next()?,
            options: split_options(&next().unwrap_or_else(|| "defaults".into())),
            dump: next().unwrap_or_else(|| "0".into()),
            pass: next().unwrap_or_else(|| "0".into()),
        })
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }

    pub fn is_bind(&self) -> bool {
        self.has_option("bind") || self.has_option("rbind")
    }

    /// What makes another entry one for the same thing.
    pub fn identity(&self) -> Field {
        let shares = self.is_bind() || SHARING_DEVICES.split(' ').any(|fstype| fstype == self.fstype);
        if shares { Field::Point } else { Field::Device }
    }

    pub fn agrees(&self, other: &Entry, fields: &[Field]) -> bool {
        let covers = |one: &Entry, another: &Entry| another.options.iter().all(|option| one.has_option(option));
        fields.iter().all(|field| match field {
            Field::Device => self.device == other.device,
            Field::Point => Path::new(&self.point) == Path::new(&other.point),
            Field::Type => self.fstype == other.fstype,
            Field::Options => covers(self, other) && covers(other, self),
            Field::Dump => self.dump == other.dump,
            Field::Pass => self.pass == other.pass,
        })
    }

    /// A line that cannot be read back could keep the host from booting, so it is never written.
    fn line(&self) -> Result<String> {
        let [device, point, fstype, options] =
            [&self.device, &self.point, &self.fstype, &self.options.join(",")].map(|field| escape(field));
        let line = format!("{device}\t\t{point}\t{fstype}\t{options}\t{} {}", self.dump, self.pass);
        if !Entry::parse(&line).is_some_and(|read| read.is_same(self)) {
            bail!("{line:?} is not a valid line for the fstab");
        }
        Ok(line)
    }

    fn is_same(&self, other: &Entry) -> bool {
        self.agrees(other, &[Field::Device, Field::Point, Field::Type, Field::Options, Field::Dump, Field::Pass])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Present,
    New,
    Changed,
}

#[derive(Clone)]
pub struct Fstab(pub Lines);

impl Fstab {
    pub fn read(path: PathBuf) -> Result<Fstab> {
        Lines::read(path).map(Fstab)
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.lines.iter().filter_map(|line| Entry::parse(line))
    }

    pub fn find(&self, like: &Entry, fields: &[Field]) -> Option<Entry> {
        self.entries().find(|entry| entry.agrees(like, fields))
    }

    /// Puts `wanted` in the place of the entries that agree with it in `fields`.
    pub fn set(&mut self, wanted: &Entry, fields: &[Field]) -> Result<Edit> {
        let old: Vec<Entry> = self.entries().filter(|entry| entry.agrees(wanted, fields)).collect();
        if !old.is_empty() && old.iter().all(|entry| entry.is_same(wanted)) {
            return Ok(Edit::Present);
        }
        self.0.put(|line| Entry::parse(line).is_some_and(|entry| entry.agrees(wanted, fields)), wanted.line()?);
        Ok(if old.is_empty() { Edit::New } else { Edit::Changed })
    }

    /// Removes the entries for `point`: all of them, or those of one device.
    pub fn remove(&mut self, point: &str, device: Option<&str>) {
        let is_doomed = |entry: Entry| {
            Path::new(&entry.point) == Path::new(point) && device.is_none_or(|device| entry.device == unescape(device))
        };
        self.0.lines.retain(|line| !Entry::parse(line).is_some_and(is_doomed));
    }
}
