//! GPG signatures on a source or on its file of hashes.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use brine_data::args::{OneOrMany, ParamKind};
use brine_data::{Arguments, Context, FromValue, Result, Value, bail};
use brine_system::private;
use brine_system::process::{Command, environment};
use tempfile::{NamedTempFile, TempPath};

use super::{Fetching, Source};
use crate::Reader;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Signature {
    #[default]
    NotNeeded,
    Inline,
    /// With its address.
    Detached(String),
}

impl FromValue for Signature {
    const PARAM_KIND: ParamKind = ParamKind::Optional("None");

    fn from_value(value: Value) -> Result<Signature> {
        match value {
            Value::Bool(true) => Ok(Signature::Inline),
            value if !value.is_truthy() => Ok(Signature::NotNeeded),
            address => String::from_value(address).map(Signature::Detached),
        }
    }

    fn when_absent() -> Option<Signature> {
        Some(Signature::NotNeeded)
    }
}

/// Whose signatures count.
#[derive(Arguments, Clone, Debug, Default)]
pub(crate) struct Signers {
    /// Fingerprints, of which one must have signed. Without these any key of the keyring will do.
    signed_by_any: OneOrMany<String>,
    /// Fingerprints that must all have signed.
    signed_by_all: OneOrMany<String>,
    /// A keyring to use in place of the default one.
    keyring: Option<PathBuf>,
    gnupghome: Option<PathBuf>,
    /// Only `gpg`.
    #[arg(default = "gpg")]
    sig_backend: String,
}

/// A signature that something must bear.
#[derive(Clone, Debug)]
pub(crate) struct Signed {
    signature: Signature,
    signers: Signers,
    fetching: Fetching,
}

impl Signers {
    /// `fetching` is for a detached signature.
    pub fn demand(&self, signature: &Signature, fetching: Fetching) -> Option<Box<Signed>> {
        let is_needed = *signature != Signature::NotNeeded;
        is_needed.then(|| Box::new(Signed { signature: signature.clone(), signers: self.clone(), fetching }))
    }

    /// An error if signers are named and none of `signatures` is asked for: anything would pass.
    pub fn check_use(&self, signatures: &[&Signature]) -> Result<()> {
        let are_named = !self.signed_by_any.0.is_empty() || !self.signed_by_all.0.is_empty();
        if are_named && signatures.iter().all(|signature| **signature == Signature::NotNeeded) {
            bail!("'signed_by_any' and 'signed_by_all' need 'signature' or 'source_hash_sig'");
        }
        Ok(())
    }

    /// As for gpg, a bare name is that of a file in its home.
    fn keyring(&self) -> Option<PathBuf> {
        let keyring = self.keyring.as_ref().filter(|keyring| !keyring.as_os_str().is_empty())?;
        if keyring.components().count() > 1 {
            return Some(keyring.clone());
        }
        let home = self.gnupghome.clone().or_else(|| environment::get("GNUPGHOME").map(PathBuf::from));
        Some(home.unwrap_or_else(|| "~/.gnupg".into()).join(keyring))
    }

    /// `status` is what gpg wrote for programs to read.
    fn judge(&self, status: &str) -> Result<()> {
        let (mut fingerprints, mut is_good) = (Vec::new(), false);
        for line in status.lines().filter_map(|line| line.strip_prefix("[GNUPG:] ")) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["BADSIG", ..] => bail!("the signature does not fit the contents"),
                ["ERROR", "proc_pkt.plaintext", ..] => bail!("it holds more than one message"),
                ["GOODSIG", ..] => is_good = true,
                // This line also follows the signature of an expired or revoked key.
                ["VALIDSIG", subkey, .., primary] if std::mem::take(&mut is_good) => {
                    fingerprints.extend([subkey, primary]);
                }
                _ => {}
            }
        }
        let has_signed = |key: &String| fingerprints.contains(&key.replace(' ', "").to_ascii_uppercase().as_str());
        if fingerprints.is_empty() {
            bail!("no valid key of the keyring has signed it");
        }
        if !self.signed_by_any.0.is_empty() && !self.signed_by_any.0.iter().any(has_signed) {
            bail!("none of the keys in signed_by_any has signed it");
        }
        match self.signed_by_all.0.iter().find(|key| !has_signed(key)) {
            Some(key) => bail!("the key {key} of signed_by_all has not signed it"),
            None => Ok(()),
        }
    }
}

impl Signed {
    /// An error unless the file at `path`, which came from `origin`, bears the signature.
    pub fn verify(&self, job: &Reader, path: &Path, origin: &dyn fmt::Display) -> Result<()> {
        self.gpg(job, origin, &["--verify".as_ref()], |gpg| gpg.arg(path))?;
        let is_alone = || File::open(path).and_then(|file| is_one_message(BufReader::new(file)));
        if self.signature == Signature::Inline && !is_alone().context(|| format!("cannot read {origin}"))? {
            bail!("cannot verify the signature of {origin}: there is text outside the signed message");
        }
        Ok(())
    }

