//! Between the bytes of a file and the text that states work on.

use brine_data::{FromValue, Result, Value, bail, error};

/// Bytes that are not UTF-8 are carried through an edit as the characters from here to the end of Unicode.
const FIRST_STAND_IN: u32 = 0x10_FF00;

/// An encoding by one of Python's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// Keeps any bytes that are not valid.
    #[default]
    Utf8,
    Utf8Marked,
    /// ASCII and Latin-1, whose bytes are the characters up to this one.
    UpTo(u8),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
    Legacy(&'static encoding_rs::Encoding),
}

impl FromValue for Encoding {
    fn from_value(value: Value) -> Result<Encoding> {
        let name = String::from_value(value)?.to_ascii_lowercase().replace('_', "-");
        Ok(match name.replace('-', "").as_str() {
            "" | "utf8" => Encoding::Utf8,
            "utf8sig" => Encoding::Utf8Marked,
            "ascii" | "usascii" => Encoding::UpTo(0x7f),
            "latin1" | "iso88591" | "l1" => Encoding::UpTo(0xff),
            "utf16" => Encoding::Utf16 { big_endian: false, marked: true },
            "utf16le" => Encoding::Utf16 { big_endian: false, marked: false },
            "utf16be" => Encoding::Utf16 { big_endian: true, marked: false },
            _ => {
                let known = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
                let writable = known.filter(|known| known.output_encoding() == *known);
                Encoding::Legacy(writable.ok_or_else(|| error!("brine does not know the encoding '{name}'"))?)
            }
        })
    }
}

/// What becomes of a character that the encoding does not have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Unencodable {
    #[default]
    Strict,
    Ignore,
    Replace,
    Reference,
}

impl FromValue for Unencodable {
    fn from_value(value: Value) -> Result<Unencodable> {
        Ok(match String::from_value(value)?.as_str() {
            "strict" => Unencodable::Strict,
            "ignore" => Unencodable::Ignore,
            "replace" => Unencodable::Replace,
            "xmlcharrefreplace" => Unencodable::Reference,
            _ => bail!("expected strict, ignore, replace or xmlcharrefreplace"),
        })
    }
}

impl Encoding {
    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let decoded = match self {
            Encoding::Utf8 => return Ok(decode_losslessly(bytes)),
            Encoding::Utf8Marked => return Ok(decode_losslessly(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes))),
            Encoding::UpTo(last) => bytes.iter().map(|&byte| (byte <= last).then_some(char::from(byte))).collect(),
            Encoding::Utf16 { big_endian, marked } => {
                let assumed = if big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
                let (codec, mark) = encoding_rs::Encoding::for_bom(bytes).filter(|_| marked).unwrap_or((assumed, 0));
                codec.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).map(String::from)
            }
            Encoding::Legacy(codec) => {
                codec.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
            }
        };
        decoded.ok_or_else(|| error!("the file is not in the given encoding"))
    }

    pub fn encode(self, text: &str, unencodable: Unencodable) -> Result<Vec<u8>> {
        match self {
            Encoding::Utf8 => Ok(encode_losslessly(text)),
            Encoding::Utf8Marked => Ok(encode_losslessly(&format!("\u{feff}{text}"))),
            Encoding::Utf16 { big_endian, marked } => {
                let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Ok(units.flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes }).collect())
            }
            Encoding::UpTo(last) => {
                by_character(text, unencodable, |letter| Some(vec![u8::try_from(letter).ok().filter(|b| *b <= last)?]))
            }
            Encoding::Legacy(codec) => by_character(text, unencodable, |letter| {
                let mut buffer = [0; 4];
                let (bytes, _, unmappable) = codec.encode(letter.encode_utf8(&mut buffer));
                (!unmappable).then(|| bytes.into_owned())
            }),
        }
    }
}

/// Text if the bytes are UTF-8.
pub(crate) fn text_or_bytes(bytes: Vec<u8>) -> Value {
    String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::Str)
}

/// [`text_or_bytes`] with every line ending in a newline alone, as Python reads text.
pub(crate) fn text_with_unix_lines(bytes: Vec<u8>) -> Value {
    match text_or_bytes(bytes) {
        Value::Str(text) if text.contains('\r') => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        other => other,
    }
}

fn by_character(text: &str, unencodable: Unencodable, encode: impl Fn(char) -> Option<Vec<u8>>) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match (encode(letter), unencodable) {
            (Some(encoded), _) => bytes.extend(encoded),
            (None, Unencodable::Strict) => bail!("the encoding has no character U+{:04X}", u32::from(letter)),
            (None, Unencodable::Ignore) => {}
            (None, Unencodable::Replace) => bytes.push(b'?'),
            (None, Unencodable::Reference) => bytes.extend(format!("&#{};", u32::from(letter)).bytes()),
        }
    }
    Ok(bytes)
}

fn decode_losslessly(bytes: &[u8]) -> String {
    let stand_in = |byte: u8| char::from_u32(FIRST_STAND_IN + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER);
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().chars() {
            // A real stand-in would come back as one byte, so it travels as the four that it is.
            match u32::from(letter) {
                FIRST_STAND_IN.. => text.extend(letter.encode_utf8(&mut [0; 4]).bytes().map(stand_in)),
                _ => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(stand_in));
    }
    text
}

fn encode_losslessly(text: &str) -> Vec<u8> {
    if text.is_ascii() {
        return text.as_bytes().to_vec();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match u32::from(letter).checked_sub(FIRST_STAND_IN) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_a_round_trip() {
        let pieces: [&[u8]; 7] =
            [b"a", b"\r\n", b"\xff", b"\xc3", "é".as_bytes(), "\u{10ff41}".as_bytes(), b"\xf4\x8f"];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let bytes: Vec<u8> = (0..random.usize(..8)).flat_map(|_| pieces[random.usize(..7)]).copied().collect();
            assert_eq!(encode_losslessly(&decode_losslessly(&bytes)), bytes);
        }
    }

    #[test]
    fn named_encodings_write_what_python_writes() {
        let encode = |name: &str, errors| Encoding::from_value(name.into()).unwrap().encode("é€", errors).ok();
        assert_eq!(encode("utf-16", Unencodable::Strict).unwrap(), b"\xff\xfe\xe9\x00\xac\x20");
        assert_eq!(encode("cp1252", Unencodable::Strict).unwrap(), b"\xe9\x80");
        assert_eq!(encode("latin_1", Unencodable::Replace).unwrap(), b"\xe9?");
        assert_eq!(encode("ascii", Unencodable::Strict), None);
    }
}
