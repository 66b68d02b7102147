//! A [`Value`] written so that it comes back exactly. MessagePack would lose very large numbers and whether a map
//! is ordered, and then a cached render could differ from a fresh one.

use brine_data::{Map, Value};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Serialises as one string of bytes. Only for records that are authenticated before they are decoded.
#[derive(Clone, Debug, PartialEq)]
pub struct Exact(pub Value);

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INT: u8 = 3;
const FLOAT: u8 = 4;
const STR: u8 = 5;
const BYTES: u8 = 6;
const LIST: u8 = 7;
const MAP: u8 = 8;
const ORDERED_MAP: u8 = 9;

impl Exact {
    /// Equal bytes mean that no template can tell two values apart.
    pub fn bytes(value: &Value) -> Vec<u8> {
        let mut out = Vec::with_capacity(256);
        write(value, &mut out);
        out
    }
}

fn write(value: &Value, out: &mut Vec<u8>) {
    match value {
        Value::Null => out.push(NULL),
        Value::Bool(flag) => out.push(if *flag { TRUE } else { FALSE }),
        Value::Int(number) => write_sized(INT, &number.to_le_bytes(), out),
        Value::Float(number) => write_sized(FLOAT, &number.to_le_bytes(), out),
        Value::Str(text) => write_sized(STR, text.as_bytes(), out),
        Value::Bytes(bytes) => write_sized(BYTES, bytes, out),
        Value::List(items) => {
            write_header(LIST, items.len(), out);
            items.iter().for_each(|item| write(item, out));
        }
        Value::Map(map) => {
            write_header(if map.is_ordered() { ORDERED_MAP } else { MAP }, map.len(), out);
            map.iter().flat_map(|(key, value)| [key, value]).for_each(|part| write(part, out));
        }
    }
}

fn write_sized(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    write_header(tag, bytes.len(), out);
    out.extend_from_slice(bytes);
}

/// The length follows in groups of seven bits, lowest first.
fn write_header(tag: u8, mut length: usize, out: &mut Vec<u8>) {
    out.push(tag);
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
}

fn read(input: &mut &[u8]) -> Option<Value> {
    Some(match *input.split_off_first()? {
        NULL => Value::Null,
        FALSE => Value::Bool(false),
        TRUE => Value::Bool(true),
        INT => Value::Int(i128::from_le_bytes(read_sized(input)?.try_into().ok()?)),
        FLOAT => Value::Float(f64::from_le_bytes(read_sized(input)?.try_into().ok()?)),
        STR => str::from_utf8(read_sized(input)?).ok()?.into(),
        BYTES => Value::Bytes(read_sized(input)?.to_vec()),
        LIST => Value::List((0..read_length(input)?).map(|_| read(input)).collect::<Option<_>>()?),
        tag @ (MAP | ORDERED_MAP) => {
            let entries = (0..read_length(input)?).map(|_| Some((read(input)?, read(input)?)));
            let mut map: Map = entries.collect::<Option<_>>()?;
            map.set_ordered(tag == ORDERED_MAP);
            Value::Map(map)
        }
        _ => return None,
    })
}

fn read_sized<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = read_length(input)?;
    input.split_off(..length)
}

fn read_length(input: &mut &[u8]) -> Option<usize> {
    let mut length = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(length);
        }
    }
    None
}

impl Serialize for Exact {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&Exact::bytes(&self.0))
    }
}

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Exact, D::Error> {
        let bytes = serde_bytes::ByteBuf::deserialize(deserializer)?;
        read(&mut bytes.as_slice()).map(Exact).ok_or_else(|| de::Error::custom("a damaged value"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_value(rng: &mut fastrand::Rng, depth: u32) -> Value {
        match rng.u8(0..if depth == 0 { 6 } else { 8 }) {
            0 => Value::Null,
            1 => rng.bool().into(),
            2 => rng.i128(..).into(),
            3 => f64::from_bits(rng.u64(..)).into(),
            4 => "é".repeat(rng.usize(0..200)).into(),
            5 => Value::Bytes(vec![rng.u8(..); rng.usize(0..20_000)]),
            6 => (0..rng.usize(0..4)).map(|_| any_value(rng, depth - 1)).collect(),
            _ => {
                let mut map: Map =
                    (0..rng.usize(0..4)).map(|_| (any_value(rng, 0), any_value(rng, depth - 1))).collect();
                map.set_ordered(rng.bool());
                map.into()
            }
        }
    }

    #[test]
    fn any_value_comes_back_exactly_and_a_cut_one_not_at_all() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let value = any_value(&mut rng, 4);
            let bytes = Exact::bytes(&value);
            let back = read(&mut bytes.as_slice()).unwrap();
            assert_eq!((&back, Exact::bytes(&back)), (&value, bytes.clone()));
            assert_eq!(read(&mut &bytes[..rng.usize(0..bytes.len())]), None);
        }
    }
}
