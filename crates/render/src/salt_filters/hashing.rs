//! Digests, signatures and encodings.

use brine_data::args::{Binary, Unsupported};
use brine_data::digest::{self, Hasher};
use brine_data::{Arguments, Map, Result, Value, bail, base64, filter};

use super::items::Items;

/// The namespace of Salt's `uuid` filter. Any other would change every id that a tree derives.
const UUID_NAMESPACE: u128 = 0x9163_3ebf_1c86_5e33_935a_2806_1f4b_480e;

#[filter]
fn md5(instr: Binary) -> Result<String> {
    digest::hex("md5", &instr.0)
}

#[filter]
fn sha1(instr: Binary) -> Result<String> {
    digest::hex("sha1", &instr.0)
}

#[filter]
fn sha256(instr: Binary) -> Result<String> {
    digest::hex("sha256", &instr.0)
}

#[filter]
fn sha512(instr: Binary) -> Result<String> {
    digest::hex("sha512", &instr.0)
}

#[filter]
fn hmac(string: Binary, shared_secret: Binary, challenge_hmac: Binary) -> Result<bool> {
    let signature = base64::decode(&challenge_hmac.0).unwrap_or_default();
    digest::verify_hmac("sha256", &shared_secret.0, &string.0, &signature)
}

#[filter]
fn hmac_compute(string: Binary, shared_secret: Binary) -> Result<String> {
    Ok(hex::encode(digest::hmac_sha256(&shared_secret.0, &string.0)))
}

/// A version 5 UUID.
#[filter]
fn uuid(val: Binary) -> Result<String> {
    let mut hasher = Hasher::new("sha1")?;
    hasher.update(&UUID_NAMESPACE.to_be_bytes());
    hasher.update(&val.0);
    let mut id = hasher.finish();
    id[6] = id[6] & 0x0f | 0x50;
    id[8] = id[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&id[group])).join("-"))
}

#[filter]
fn base64_encode(instr: Binary) -> Result<String> {
    Ok(base64::encode(&instr.0))
}

#[filter]
fn base64_decode(instr: Binary) -> Result<Value> {
    base64::decode(&instr.0).map(Value::text_or_bytes)
}

#[derive(Arguments)]
struct Encoding {
    #[arg(default = "utf-8")]
    encoding: String,
    #[arg(default = "strict")]
    errors: String,
}

impl Encoding {
    fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let highest = match self.encoding.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => return Ok(text.into()),
            "utf16" => return Ok(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
            "utf16le" => return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            "utf16be" => return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            "ascii" | "usascii" => 0x7f,
            "latin1" | "iso88591" => 0xff,
            _ => bail!("the encoding '{}' is not supported: use utf-8, utf-16, latin-1 or ascii", self.encoding),
        };
        let mut bytes = Vec::new();
        for character in text.chars() {
            match (u8::try_from(character), self.errors.as_str()) {
                (Ok(byte), _) if byte <= highest => bytes.push(byte),
                (_, "ignore") => {}
                (_, "replace") => bytes.push(b'?'),
                _ => bail!("the text has a character that {} cannot hold", self.encoding),
            }
        }
        Ok(bytes)
    }

    /// With `keep`, text that cannot be encoded stays text.
    fn encode_within(&self, value: &Value, keep: bool) -> Result<Value> {
        let inner = |value| self.encode_within(value, keep);
        match value {
            Value::Str(text) => match self.encode(text) {
                Err(_) if keep => Ok(value.clone()),
                encoded => encoded.map(Value::Bytes),
            },
            Value::List(items) => items.iter().map(inner).collect(),
            Value::Map(map) => {
                let entries = map.iter().map(|(key, value)| Ok((inner(key)?, inner(value)?)));
                entries.collect::<Result<Map>>().map(Value::Map)
            }
            other => Ok(other.clone()),
        }
    }
}

#[filter]
fn to_bytes(s: Value, #[arg(flatten)] encoding: Encoding) -> Result<Value> {
    match s {
        Value::Str(_) | Value::Bytes(_) => encoding.encode_within(&s, false),
        other => bail!("expected text, found {}", other.kind()),
    }
}

#[filter]
fn json_encode_dict(
    data: Map,
    #[arg(flatten)] encoding: Encoding,
    #[arg(default)] keep: bool,
    _preserve_dict_class: Unsupported,
    _preserve_tuples: Unsupported,
) -> Result<Value> {
    encoding.encode_within(&data.into(), keep)
}

#[filter]
fn json_encode_list(
    data: Items,
    #[arg(flatten)] encoding: Encoding,
    #[arg(default)] keep: bool,
    _preserve_dict_class: Unsupported,
    _preserve_tuples: Unsupported,
) -> Result<Value> {
    encoding.encode_within(&data.0.into(), keep)
}
