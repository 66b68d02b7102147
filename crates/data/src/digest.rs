//! The hash functions that trees name: md5, sha1, sha224, sha256, sha384 and sha512.

use crate::Result;

/// Also an `io::Write`, so that files can be streamed into it.
pub struct Hasher;

impl Hasher {
    pub fn new(_algorithm: &str) -> Result<Hasher> {
        todo!()
    }

    pub fn update(&mut self, _bytes: &[u8]) {
        todo!()
    }

    pub fn finish(self) -> Vec<u8> {
        todo!()
    }
}

pub fn hex(_algorithm: &str, _bytes: &[u8]) -> Result<String> {
    todo!()
}
