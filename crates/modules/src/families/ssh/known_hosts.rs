//! The lines of a `known_hosts` file, and asking a host for its keys.

use std::path::Path;

use brine_data::{Arguments, Map, Result, Value, bail, base64, error, map};
use brine_system::process::{Command, operand};
use ring::hmac;
use ring::rand::{SecureRandom, SystemRandom};

use super::key::{Fingerprinter, full_type, is_body};
use super::key_file::{KeyFile, SYSTEM_KNOWN_HOSTS};
use crate::Reader;
use crate::families::user::Given;

#[derive(Clone)]
pub(super) struct HostKey {
    /// Names with commas between them, or one name hashed.
    names: String,
    kind: String,
    pub body: String,
}

#[derive(Arguments)]
pub(super) struct Wanted {
    /// Of the key to trust: hex pairs with colons, or `SHA256:...` as `ssh-keygen -l` prints it.
    fingerprint: Given<String>,
    /// The key to trust, in base64. The host is then not asked. It needs `enc`.
    key: Given<String>,
    pub port: Given<u16>,
    /// The type of key. Keys of other types are left alone.
    enc: Given<String>,
    /// The file, relative to the user's home. By default `.ssh/known_hosts`, or without a user the system's file.
    pub config: Given<String>,
    /// Writes the host's name as a hash.
    #[arg(default = true)]
    hash_known_hosts: bool,
    /// The seconds to wait for the host.
    #[arg(default = 5)]
    timeout: u32,
    pub fingerprint_hash_type: Fingerprinter,
}

impl HostKey {
    /// Lines that revoke a key or name an authority are not keys of a host, and never touched.
    fn parse(line: &str) -> Option<HostKey> {
        let mut words = line.split_whitespace();
        let (names, kind, body) = (words.next()?, words.next()?, words.next()?);
        let is_key = !names.starts_with(['#', '@']) && is_body(body);
        is_key.then(|| HostKey { names: names.into(), kind: kind.into(), body: body.into() })
    }

    fn is_for(&self, address: &str) -> bool {
        match self.names.strip_prefix("|1|").and_then(|rest| rest.split_once('|')) {
            Some((salt, _)) => base64::decode(salt.as_bytes()).is_ok_and(|salt| hashed(address, &salt) == self.names),
            None => self.names.split(',').any(|name| name.eq_ignore_ascii_case(address)),
        }
    }
}

impl KeyFile {
    pub fn of_hosts(job: &Reader, user: Option<&str>, config: Option<&str>) -> Result<KeyFile> {
        match (user, config) {
            (Some(user), config) => KeyFile::of_named(job, user, config.unwrap_or(".ssh/known_hosts")),
            (None, Some(config)) if Path::new(config).is_relative() => {
                bail!("without a user, config must be an absolute path")
            }
            (None, config) => KeyFile::open(config.unwrap_or(SYSTEM_KNOWN_HOSTS).into(), None),
        }
    }

    pub fn keys_of(&self, address: &str) -> Vec<HostKey> {
        self.lines().filter_map(|line| HostKey::parse(&line)).filter(|key| key.is_for(address)).collect()
    }

    /// Removes the host's keys of one type, or of all.
    pub fn forget(&mut self, address: &str, kind: Option<&str>) -> bool {
        self.remove(|line| HostKey::parse(line).is_some_and(|key| key.is_for(address) && is_of_type(&key, kind)))
    }
}

impl Wanted {
    pub fn check(&self, job: &Reader) -> Result<()> {
        let Some(key) = &self.key.0 else { return Ok(()) };
        if self.enc.0.is_none() {
            bail!("key needs enc, its type");
        }
        if !key.trim().chars().all(|letter| letter.is_ascii_alphanumeric() || "+/=".contains(letter)) {
            bail!("key must be the base64 part of a public key alone");
        }
        if self.fingerprint.0.is_some() {
            job.warn(error!("fingerprint is not used, because key is given"));
        }
        Ok(())
    }

    /// The keys to store, or `None` if those in `file` will do. The host is asked unless the arguments settle it.
    pub fn keys(&self, file: &KeyFile, host: &str) -> Result<Option<Vec<HostKey>>> {
        let address = address(host, self.port.0)?;
        let stored = self.stored(file, &address);
        if self.is_pinned() && stored.iter().any(|key| self.vouches_for(key)) {
            return Ok(None);
        }
        let mut keys = match (&self.key.0, &self.enc.0) {
            (Some(body), Some(kind)) => {
                vec![HostKey { names: address.clone(), kind: full_type(kind)?, body: body.trim().to_owned() }]
            }
            _ => scan(host, self.port.0, self.enc.0.as_deref(), self.timeout)?,
        };
        if keys.is_empty() {
            bail!("{address} gave no SSH host key");
        }
        // A fingerprint vouches for one key. Whoever is in between could have sent the others.
        keys.retain(|key| !self.is_pinned() || self.vouches_for(key));
        if keys.is_empty() {
            bail!("none of the keys of {address} has the given fingerprint");
        }
        let covers =
            |some: &[HostKey], all: &[HostKey]| all.iter().all(|key| some.iter().any(|own| own.body == key.body));
        if covers(&stored, &keys) && covers(&keys, &stored) {
            return Ok(None);
        }
        if self.hash_known_hosts {
            hash_names(&mut keys)?;
        }
        Ok(Some(keys))
    }

