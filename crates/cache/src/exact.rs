//! A [`Value`] written so that it comes back exactly. MessagePack would lose very large numbers and whether a map
//! is ordered, and then a cached render could differ from a fresh one.

use brine_data::yaml::Outline;
use brine_data::{Map, Value};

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

/// Equal bytes mean that no template can tell two values apart.
pub fn bytes(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(512);
    write(value, &mut out);
    out
}

/// Only for bytes that are authenticated: it does not limit their depth.
pub fn value(mut bytes: &[u8]) -> Option<Value> {
    read(&mut bytes)
}

/// A render's value and its outline.
pub fn outlined(value: &Value, outline: &Outline) -> Vec<u8> {
    let mut out = bytes(value);
    write_outline(outline, &mut out);
    out
}

/// As [`value`], for what [`outlined`] wrote.
pub fn read_outlined(mut bytes: &[u8]) -> Option<(Value, Outline)> {
    Some((read(&mut bytes)?, read_outline(&mut bytes)?))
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

fn write_outline(outline: &Outline, out: &mut Vec<u8>) {
    write_length(outline.line, out);
    write_length(outline.children.len(), out);
    outline.children.iter().for_each(|child| write_outline(child, out));
}

fn write_header(tag: u8, length: usize, out: &mut Vec<u8>) {
    out.push(tag);
    write_length(length, out);
}

/// In groups of seven bits, lowest first.
fn write_length(mut length: usize, out: &mut Vec<u8>) {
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
        LIST => Value::List(read_each(input, read)?),
        tag @ (MAP | ORDERED_MAP) => {
            let length = read_count(input)?;
            let mut map = Map::with_capacity(length);
            for _ in 0..length {
                map.insert(read(input)?, read(input)?);
            }
            map.set_ordered(tag == ORDERED_MAP);
            Value::Map(map)
        }
        _ => return None,
    })
}

fn read_each<T>(input: &mut &[u8], read_one: fn(&mut &[u8]) -> Option<T>) -> Option<Vec<T>> {
    let length = read_count(input)?;
    let mut items = Vec::with_capacity(length);
    for _ in 0..length {
        items.push(read_one(input)?);
    }
    Some(items)
}

/// Each item takes at least a byte.
fn read_count(input: &mut &[u8]) -> Option<usize> {
    read_length(input).filter(|count| *count <= input.len())
}

fn read_outline(input: &mut &[u8]) -> Option<Outline> {
    Some(Outline { line: read_length(input)?, children: read_each(input, read_outline)? })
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
            let outline = Outline { line: rng.usize(..), children: vec![Outline::default(); rng.usize(0..200)] };
            let written = outlined(&value, &outline);
            let back = read_outlined(&written).unwrap();
            assert_eq!((bytes(&back.0), back), (bytes(&value), (value, outline)));
            assert_eq!(read_outlined(&written[..rng.usize(0..written.len())]), None);
        }
    }
}
