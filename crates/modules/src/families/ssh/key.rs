//! A public key: its type and its body in base64.

use brine_data::args::ParamKind;
use brine_data::digest::Hasher;
use brine_data::{FromValue, Result, Value, bail, base64};

/// The full name of a key type that may be abbreviated.
pub(super) fn full_type(given: &str) -> Result<String> {
    let full = match given {
        "r" | "rsa" => "ssh-rsa",
        "d" | "dsa" | "dss" => "ssh-dss",
        "e" | "ecdsa" => "ecdsa-sha2-nistp256",
        "ed25519" => "ssh-ed25519",
        full if is_type(full) => full,
        _ => bail!("{given:?} is not a type of SSH key"),
    };
    Ok(full.to_owned())
}

pub(super) fn is_type(word: &str) -> bool {
    ["ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-ssh-", "sk-ecdsa-"].iter().any(|start| word.starts_with(start))
        && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-@.".contains(letter))
}

pub(super) fn is_body(word: &str) -> bool {
    let digits = word.trim_end_matches('=');
    !digits.is_empty()
        && word.len().is_multiple_of(4)
        && digits.chars().all(|letter| letter.is_ascii_alphanumeric() || "+/".contains(letter))
}

/// The `fingerprint_hash_type` argument.
#[derive(Clone)]
pub(super) struct Fingerprinter(Hasher);

impl Fingerprinter {
    /// In pairs of hex digits with colons between them.
    pub fn of(&self, body: &str) -> String {
        digest(self.0.clone(), body).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    }

    /// Also takes a fingerprint as `ssh-keygen -l` prints it.
    pub fn matches(&self, body: &str, fingerprint: &str) -> bool {
        match (fingerprint.strip_prefix("SHA256:"), Hasher::new("sha256")) {
            (Some(encoded), Ok(sha256)) => base64::decode(encoded.as_bytes()).ok() == Some(digest(sha256, body)),
            _ => self.of(body).eq_ignore_ascii_case(fingerprint),
        }
    }
}

fn digest(mut hasher: Hasher, body: &str) -> Vec<u8> {
    hasher.update(&base64::decode(body.as_bytes()).unwrap_or_default());
    hasher.finish()
}

impl FromValue for Fingerprinter {
    const PARAM_KIND: ParamKind = ParamKind::Optional("\"sha256\"");

    fn from_value(value: Value) -> Result<Self> {
        let algorithm = if value.is_truthy() { String::from_value(value)?.to_lowercase() } else { "sha256".to_owned() };
        Hasher::new(&algorithm).map(Fingerprinter)
    }

    fn when_absent() -> Option<Self> {
        Self::from_value(Value::Null).ok()
    }
}
