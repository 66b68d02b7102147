//! Ed25519 keys and their files.

use std::fmt;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use brine_data::{Context, Result, error};
use brine_system::private::{self, Durability};
use ring::rand::SystemRandom;
use ring::signature::{Ed25519KeyPair, KeyPair as _};
use serde::{Deserialize, Serialize};

/// What precedes the 32 bytes of an Ed25519 key in its DER `SubjectPublicKeyInfo`.
const SPKI_PREFIX: [u8; 12] = [0x30, 0x2a, 0x30, 0x05, 0x06, 0x03, 0x2b, 0x65, 0x70, 0x03, 0x21, 0x00];

/// Where brine's keys are. Salt's own lie directly in `pki_dir`, and are never touched.
pub fn key_folder(pki_dir: &Path) -> PathBuf {
    pki_dir.join("brine")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    pub fn from_der(der: &[u8]) -> Result<PublicKey> {
        let raw = der.strip_prefix(&SPKI_PREFIX).and_then(|raw| raw.try_into().ok());
        raw.map(PublicKey).ok_or_else(|| error!("not an Ed25519 public key"))
    }

    pub fn from_pem(pem: &[u8]) -> Result<PublicKey> {
        PublicKey::from_der(&unarmour(pem)?)
    }

    pub fn to_der(self) -> Vec<u8> {
        [&SPKI_PREFIX[..], &self.0].concat()
    }

    pub fn to_pem(self) -> String {
        armour("PUBLIC KEY", &self.to_der())
    }

    /// The SHA-256 hash of the DER form, as pairs of hex digits with colons between.
    pub fn fingerprint(self) -> String {
        let hash = ring::digest::digest(&ring::digest::SHA256, &self.to_der());
        hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":")
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<PublicKey>> {
        let key = read_armoured(path)?.map(|der| PublicKey::from_der(&der));
        key.transpose().map_err(|error| error.within(path.display()))
    }

    pub fn write(self, path: &Path) -> Result<()> {
        private::write(path, self.to_pem().as_bytes(), Durability::Synced)
    }
}

#[derive(Clone)]
pub struct KeyPair {
    pkcs8: Vec<u8>,
    public: PublicKey,
}

impl KeyPair {
    pub fn generate() -> Result<KeyPair> {
        let document = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new()).context(|| "cannot make a key")?;
        KeyPair::from_pkcs8(document.as_ref().to_vec())
    }

    pub fn from_pem(pem: &[u8]) -> Result<KeyPair> {
        KeyPair::from_pkcs8(unarmour(pem)?)
    }

    fn from_pkcs8(pkcs8: Vec<u8>) -> Result<KeyPair> {
        let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(&pkcs8).context(|| "not an Ed25519 private key")?;
        let public = PublicKey(pair.public_key().as_ref().try_into().context(|| "not an Ed25519 private key")?);
        Ok(KeyPair { pkcs8, public })
    }

    /// Reads `<name>.pem` in `folder`, or makes it and `<name>.pub`. Of two processes that race, both get the same.
    pub fn load_or_create(folder: &Path, name: &str) -> Result<KeyPair> {
        let path = folder.join(format!("{name}.pem"));
        if let Some(pair) = KeyPair::read(&path)? {
            return Ok(pair);
        }
        let lock = private::open(&folder.join(".lock"))?;
        lock.lock().context(|| format!("cannot lock {}", folder.display()))?;
        if let Some(pair) = KeyPair::read(&path)? {
            return Ok(pair);
        }
        let pair = KeyPair::generate()?;
        pair.public.write(&folder.join(format!("{name}.pub")))?;
        private::write(&path, pair.secret_pem().as_bytes(), Durability::Synced)?;
        Ok(pair)
    }

    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<KeyPair>> {
        read_armoured(path)?.map(KeyPair::from_pkcs8).transpose().map_err(|error| error.within(path.display()))
    }

    pub fn public(&self) -> PublicKey {
        self.public
    }

    #[cfg(test)]
    pub(crate) fn claiming(self, public: PublicKey) -> KeyPair {
        KeyPair { public, ..self }
    }

    /// The private key in PKCS #8.
    pub fn secret(&self) -> &[u8] {
        &self.pkcs8
    }

    /// The private key as its file has it.
    pub fn secret_pem(&self) -> String {
        armour("PRIVATE KEY", &self.pkcs8)
    }
}

impl fmt::Debug for KeyPair {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyPair").field("public", &self.public).finish_non_exhaustive()
    }
}

/// A secret that gets one new minion's key accepted.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token(String);

impl Token {
    pub fn generate() -> Result<Token> {
        let random = ring::rand::generate::<[u8; 24]>(&SystemRandom::new()).context(|| "cannot make a token")?;
        // The prefix keeps YAML from ever reading it as a number.
        Ok(Token(format!("brine-{}", BASE64_URL_SAFE.encode(random.expose()))))
    }

    /// All that a master keeps of it.
    pub fn digest(&self) -> String {
        let hash = ring::digest::digest(&ring::digest::SHA256, self.0.as_bytes());
        hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl From<String> for Token {
    fn from(text: String) -> Token {
        Token(text)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

fn armour(label: &str, der: &[u8]) -> String {
    let lines: Vec<String> = der.chunks(48).map(|chunk| BASE64_STANDARD.encode(chunk)).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

fn read_armoured(path: &Path) -> Result<Option<Vec<u8>>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.context(|| format!("cannot read {}", path.display()))?,
    };
    unarmour(text.as_bytes()).map(Some).map_err(|_| error!("{} does not hold a key in PEM form", path.display()))
}

fn unarmour(pem: &[u8]) -> Result<Vec<u8>> {
    let text = String::from_utf8_lossy(pem);
    let body: String = text.lines().map(str::trim).filter(|line| !line.starts_with("-----")).collect();
    BASE64_STANDARD.decode(body).map_err(|_| error!("it does not hold a key in PEM form"))
}