    /// A private copy of what the signature covers of `file`, which could itself change after the check.
    pub fn covered_copy(&self, job: &Reader, mut file: File, origin: &Source) -> Result<TempPath> {
        // tar knows some compressions only by the ending.
        let name = origin.file_name();
        let mut copy = draft(job, name.rfind('.').map_or("", |dot| &name[dot..]))?;
        io::copy(&mut file, &mut copy).context(|| format!("cannot copy {origin}"))?;
        self.verify(job, copy.path(), origin)?;
        if self.signature != Signature::Inline {
            return Ok(copy.into_temp_path());
        }
        let message = draft(job, "")?.into_temp_path();
        let action = ["--yes".as_ref(), "--output".as_ref(), message.as_os_str(), "--decrypt".as_ref()];
        self.gpg(job, origin, &action, |gpg| gpg.arg(copy.path()))?;
        Ok(message)
    }

    /// The part of `text` that the signature covers. Anyone can add lines around a clear-signed message.
    pub fn covered(&self, job: &Reader, text: Vec<u8>, origin: &dyn fmt::Display) -> Result<Vec<u8>> {
        if self.signature == Signature::Inline {
            return self.gpg(job, origin, &["--decrypt".as_ref()], |gpg| gpg.stdin(text));
        }
        self.gpg(job, origin, &["--verify".as_ref()], |gpg| gpg.arg("-").stdin(text.clone()))?;
        Ok(text)
    }

    fn gpg(
        &self,
        job: &Reader,
        origin: &dyn fmt::Display,
        action: &[&OsStr],
        with_input: impl FnOnce(Command) -> Command,
    ) -> Result<Vec<u8>> {
        let run = || {
            let (Signers { gnupghome, sig_backend, .. }, keyring) = (&self.signers, self.signers.keyring());
            if sig_backend != "gpg" {
                bail!("the only sig_backend is gpg");
            }
            let detached = match &self.signature {
                Signature::Detached(address) => Some(Source::parse(job, address, None)?.fetch(job, &self.fetching)?),
                _ => None,
            };
            job.untracked("a keyring");
            // The status has a file of its own, so that nothing signed can pose as a line of it.
            let folder = tempfile::tempdir().context(|| "cannot make a temporary folder")?;
            let status = folder.path().join("status");
            // The settings in a real home can add keyrings, or put keyboxd in the place of the one that is named.
            let home = if keyring.is_some() { Some(folder.path()) } else { gnupghome.as_deref() };
            let gpg = Command::new("gpg")
                .args(["--batch", "--no-tty", "--trust-model=always", "--keyserver-options=no-auto-key-retrieve"])
                .option("--homedir", home)
                .arg_if(keyring.is_some(), "--no-default-keyring")
                .option("--keyring", keyring.as_ref())
                .option("--status-file", Some(&status))
                .args(action)
                .arg("--")
                .args(detached);
            let output = with_input(gpg).query()?;
            let status = std::fs::read(&status).context(|| "cannot read gpg's status")?;
            self.signers
                .judge(&String::from_utf8_lossy(&status))
                .map_err(|error| error.with_hint(output.complaint()))?;
            Ok(output.stdout)
        };
        run().map_err(|error: brine_data::Error| error.within(format_args!("cannot verify the signature of {origin}")))
    }
}

/// A private file for contents whose signature is to be checked.
pub(crate) fn draft(job: &Reader, ending: &str) -> Result<NamedTempFile> {
    let folder = job.config().cache_dir().join("signed");
    private::create_dir(&folder)?;
    // It comes from an address, where it may have been escaped.
    let ending = if ending.contains('/') { "" } else { ending };
    tempfile::Builder::new()
        .suffix(ending)
        .tempfile_in(&folder)
        .context(|| format!("cannot write in {}", folder.display()))
}

/// Whether nothing stands around an armoured message. gpg finds one anywhere, even inside a tar file.
fn is_one_message(mut file: impl BufRead) -> io::Result<bool> {
    enum Part {
        Before,
        SignedText,
        Headers,
        Base64,
        After,
    }
    let is_binary = file.fill_buf()?.first().is_some_and(|byte| !byte.is_ascii());
    if is_binary {
        return Ok(true);
    }
    let is_base64 = |line: &[u8]| line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    let mut part = Part::Before;
    for line in file.split(b'\n') {
        part = match (part, line?.trim_ascii_end()) {
            (Part::Before, b"-----BEGIN PGP SIGNED MESSAGE-----") => Part::SignedText,
            (Part::Before, b"-----BEGIN PGP MESSAGE-----") => Part::Headers,
            (Part::SignedText, b"-----BEGIN PGP SIGNATURE-----") => Part::Headers,
            (Part::Headers, b"") => Part::Base64,
            (Part::Base64, b"-----END PGP SIGNATURE-----" | b"-----END PGP MESSAGE-----") => Part::After,
            (Part::Base64, line) if is_base64(line) => Part::Base64,
            (part @ Part::SignedText, line) if !line.starts_with(b"-----") => part,
            (part @ Part::Headers, line) if line.starts_with(b"Version: ") || line.starts_with(b"Comment: ") => part,
            (part, b"") => part,
            _ => return Ok(false),
        };
    }
    Ok(matches!(part, Part::After))
}
