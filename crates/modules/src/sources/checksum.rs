//! `source_hash`: a hash, or the address of a file of hashes.

use std::fmt;
use std::io::{self, Read};
use std::path::Path;

use brine_data::digest::Hasher;
use brine_data::{Context, Map, Result, bail, error, map};
use brine_system::fs;

use super::{Fetching, Signature, Signed, Signers, Source};
use crate::Reader;

/// Each with the number of hex digits that gives it away.
const ALGORITHMS: [(&str, usize); 6] =
    [("md5", 32), ("sha1", 40), ("sha224", 56), ("sha256", 64), ("sha384", 96), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Checksum {
    pub algorithm: &'static str,
    /// In lower case.
    pub hex: String,
}

/// What a state says about trusting its source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Verification {
    pub hash: Option<String>,
    /// The name to look for in a file of hashes.
    pub hash_name: Option<String>,
    pub skip: bool,
    /// Trust the server to say when the file has changed.
    pub use_etag: bool,
    pub insecure_tls: bool,
    /// For a file of hashes in the tree.
    pub saltenv: Option<String>,
    /// What a file of hashes must bear.
    pub hash_signature: Signature,
    pub signers: Signers,
}

impl Verification {
    /// How to fetch `source` for the file `target`. The tree vouches for its own files; a download needs a hash.
    pub fn of(&self, job: &Reader, source: &Source, target: &Path) -> Result<Fetching> {
        let mut fetching = self.unchecked();
        match (self.hash.as_deref().filter(|hash| !hash.is_empty()), source) {
            _ if self.skip => {}
            (_, Source::Tree { .. }) => {}
            (Some(hash), _) => fetching.checksum = Some(self.checksum(job, hash, source, target)?),
            (None, Source::Remote(_)) if !self.use_etag => {
                return Err(error!("there is no source_hash to check {source} against")
                    .with_hint("give source_hash, or set skip_verify: True"));
            }
            (None, _) => {}
        }
        let reads_a_list = fetching.checksum.is_some() && self.hash.as_deref().is_some_and(is_address);
        if self.hash_signature != Signature::NotNeeded && !reads_a_list {
            job.warn(error!("source_hash_sig is not checked: no file of hashes is read for {source}"));
        }
        Ok(fetching)
    }

    pub fn unchecked(&self) -> Fetching {
        Fetching { checksum: None, insecure_tls: self.insecure_tls }
    }

    pub fn demand(&self, signature: &Signature) -> Option<Box<Signed>> {
        self.signers.demand(signature, self.unchecked())
    }

    pub fn checksum(&self, job: &Reader, hash: &str, source: &Source, target: &Path) -> Result<Checksum> {
        if !is_address(hash) {
            return Checksum::parse(hash).map_err(|error| error.within("source_hash"));
        }
        let list = Source::parse(job, hash, self.saltenv.clone())?;
        let mut text = list.read(job, &self.unchecked()).map_err(|error| error.within("source_hash"))?;
        if let Some(signed) = self.demand(&self.hash_signature) {
            text = signed.covered(job, text, &list)?;
        }
        let target = target.file_name().map(|name| name.to_string_lossy().into_owned());
        let names: Vec<String> =
            [self.hash_name.clone(), target, Some(source.file_name())].into_iter().flatten().collect();
        Checksum::find(&String::from_utf8_lossy(&text), &names).ok_or_else(|| error!("there is no hash in {list}"))
    }
}

fn is_address(hash: &str) -> bool {
    Path::new(hash).has_root() || hash.contains("://")
}

impl Checksum {
    /// `sha256=HEX`, `sha256:HEX`, or bare digits, whose number tells the algorithm.
    pub fn parse(text: &str) -> Result<Checksum> {
        let (named, digits) = text.split_once(['=', ':']).map_or((None, text), |(name, hex)| (Some(name.trim()), hex));
        let Some(checksum) = Checksum::bare(digits.trim()) else {
            bail!("expected an md5, sha1, sha224, sha256, sha384 or sha512 hash in hex digits");
        };
        match named {
            Some(name) if !name.eq_ignore_ascii_case(checksum.algorithm) => {
                bail!("a hash of {} digits is {}, not {name}", checksum.hex.len(), checksum.algorithm)
            }
            _ => Ok(checksum),
        }
    }

