//! The OpenPGP keys that apt trusts.

use std::path::{Path, PathBuf};

use brine_data::{Context, Map, Result, bail, base64, map};

use super::{Edit, files_in};
use crate::Permit;
use crate::process::{Command, operand, which};

/// Keys in here count for every source that names none of its own.
pub const TRUSTED_FOLDER: &str = "/etc/apt/trusted.gpg.d";
const LEGACY_KEYRING: &str = "/etc/apt/trusted.gpg";
const BEGIN: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";
const END: &str = "-----END PGP PUBLIC KEY BLOCK-----";

/// Public keys, in the form that apt expects of a file with this name.
pub fn saved(path: &Path, keys: &[u8]) -> Result<Edit> {
    let packets = packets(keys)?;
    let contents = match path.extension().is_some_and(|extension| extension == "asc") {
        true if packets == keys => format!("{BEGIN}\n\n{}{END}\n", base64::encode_lines(&packets)).into_bytes(),
        true => keys.to_vec(),
        false => packets,
    };
    Ok(Edit { path: path.to_owned(), contents: Some(contents) })
}

fn packets(keys: &[u8]) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(keys);
    let mut packets = if text.contains(BEGIN) { Vec::new() } else { keys.to_vec() };
    for block in text.split(BEGIN).skip(1) {
        let lines = block.split(END).next().unwrap_or_default().lines().map(str::trim);
        // Headers have a colon, and the checksum begins with `=`.
        let digits: String = lines.filter(|line| !line.contains(':') && !line.starts_with('=')).collect();
        packets.extend(base64::decode(digits.as_bytes())?);
    }
    // The tag of a public key, in the old and the new format of packets.
    if !matches!(packets.first(), Some(0x98..=0x9a | 0xc6)) {
        bail!("it is not an OpenPGP public key");
    }
    Ok(packets)
}

/// Fetches keys from a key server.
pub fn receive(server: &str, ids: &[String]) -> Result<Vec<u8>> {
    let ids: Vec<String> = ids.iter().map(|id| canonical(id)).collect::<Result<_>>()?;
    with_gpg(|gpg| {
        gpg.clone()
            .args(["--keyserver", operand("key server", server)?, "--recv-keys"])
            .args(&ids)
            .query()?
            .success()?;
        let exported = gpg.arg("--export").args(&ids).query()?;
        exported.clone().success().map(|_| exported.stdout)
    })
}

/// The keyrings that count for every source.
pub fn trusted() -> Result<Vec<PathBuf>> {
    Ok(within(Path::new(TRUSTED_FOLDER))?.into_iter().chain([LEGACY_KEYRING.into()]).collect())
}

pub fn within(folder: &Path) -> Result<Vec<PathBuf>> {
    files_in(folder, &["gpg", "asc"])
}

/// The details of each key of a keyring, by its id.
pub fn keys(keyring: &Path) -> Result<Map> {
    let mut keys: Vec<(Map, Option<Map>)> = Vec::new();
    for line in listing(keyring)?.lines() {
        let fields = Vec::from_iter(line.split(':'));
        let text = |index: usize| fields.get(index).copied().filter(|field| !field.is_empty());
        let number = |index: usize| text(index).and_then(|field| field.parse::<i64>().ok());
        let details = || {
            map! {
                "validity" => text(1), "bits" => number(2), "algorithm" => number(3), "keyid" => text(4),
                "date_creation" => number(5), "date_expiration" => number(6), "capability" => text(11),
            }
        };
        match (text(0), keys.last_mut()) {
            (Some("pub"), _) => keys.push((details(), None)),
            (Some("sub"), Some((_, subkey))) => *subkey = Some(details()),
            (Some("fpr"), Some((key, subkey))) => drop(subkey.as_mut().unwrap_or(key).insert("fingerprint", text(9))),
            (Some("uid"), Some((key, _))) => key.extend([("uid", text(9)), ("uid_hash", text(7))]),
            _ => {}
        }
    }
    let entry = |(mut key, subkey): (Map, Option<Map>)| {
        key.extend(subkey.map(|subkey| ("subkey", subkey)));
        (key.get("keyid").cloned().unwrap_or_default(), key)
    };
    Ok(keys.into_iter().map(entry).collect())
}

pub fn holds(keyring: &Path, id: &str) -> Result<bool> {
    let id = canonical(id)?;
    Ok(listing(keyring)?.lines().any(|line| line.starts_with("fpr:") && line.trim_end_matches(':').ends_with(&id)))
}

/// Takes a key out of the keyrings that count for every source.
pub fn distrust(permit: &Permit, id: &str) -> Result<()> {
    if which("apt-key").is_some() {
        return Command::new("apt-key").args(["del", &canonical(id)?]).run(permit)?.success().map(drop);
    }
    remove(permit, trusted()?, id)
}

/// Removes those of `keyrings` that hold a key, which must be their only one.
pub fn remove(permit: &Permit, keyrings: Vec<PathBuf>, id: &str) -> Result<()> {
    for keyring in keyrings {
        if !holds(&keyring, id)? {
            continue;
        }
        if listing(&keyring)?.lines().filter(|line| line.starts_with("pub:")).count() > 1 {
            bail!("cannot remove the key {id}: {} holds others too", keyring.display());
        }
        Edit { path: keyring, contents: None }.perform(permit)?;
    }
    Ok(())
}

fn listing(keyring: &Path) -> Result<String> {
    if !keyring.is_file() {
        return Ok(String::new());
    }
    with_gpg(|gpg| Ok(gpg.args(["--with-colons", "--show-keys", "--"]).arg(keyring).query()?.text()))
}

fn canonical(id: &str) -> Result<String> {
    let digits = id.trim_start_matches("0x").replace(' ', "").to_uppercase();
    if digits.len() < 8 || !digits.chars().all(|digit| digit.is_ascii_hexdigit()) {
        bail!("{id:?} is not the id of a key");
    }
    Ok(digits)
}

/// gpg gets a home of its own, so that root's keyring plays no part. Its helpers end when that is removed.
fn with_gpg<T>(work: impl FnOnce(Command) -> Result<T>) -> Result<T> {
    let home = tempfile::tempdir().context(|| "cannot make a temporary folder")?;
    work(Command::new("gpg").args(["--batch", "--no-tty", "--homedir"]).arg(home.path()))
}
