//! MessagePack for messages and stored records. Structs are written with their field names, so that a later
//! version can add fields.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Context, Result};

/// Deeper input is refused before it can exhaust a thread's stack.
const MAX_DEPTH: usize = 256;

pub fn encode<T: Serialize + ?Sized>(value: &T) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).context(|| "cannot encode a message")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(bytes);
    decoder.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut decoder).context(|| "malformed MessagePack")
}