    fn bare(digits: &str) -> Option<Checksum> {
        let (algorithm, _) = ALGORITHMS.iter().find(|(_, length)| *length == digits.len())?;
        let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hex.then(|| Checksum { algorithm, hex: digits.to_ascii_lowercase() })
    }

    /// The hash on a line with the earliest of `names` that has one, or else the first hash in `text`.
    pub fn find(text: &str, names: &[String]) -> Option<Checksum> {
        let hash_in = |line: &str| line.split(|letter: char| !letter.is_ascii_alphanumeric()).find_map(Checksum::bare);
        let hashes: Vec<(&str, Checksum)> =
            text.lines().filter_map(|line| Some((line.trim(), hash_in(line)?))).collect();
        let named = names.iter().find_map(|name| {
            let line_where = |test: fn(&str, &str) -> bool| hashes.iter().find(|(line, _)| test(line, name));
            line_where(names_exactly).or_else(|| line_where(names_in_some_folder))
        });
        named.or(hashes.first()).map(|(_, checksum)| checksum.clone())
    }

    pub fn matches(&self, path: &Path) -> Result<bool> {
        let Some(file) = fs::open(path)? else { return Ok(false) };
        Ok(hash_reader(self.algorithm, file, path)? == self.hex)
    }

    /// An error unless the file at `path`, which came from `source`, has this hash.
    pub fn verify(&self, path: &Path, source: &dyn fmt::Display) -> Result<()> {
        let found = hash_file(self.algorithm, path)?;
        if found != self.hex {
            bail!("{source} has the {} hash {found}, but source_hash is {}", self.algorithm, self.hex);
        }
        Ok(())
    }

    pub fn to_map(&self) -> Map {
        map! { "hsum" => &self.hex, "hash_type" => self.algorithm }
    }
}

/// The layouts `HASH  NAME`, `HASH *NAME`, `NAME HASH` and BSD's `SHA256 (NAME) = HASH`.
fn names_exactly(line: &str, name: &str) -> bool {
    line.strip_suffix(name).is_some_and(|before| before.ends_with([' ', '\t', '*']))
        || line.strip_prefix(name).is_some_and(|after| after.starts_with([' ', '\t']))
        || line.contains(&format!("({name})"))
}

fn names_in_some_folder(line: &str, name: &str) -> bool {
    line.strip_suffix(name).is_some_and(|before| before.ends_with(['/', '\\']))
}

/// The hex hash of a file, read in constant memory.
pub(crate) fn hash_file(algorithm: &str, path: &Path) -> Result<String> {
    let file = fs::open(path)?.ok_or_else(|| error!("{} does not exist", path.display()))?;
    hash_reader(algorithm, file, path)
}

fn hash_reader(algorithm: &str, reader: impl Read, path: &Path) -> Result<String> {
    let mut hasher = Hasher::new(algorithm)?;
    let mut reader = io::BufReader::with_capacity(128 * 1024, reader);
    io::copy(&mut reader, &mut hasher).context(|| format!("cannot read {}", path.display()))?;
    Ok(hex::encode(hasher.finish()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_known_by_its_length() {
        let digits = "AB".repeat(20);
        assert_eq!(Checksum::parse(&digits).unwrap(), Checksum { algorithm: "sha1", hex: "ab".repeat(20) });
        assert!(Checksum::parse(&format!("sha1 = {digits}")).is_ok());
        assert!(Checksum::parse(&format!("md5={digits}")).unwrap_err().message().contains("is sha1, not md5"));
        assert!(Checksum::parse(&"z".repeat(40)).is_err());
    }

    #[test]
    fn a_file_of_hashes_is_searched_by_name() {
        let [one, two, three, four] = ["1", "2", "3", "4"].map(|digit| digit.repeat(32));
        let text = format!("# sums\n{one}  old/a.tgz\n{two} *a.tgz\nMD5 (b.tgz) = {three}\nc.tgz {four}\n");
        let found = |name: &str| Checksum::find(&text, &["none".into(), name.into()]).unwrap().hex;
        assert_eq!([found("a.tgz"), found("b.tgz"), found("c.tgz"), found("tgz")], [two, three, four, one]);
    }
}