    /// Puts `keys` in place of the stored ones, and describes both as `old` and `new`.
    pub fn store(&self, file: &mut KeyFile, host: &str, keys: &[HostKey]) -> Result<Map> {
        let address = &address(host, self.port.0)?;
        let old = describe(&file.keys_of(address), &self.fingerprint_hash_type);
        file.forget(address, self.enc.0.as_deref());
        for HostKey { names, kind, body } in keys {
            file.push(format!("{names} {kind} {body}"));
        }
        let new = match (&self.key.0, keys) {
            (Some(_), [key]) => {
                let mut given = map! { "hostname" => host, "enc" => &key.kind, "key" => &key.body };
                given.extend(self.port.0.filter(|_| address != host).map(|port| ("port", port)));
                vec![given].into()
            }
            _ => describe(keys, &self.fingerprint_hash_type),
        };
        Ok(map! { "old" => old, "new" => new })
    }

    pub fn stored(&self, file: &KeyFile, address: &str) -> Vec<HostKey> {
        file.keys_of(address).into_iter().filter(|key| is_of_type(key, self.enc.0.as_deref())).collect()
    }

    /// Whether `file` must change, as far as can be told without asking the host.
    pub fn is_unmet(&self, file: &KeyFile, address: &str) -> bool {
        !self.stored(file, address).iter().any(|key| !self.is_pinned() || self.vouches_for(key))
    }

    fn is_pinned(&self) -> bool {
        self.key.0.is_some() || self.fingerprint.0.is_some()
    }

    fn vouches_for(&self, key: &HostKey) -> bool {
        match (&self.key.0, &self.fingerprint.0) {
            (Some(body), _) => body.trim() == key.body,
            (None, print) => print.as_ref().is_some_and(|print| self.fingerprint_hash_type.matches(&key.body, print)),
        }
    }
}

/// The name under which `ssh` looks a host up.
pub(super) fn address(host: &str, port: Option<u16>) -> Result<String> {
    if operand("host name", host)?.contains(char::is_whitespace) {
        bail!("{host:?} is not a valid host name");
    }
    Ok(port.filter(|port| ![0, 22].contains(port)).map_or_else(|| host.to_owned(), |port| format!("[{host}]:{port}")))
}

pub(super) fn scan(host: &str, port: Option<u16>, kind: Option<&str>, seconds: u32) -> Result<Vec<HostKey>> {
    let command = Command::new("ssh-keyscan")
        .option("-p", port.map(|port| port.to_string()))
        .option("-t", kind)
        .args(["-T", &seconds.to_string(), "--", operand("host name", host)?]);
    // A busy server drops some connections.
    for _ in 0..3 {
        let mut keys: Vec<HostKey> = command.query()?.text().lines().filter_map(HostKey::parse).collect();
        if !keys.is_empty() {
            keys.sort_by(|one, other| one.kind.cmp(&other.kind));
            return Ok(keys);
        }
    }
    Ok(Vec::new())
}

pub(super) fn hash_names(keys: &mut [HostKey]) -> Result<()> {
    for key in keys {
        let mut salt = [0; 20];
        SystemRandom::new().fill(&mut salt).map_err(|_| error!("the system gives no random numbers"))?;
        key.names = hashed(&key.names, &salt);
    }
    Ok(())
}

/// Null for no keys.
pub(super) fn describe(keys: &[HostKey], fingerprinter: &Fingerprinter) -> Value {
    let describe = |key: &HostKey| {
        let fingerprint = fingerprinter.of(&key.body);
        map! { "hostname" => &key.names, "key" => &key.body, "enc" => &key.kind, "fingerprint" => fingerprint }
    };
    if keys.is_empty() { Value::Null } else { keys.iter().map(describe).collect() }
}

/// `ecdsa` stands for all three curves.
fn is_of_type(key: &HostKey, kind: Option<&str>) -> bool {
    match kind {
        None => true,
        Some("ecdsa") => key.kind.starts_with("ecdsa-"),
        Some(kinds) => kinds.split(',').any(|kind| full_type(kind).is_ok_and(|full| full == key.kind)),
    }
}

fn hashed(address: &str, salt: &[u8]) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, salt), address.to_lowercase().as_bytes());
    format!("|1|{}|{}", base64::encode(salt), base64::encode(tag.as_ref()))
}
