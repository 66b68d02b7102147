//! Decoding what a peer sent, in bounded memory.

use brine_data::{Result, bail, error, msgpack};
use serde::de::DeserializeOwned;

/// A value can take one byte on the wire and fifty in memory, so a limit in bytes is not enough.
pub const MOST_VALUES: usize = 4_000_000;

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    if count_values(bytes).ok_or_else(|| error!("malformed MessagePack"))? > MOST_VALUES {
        bail!("it holds more than {MOST_VALUES} values");
    }
    msgpack::decode(bytes)
}

/// The value under a text key of a mapping, still in MessagePack. Nothing is built on the way to it.
pub fn entry<'a>(mapping: &'a [u8], key: &str) -> Result<Option<&'a [u8]>> {
    let find = || {
        let mut rest = match mapping.split_first()? {
            (0x80..=0x8f, rest) => rest,
            (0xde, rest) => rest.get(2..)?,
            (0xdf, rest) => rest.get(4..)?,
            _ => return None,
        };
        while !rest.is_empty() {
            let ((name, _), (value, _)) = (take_value(&mut rest)?, take_value(&mut rest)?);
            if text_in(name) == Some(key.as_bytes()) {
                return Some(Some(value));
            }
        }
        Some(None)
    };
    find().ok_or_else(|| error!("malformed MessagePack"))
}

fn text_in(value: &[u8]) -> Option<&[u8]> {
    match value.split_first()? {
        (0xa0..=0xbf, text) => Some(text),
        (marker @ 0xd9..=0xdb, rest) => rest.get(1 << (marker - 0xd9)..),
        _ => None,
    }
}

/// Scalars and containers alike. `None` unless the bytes are exactly one value, with all the items that its
/// containers claim: decoders reserve room for those in advance.
fn count_values(mut bytes: &[u8]) -> Option<usize> {
    take_value(&mut bytes).filter(|_| bytes.is_empty()).map(|(_, count)| count)
}

/// Splits off the first value, and counts it with all that is in it.
fn take_value<'a>(input: &mut &'a [u8]) -> Option<(&'a [u8], usize)> {
    let mut bytes = *input;
    let (mut count, mut owed) = (0, 1_usize);
    while owed > 0 {
        let (marker, rest) = bytes.split_first()?;
        let number = |width: usize| Some(rest.get(..width)?.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte)));
        let counted = |width: usize| number(width)?.checked_add(width);
        let (payload, items) = match marker {
            0x80..=0x8f => (0, 2 * usize::from(marker & 0x0f)),
            0x90..=0x9f => (0, usize::from(marker & 0x0f)),
            0xa0..=0xbf => (usize::from(marker & 0x1f), 0),
            0xc4 | 0xd9 => (counted(1)?, 0),
            0xc5 | 0xda => (counted(2)?, 0),
            0xc6 | 0xdb => (counted(4)?, 0),
            0xc7..=0xc9 => (counted(1 << (marker - 0xc7))?.checked_add(1)?, 0),
            0xcc | 0xd0 => (1, 0),
            0xcd | 0xd1 => (2, 0),
            0xca | 0xce | 0xd2 => (4, 0),
            0xcb | 0xcf | 0xd3 => (8, 0),
            0xd4..=0xd8 => (1 + (1 << (marker - 0xd4)), 0),
            0xdc => (2, number(2)?),
            0xdd => (4, number(4)?),
            0xde => (2, 2 * number(2)?),
            0xdf => (4, number(4)?.checked_mul(2)?),
            _ => (0, 0),
        };
        (bytes, owed) = (rest.get(payload..)?, (owed - 1).checked_add(items)?);
        count += 1;
    }
    Some((input.split_off(..input.len() - bytes.len())?, count))
}

#[cfg(test)]
mod tests {
    use brine_data::{Value, map};

    use super::*;

    #[test]
    fn every_kind_of_value_counts_once() {
        let texts = [0, 31, 32, 255, 256, 70_000].map(|length| Value::from("\u{c0}".repeat(length)));
        let numbers = [0, -1, 200, -200, 70_000, -70_000, i64::MAX, i64::MIN].map(Value::from);
        let others = vec![Value::Null, 1.5.into(), Value::Bytes(vec![0xc0; 300]), vec![true; 20].into()];
        let whole = map! { "texts" => texts.to_vec(), "numbers" => numbers.to_vec(), "others" => others };
        assert_eq!(count_values(&msgpack::encode(&whole).unwrap()), Some(1 + 3 * 2 + 6 + 8 + 4 + 20));
    }

    #[test]
    fn an_entry_is_found_without_decoding_the_others() {
        for size in [1, 15, 16, 300] {
            let mut whole = map! { 7 => "seven", "inner" => map! { "absent" => 1 } };
            whole.extend((0..size).map(|length| ("k".repeat(length), vec![length; 3])));
            let packed = msgpack::encode(&whole).unwrap();
            for (key, value) in whole.iter().skip(1) {
                let found = entry(&packed, key.as_str().unwrap()).unwrap().unwrap();
                assert_eq!(&msgpack::decode::<Value>(found).unwrap(), value);
            }
            assert_eq!(entry(&packed, "absent").unwrap(), None);
            assert!(entry(&packed[..packed.len() - 1], "absent").is_err());
        }
    }

    #[test]
    fn a_flood_of_tiny_values_is_refused_before_it_is_built() {
        let flood = [&[0xdd][..], &5_000_000_u32.to_be_bytes(), &vec![0xc0; 5_000_000]].concat();
        assert!(decode::<Value>(&flood).unwrap_err().to_string().contains("more than 4000000 values"));
        assert!(decode::<Value>(&msgpack::encode(&"x".repeat(5_000_000)).unwrap()).is_ok());
    }
}
