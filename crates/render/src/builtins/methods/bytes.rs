//! Between text and bytes, and the few methods of numbers.

use brine_data::{Result, bail};

use super::Table;
use crate::engine::Session;
use crate::value::{Arguments, Optional, Python, Value, arithmetic};

pub const OF_TEXT: Table = &[("encode", encode)];

pub const METHODS: Table = &[
    ("decode", decode),
    ("hex", |_, owner, arguments| arguments.none().map(|()| hex::encode(bytes(owner)).into())),
    ("strip", |_, owner, arguments| arguments.none().map(|()| Value::from_bytes(bytes(owner).trim_ascii().to_vec()))),
];

pub const OF_INTEGERS: Table = &[("bit_length", |_, owner, arguments| {
    arguments.none().map(|()| arithmetic::as_big(owner).unwrap_or_default().bits().into())
})];

pub const OF_FLOATS: Table =
    &[("is_integer", |_, owner, arguments| arguments.none().and_then(|()| Ok((owner.real()?.fract() == 0.0).into())))];

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    /// One byte to a character, up to this one.
    Narrow(u8),
    Utf16Le,
}

fn bytes(owner: &Value) -> &[u8] {
    owner.as_bytes().unwrap_or_default()
}

/// The encoding, and what stands in for a character that it lacks, unless that is an error.
fn settings(arguments: Arguments, replacement: &'static str) -> Result<(Encoding, Option<&'static str>)> {
    let [name, errors] = arguments.optional(["encoding", "errors"])?;
    let name = name.maybe_text()?.unwrap_or("utf-8");
    let encoding = match name.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" => Encoding::Utf8,
        "ascii" | "usascii" => Encoding::Narrow(0x7f),
        "latin1" | "iso88591" => Encoding::Narrow(0xff),
        "utf16le" => Encoding::Utf16Le,
        _ => bail!("the encoding '{name}' is not one of utf-8, ascii, latin-1 and utf-16-le"),
    };
    match errors.maybe_text()?.unwrap_or("strict") {
        "strict" => Ok((encoding, None)),
        "ignore" => Ok((encoding, Some(""))),
        "replace" => Ok((encoding, Some(replacement))),
        other => bail!("errors='{other}' is not one of strict, ignore and replace"),
    }
}

fn encode(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let (text, mut out) = (owner.text()?, Vec::new());
    match settings(arguments, "?")? {
        (Encoding::Utf8, _) => out.extend(text.bytes()),
        (Encoding::Utf16Le, _) => out.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        (Encoding::Narrow(highest), fallback) => {
            for next in text.chars() {
                match (u8::try_from(next).ok().filter(|byte| *byte <= highest), fallback) {
                    (Some(byte), _) => out.push(byte),
                    (None, Some(fallback)) => out.extend(fallback.bytes()),
                    (None, None) => bail!("the encoding has no '{next}'"),
                }
            }
        }
    }
    crate::limits::check_text(out.len()).map(|()| Value::from_bytes(out))
}

fn decode(_: &Session, owner: &Value, arguments: Arguments) -> Result<Value> {
    let (encoding, fallback) = settings(arguments, "\u{fffd}")?;
    let bytes = bytes(owner);
    let characters: Box<dyn Iterator<Item = Option<char>>> =
        match encoding {
            Encoding::Utf8 => Box::new(bytes.utf8_chunks().flat_map(|chunk| {
                chunk.valid().chars().map(Some).chain((!chunk.invalid().is_empty()).then_some(None))
            })),
            Encoding::Narrow(highest) => {
                Box::new(bytes.iter().map(move |byte| (*byte <= highest).then_some(char::from(*byte))))
            }
            Encoding::Utf16Le => {
                let (units, odd) = bytes.as_chunks();
                let characters = char::decode_utf16(units.iter().copied().map(u16::from_le_bytes));
                Box::new(characters.map(Result::ok).chain(odd.iter().map(|_| None)))
            }
        };
    let mut text = String::new();
    for next in characters {
        match (next, fallback) {
            (Some(next), _) => text.push(next),
            (None, Some(fallback)) => text.push_str(fallback),
            (None, None) => bail!("the bytes are not text in that encoding"),
        }
    }
    Ok(text.into())
}
