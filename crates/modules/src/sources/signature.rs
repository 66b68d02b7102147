//! GPG signatures on a source or on its file of hashes.

use std::fmt;
use std::path::{Path, PathBuf};

use brine_data::args::{OneOrMany, ParamKind};
use brine_data::{Arguments, Context, FromValue, Result, Value, bail};
use brine_system::process::Command;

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

    /// `status` is what gpg wrote for programs to read.
    fn judge(&self, status: &str) -> Result<()> {
        let (mut fingerprints, mut is_good) = (Vec::new(), false);
        for line in status.lines().filter_map(|line| line.strip_prefix("[GNUPG:] ")) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["BADSIG", ..] => bail!("the signature does not fit the contents"),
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
        self.gpg(job, origin, "--verify", |gpg| gpg.arg(path)).map(drop)
    }

    /// The part of `text` that the signature covers. Anyone can add lines around a clear-signed message.
    pub fn covered(&self, job: &Reader, text: Vec<u8>, origin: &dyn fmt::Display) -> Result<Vec<u8>> {
        if self.signature == Signature::Inline {
            return self.gpg(job, origin, "--decrypt", |gpg| gpg.stdin(text));
        }
        self.gpg(job, origin, "--verify", |gpg| gpg.arg("-").stdin(text.clone()))?;
        Ok(text)
    }

    fn gpg(
        &self,
        job: &Reader,
        origin: &dyn fmt::Display,
        action: &str,
        with_input: impl FnOnce(Command) -> Command,
    ) -> Result<Vec<u8>> {
        let run = || {
            let Signers { keyring, gnupghome, sig_backend, .. } = &self.signers;
            if sig_backend != "gpg" {
                bail!("the only sig_backend is gpg");
            }
            let detached = match &self.signature {
                Signature::Detached(address) => Some(Source::parse(job, address, None)?.fetch(job, &self.fetching)?),
                _ => None,
            };
            job.untracked("a keyring");
            // The status has a file of its own, so that nothing signed can pose as a line of it.
            let status = tempfile::NamedTempFile::new().context(|| "cannot make a temporary file")?;
            let gpg = Command::new("gpg")
                .args(["--batch", "--no-tty", "--trust-model=always", "--keyserver-options=no-auto-key-retrieve"])
                .option("--homedir", gnupghome.as_ref())
                .arg_if(keyring.is_some(), "--no-default-keyring")
                .option("--keyring", keyring.as_ref())
                .option("--status-file", Some(status.path()))
                .args([action, "--"])
                .args(detached);
            let output = with_input(gpg).query()?;
            let status = std::fs::read(status.path()).context(|| "cannot read gpg's status")?;
            self.signers
                .judge(&String::from_utf8_lossy(&status))
                .map_err(|error| error.with_hint(output.complaint()))?;
            Ok(output.stdout)
        };
        run().map_err(|error: brine_data::Error| error.within(format_args!("cannot verify the signature of {origin}")))
    }
}
