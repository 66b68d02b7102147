//! An entry as it is stored: a length, a CRC-32, the number, the cause, the length of the tag, the tag and the data.

use brine_data::{Context, Result};
use bytes::{Buf, BufMut, Bytes};

use super::Entry;

pub fn write_entry(out: &mut Vec<u8>, Entry { number, cause, tag, data }: &Entry) -> Result<()> {
    let length = |bytes: usize| u32::try_from(bytes).context(|| "an event is too large to store");
    let parts =
        [&number.to_be_bytes(), &cause.to_be_bytes(), &length(tag.len())?.to_be_bytes()[..], tag.as_bytes(), data];
    let mut checksum = crc32fast::Hasher::new();
    parts.iter().for_each(|part| checksum.update(part));
    out.put_u32(length(parts.iter().map(|part| part.len()).sum())?);
    out.put_u32(checksum.finalize());
    parts.iter().for_each(|part| out.put_slice(part));
    Ok(())
}

/// `None` for an entry that is cut short or damaged.
pub fn read_entry(bytes: &mut Bytes) -> Option<Entry> {
    let take = |from: &mut Bytes, length: u32| (length as usize <= from.len()).then(|| from.split_to(length as usize));
    let (length, checksum) = (bytes.try_get_u32().ok()?, bytes.try_get_u32().ok()?);
    let mut rest = take(bytes, length).filter(|body| crc32fast::hash(body) == checksum)?;
    let (number, cause, tag_length) = (rest.try_get_u64().ok()?, rest.try_get_u64().ok()?, rest.try_get_u32().ok()?);
    let tag = String::from_utf8(take(&mut rest, tag_length)?.to_vec()).ok()?;
    Some(Entry { number, cause, tag, data: rest })
}
