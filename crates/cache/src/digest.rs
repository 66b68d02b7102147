//! Content hashes.

use std::fmt;
use std::io::{self, Read, Write};

use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

/// A SHA-256 hash. Prints as lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "serde_bytes")] [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Digest {
        let mut hashing = Hashing::new(io::sink());
        hashing.context.update(bytes);
        hashing.finish()
    }

    /// Reads to the end in constant memory.
    pub fn of_reader(reader: impl Read) -> io::Result<Digest> {
        Digest::copying(reader, io::sink())
    }

    /// Copies `reader` to `writer` and hashes what passed.
    pub fn copying(mut reader: impl Read, writer: impl Write) -> io::Result<Digest> {
        let mut hashing = Hashing::new(writer);
        io::copy(&mut reader, &mut hashing)?;
        Ok(hashing.finish())
    }
}

/// Hashes what is written through it.
pub(crate) struct Hashing<W> {
    context: Context,
    writer: W,
}

impl<W> Hashing<W> {
    pub fn new(writer: W) -> Hashing<W> {
        Hashing { context: Context::new(&SHA256), writer }
    }

    pub fn finish(self) -> Digest {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(self.context.finish().as_ref());
        Digest(bytes)
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(bytes)?;
        self.context.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
