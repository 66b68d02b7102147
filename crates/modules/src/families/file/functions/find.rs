//! `file.find`.

use std::ops::RangeInclusive;
use std::path::Path;

use brine_data::regex::{Flags, Regex};
use brine_data::{Arguments, Result, Value, bail, error, glob};
use brine_system::fs::{self, Entry, Kind, Links, Status};
use brine_system::process::Command;

use super::{paths, read};
use crate::families::cmd::split_words;
use crate::families::file::units;
use crate::families::file::wanted::{Wanted, group_name, user_name};
use crate::{Reader, Writer, function, sources};

const KINDS: [(char, Kind); 7] = [
    ('b', Kind::Block),
    ('c', Kind::Character),
    ('d', Kind::Directory),
    ('f', Kind::File),
    ('l', Kind::Link),
    ('p', Kind::Fifo),
    ('s', Kind::Socket),
];

#[derive(Arguments)]
struct Find {
    /// A path or a glob.
    path: String,
    /// `print` or `delete`, for those actions with their defaults.
    #[arg(rest)]
    args: Vec<String>,
    /// A glob for the name; `iname` ignores case.
    name: Option<String>,
    iname: Option<String>,
    /// A regular expression for the start of the name; `iregex` ignores case.
    regex: Option<String>,
    iregex: Option<String>,
    /// Any of the letters `bcdflps`.
    #[arg(rename = "type")]
    kinds: Option<String>,
    /// Names or ids, with commas between them, as is `group`.
    owner: Option<String>,
    group: Option<String>,
    /// Such as `+10m` for at least 10 MiB or `-1k` for at most 1 KiB.
    size: Option<String>,
    /// Such as `1w2d` for at least that old or `-3h` for at most.
    mtime: Option<String>,
    /// A regular expression for a line of the contents.
    grep: Option<String>,
    #[arg(default = 0)]
    mindepth: usize,
    maxdepth: Option<usize>,
    /// What to give for each find: any of `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`, `group` and `md5`.
    print: Option<String>,
    /// Delete the finds of these types; `a` stands for all.
    delete: Option<String>,
    /// A command to run for each find, which `{}` stands for.
    exec: Option<String>,
    /// Only say what `delete` and `exec` would act on.
    #[arg(default)]
    test: bool,
}

/// Finds files by name, type, owner, size, age or contents, and lists them, deletes them or runs a command on them.
#[function]
fn find(job: &Writer, #[arg(flatten)] query: Find) -> Result<Vec<Value>> {
    let mut query = query;
    for word in std::mem::take(&mut query.args) {
        match word.as_str() {
            "delete" => query.delete = Some("f".into()),
            "print" => query.print = Some("path".into()),
            _ => bail!("'{word}' is neither print nor delete"),
        }
    }
    if query.delete.is_none() && query.exec.is_none() {
        query.print.get_or_insert_default();
    }
    let (criteria, mut results) = (Criteria::new(job, &query)?, Vec::new());
    for entry in candidates(job, &query)? {
        // A link is judged by what it leads to, but can be asked for as a link.
        let followed = if entry.status.is_link() { fs::status(&entry.path, Links::Follow)? } else { None };
        let status = followed.unwrap_or(entry.status);
        if criteria.admit(&entry, &status)? {
            results.extend(query.act(job, &entry.path, &status)?);
        }
    }
    brine_data::python::sort_by_key(&mut results, |result| result);
    Ok(results)
}

fn candidates(job: &Reader, query: &Find) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for root in paths::matching(job, &query.path)? {
        let below = if root.is_dir() { fs::walk(&root, query.maxdepth)? } else { Vec::new() };
        let shallowest = root.components().count() + query.mindepth;
        let top = fs::status(&root, Links::Keep)?.map(|status| Entry { path: root, status });
        entries.extend(top.into_iter().chain(below).filter(|entry| entry.path.components().count() >= shallowest));
    }
    Ok(entries)
}

impl Find {
    fn act(&self, job: &Writer, path: &Path, status: &Status) -> Result<Vec<Value>> {
        let mut results = Vec::new();
        if let Some(fields) = &self.print {
            let values = words(fields).map(|name| field(job, name, path, status)).collect::<Result<Vec<_>>>()?;
            results.push(match &values[..] {
                [] => path.into(),
                [only] => only.clone(),
                _ => values.into(),
            });
        }
        if let Some(line) = &self.exec {
            // Split first, so that a file's name stays one argument whatever it holds.
            let words: Vec<_> =
                split_words(line)?.iter().map(|word| word.replace("{}", &path.to_string_lossy())).collect();
            let (program, args) = words.split_first().ok_or_else(|| error!("'exec' is empty"))?;
            let said =
                if self.test { String::new() } else { Command::new(program).args(args).run(job.permit())?.text() };
            results.push(format!("{}:\n{said}\n", words.join(" ")).into());
        }
        if self.delete.is_some() && (self.test || fs::remove(job.permit(), path)?) {
            results.push(path.into());
        }
        Ok(results)
    }
}

