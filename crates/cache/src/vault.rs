//! Cached records that may hold secrets: pillar, its sources and rendered text.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use brine_data::{Context, Result, msgpack};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{hkdf, hmac};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Digest, Folder};

const SHELF: &str = "vault";

/// Each record is a file of a random nonce and then ciphertext, bound to the record's name. File names are keyed
/// hashes, so that nobody can test a guess at what a record is about.
pub struct Vault {
    folder: Arc<Folder>,
    sealing: LessSafeKey,
    naming: hmac::Key,
}

impl Vault {
    pub fn new(folder: Arc<Folder>, secret: &[u8]) -> Result<Vault> {
        let source = hkdf::Salt::new(hkdf::HKDF_SHA256, b"brine cache").extract(secret);
        let deriving = || "cannot derive the cache's key";
        let sealing = UnboundKey::from(source.expand(&[b"sealing"], &CHACHA20_POLY1305).context(deriving)?);
        let naming = hmac::Key::from(source.expand(&[b"naming"], hmac::HMAC_SHA256).context(deriving)?);
        Ok(Vault { folder, sealing: LessSafeKey::new(sealing), naming })
    }

    pub fn new_secret<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
        let mut bytes = [0; LENGTH];
        SystemRandom::new().fill(&mut bytes).context(|| "the system gives no random numbers")?;
        Ok(bytes)
    }

    /// A record that is missing, damaged, or from another key or format is `None`.
    pub fn get<T: DeserializeOwned>(&self, name: &[u8]) -> Option<T> {
        let name = self.file_name(name);
        let mut stored = read(&self.folder.path(SHELF, name)).ok()?;
        let (nonce, sealed) = stored.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        msgpack::decode(self.sealing.open_in_place(nonce, Aad::from(name), sealed).ok()?).ok()
    }

    pub fn put<T: Serialize>(&self, name: &[u8], record: &T) {
        let name = self.file_name(name);
        match self.seal(name, record) {
            Ok(sealed) => self.folder.keep(SHELF, name, &sealed),
            Err(error) => tracing::debug!("not cached: {error}"),
        }
    }

    /// Notes that the record is known to hold now, without writing it again.
    pub fn confirm(&self, name: &[u8]) {
        let record = File::open(self.folder.path(SHELF, self.file_name(name)));
        if let Err(error) = record.and_then(|record| record.set_modified(SystemTime::now())) {
            tracing::debug!("cannot mark a cached record: {error}");
        }
    }

    /// When the record was last written or confirmed.
    pub fn confirmed(&self, name: &[u8]) -> Option<SystemTime> {
        self.folder.path(SHELF, self.file_name(name)).metadata().and_then(|record| record.modified()).ok()
    }

    fn seal<T: Serialize>(&self, name: Digest, record: &T) -> Result<Vec<u8>> {
        let (nonce, mut body) = (Vault::new_secret::<NONCE_LEN>()?, msgpack::encode(record)?);
        let sealed =
            self.sealing.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(name), &mut body);
        sealed.context(|| "cannot encrypt")?;
        Ok([&nonce[..], &body].concat())
    }

    fn file_name(&self, name: &[u8]) -> Digest {
        Digest::of(hmac::sign(&self.naming, name).as_ref())
    }
}

/// Most records take one call. One that this cut short would fail to decrypt, and be a miss.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    const USUAL: usize = 4096;
    let (mut file, mut stored) = (File::open(path)?, vec![0; USUAL]);
    match file.read(&mut stored)? {
        USUAL => drop(file.read_to_end(&mut stored)?),
        length => stored.truncate(length),
    }
    Ok(stored)
}
