//! The hash functions that trees name: md5, sha1, sha224, sha256, sha384 and sha512.

use std::io;

use ring::{digest as fast, hmac};
use sha2::Digest;

use crate::{Result, error};

pub const ALGORITHMS: [&str; 6] = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];

/// Also an `io::Write`, so that files can be streamed into it.
#[derive(Clone)]
pub struct Hasher(State);

#[derive(Clone)]
enum State {
    Md5(md5::Md5),
    Sha224(sha2::Sha224),
    Ring(fast::Context),
}

impl Hasher {
    pub fn new(algorithm: &str) -> Result<Hasher> {
        let ring = |algorithm| State::Ring(fast::Context::new(algorithm));
        Ok(Hasher(match algorithm.to_ascii_lowercase().as_str() {
            "md5" => State::Md5(md5::Md5::new()),
            "sha1" => ring(&fast::SHA1_FOR_LEGACY_USE_ONLY),
            "sha224" => State::Sha224(sha2::Sha224::new()),
            "sha256" => ring(&fast::SHA256),
            "sha384" => ring(&fast::SHA384),
            "sha512" => ring(&fast::SHA512),
            _ => {
                let unknown = error!("unknown hash type '{algorithm}'");
                return Err(unknown.with_hint(format!("use one of {}", ALGORITHMS.join(", "))));
            }
        }))
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match &mut self.0 {
            State::Md5(state) => state.update(bytes),
            State::Sha224(state) => state.update(bytes),
            State::Ring(state) => state.update(bytes),
        }
    }

    pub fn finish(self) -> Vec<u8> {
        match self.0 {
            State::Md5(state) => state.finalize().to_vec(),
            State::Sha224(state) => state.finalize().to_vec(),
            State::Ring(state) => state.finish().as_ref().to_vec(),
        }
    }

    pub fn finish_hex(self) -> String {
        hex::encode(self.finish())
    }
}

impl io::Write for Hasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn hex(algorithm: &str, bytes: &[u8]) -> Result<String> {
    let mut hasher = Hasher::new(algorithm)?;
    hasher.update(bytes);
    Ok(hasher.finish_hex())
}

pub fn hmac_sha256(secret: &[u8], message: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret), message).as_ref().to_vec()
}

/// Checks a signature in constant time.
pub fn verify_hmac(algorithm: &str, secret: &[u8], message: &[u8], signature: &[u8]) -> Result<bool> {
    let algorithm = match algorithm {
        "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => hmac::HMAC_SHA256,
        "sha384" => hmac::HMAC_SHA384,
        "sha512" => hmac::HMAC_SHA512,
        _ => return Err(error!("cannot check a signature of the type '{algorithm}'")),
    };
    Ok(hmac::verify(&hmac::Key::new(algorithm, secret), message, signature).is_ok())
}