fn field(job: &Reader, name: &str, path: &Path, status: &Status) -> Result<Value> {
    Ok(match name {
        "path" => path.into(),
        "name" => Path::new(path.file_name().unwrap_or_default()).into(),
        "size" => status.size.into(),
        "type" => KINDS.iter().find(|(_, kind)| *kind == status.kind).map(|(letter, _)| letter.to_string()).into(),
        "mode" => (status.mode & 0o777).into(),
        "mtime" => (status.modified as i64).into(),
        "user" => user_name(job, status.uid)?,
        "group" => group_name(job, status.gid)?,
        "md5" if status.is_file() => sources::hash_file("md5", path)?.into(),
        "md5" => "".into(),
        _ => bail!("'print' has no field '{name}'"),
    })
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

struct Criteria<'a> {
    query: &'a Find,
    names: Vec<Regex>,
    /// From `type` and from `delete`: each must admit the entry.
    kinds: Vec<Vec<Kind>>,
    uids: Vec<u32>,
    gids: Vec<u32>,
    sizes: RangeInclusive<u64>,
    times: RangeInclusive<f64>,
    contents: Option<Regex>,
}

impl Criteria<'_> {
    fn new<'a>(job: &Reader, query: &'a Find) -> Result<Criteria<'a>> {
        let regex = |pattern: &Option<String>, ignore_case| {
            pattern.as_ref().map(|pattern| Regex::new(pattern, Flags { ignore_case, ..Flags::default() })).transpose()
        };
        let (mut uids, mut gids) = (Vec::new(), Vec::new());
        for user in query.owner.iter().flat_map(|list| words(list)) {
            uids.extend(Wanted::new(job, Some(user.into()), None, None)?.attributes()?.uid);
        }
        for group in query.group.iter().flat_map(|list| words(list)) {
            gids.extend(Wanted::new(job, None, Some(group.into()), None)?.attributes()?.gid);
        }
        Ok(Criteria {
            names: [regex(&query.regex, false)?, regex(&query.iregex, true)?].into_iter().flatten().collect(),
            kinds: query.kinds.iter().chain(&query.delete).map(|letters| kinds(letters)).collect::<Result<_>>()?,
            sizes: query.size.as_deref().map_or(Ok(0..=u64::MAX), sizes)?,
            times: query.mtime.as_deref().map_or(Ok(f64::MIN..=f64::MAX), times)?,
            contents: regex(&query.grep, false)?,
            query,
            uids,
            gids,
        })
    }

    fn admit(&self, entry: &Entry, status: &Status) -> Result<bool> {
        let name = entry.path.file_name().unwrap_or_default().to_string_lossy();
        for regex in &self.names {
            if regex.match_start(&name)?.is_none() {
                return Ok(false);
            }
        }
        let fits = self.query.name.iter().all(|pattern| glob::matches(pattern, &name))
            && self.query.iname.iter().all(|pattern| glob::matches(&pattern.to_lowercase(), &name.to_lowercase()))
            && self.kinds.iter().all(|kinds| kinds.contains(&status.kind) || kinds.contains(&entry.status.kind))
            && (self.uids.is_empty() || self.uids.contains(&status.uid))
            && (self.gids.is_empty() || self.gids.contains(&status.gid))
            && self.sizes.contains(&status.size)
            && self.times.contains(&status.modified);
        match &self.contents {
            Some(regex) => Ok(fits && status.is_file() && read::any_line(&entry.path, |line| regex.is_found(line))?),
            None => Ok(fits),
        }
    }
}

fn kinds(letters: &str) -> Result<Vec<Kind>> {
    let letters = letters.replace([',', ' '], "").replace('a', "bcdflps");
    let kind = |letter| KINDS.iter().find(|(known, _)| *known == letter).map(|(_, kind)| *kind);
    letters.chars().map(|letter| kind(letter).ok_or_else(|| error!("'{letter}' is not a file type"))).collect()
}

fn sizes(text: &str) -> Result<RangeInclusive<u64>> {
    let (bytes, unit) = units::size(text.trim_start_matches(['+', '-']))?;
    Ok(match text.chars().next() {
        Some('+') => bytes..=u64::MAX,
        Some('-') => 0..=bytes,
        _ => bytes..=bytes.saturating_add(unit - 1),
    })
}

fn times(text: &str) -> Result<RangeInclusive<f64>> {
    let edge = units::now() - units::interval(text.trim_start_matches(['+', '-']))?;
    Ok(if text.starts_with('-') { edge..=f64::MAX } else { f64::MIN..=edge })
}
