//! The OpenPGP keys that apt trusts.

use std::path::{Path, PathBuf};

use brine_data::{Context, Result, bail, base64};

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
    Ok(files_in(Path::new(TRUSTED_FOLDER), &["gpg", "asc"])?.into_iter().chain([LEGACY_KEYRING.into()]).collect())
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
    for keyring in trusted()? {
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
