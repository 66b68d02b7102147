//! Values made safe to paste into YAML or a shell command.

use brine_data::{Result, Value, bail, base64, filter, python};

/// As Python's `shlex.quote`.
#[filter]
fn quote(txt: Option<String>) -> Result<String> {
    let text = txt.unwrap_or_default();
    let is_safe = |character: char| character.is_ascii_alphanumeric() || "_@%+=:,./-".contains(character);
    if !text.is_empty() && text.chars().all(is_safe) {
        return Ok(text);
    }
    Ok(format!("'{}'", text.replace('\'', r#"'"'"'"#)))
}

#[filter]
fn yaml_dquote(text: Value) -> Result<String> {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &str = "0abtnvfre\"\\N_LP";
    let mut quoted = String::from('"');
    for character in text.to_string().chars() {
        let name = NAMED.chars().zip(NAMES.chars()).find(|(named, _)| *named == character);
        match (name, u32::from(character)) {
            (Some((_, name)), _) => quoted.extend(['\\', name]),
            (None, 0x20..=0x7e) => quoted.push(character),
            (None, code @ ..=0xff) => quoted.push_str(&format!("\\x{code:02X}")),
            (None, code @ ..=0xffff) => quoted.push_str(&format!("\\u{code:04X}")),
            (None, code) => quoted.push_str(&format!("\\U{code:08X}")),
        }
    }
    Ok(quoted + "\"")
}

#[filter]
fn yaml_squote(text: Value) -> Result<String> {
    let (mut quoted, mut after_break) = (String::from('\''), false);
    for character in text.to_string().chars() {
        // A reader folds the first of a run of line breaks away.
        if character == '\'' || (character == '\n' && !after_break) {
            quoted.push(character);
        }
        quoted.push(character);
        after_break = matches!(character, '\n' | '\u{85}' | '\u{2028}' | '\u{2029}');
    }
    Ok(quoted + "'")
}

#[filter]
fn yaml_encode(data: Value) -> Result<String> {
    match data {
        Value::Null => Ok("null".into()),
        Value::Bool(flag) => Ok(flag.to_string()),
        Value::Int(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(yaml_float(number)),
        Value::Str(_) => yaml_dquote(data),
        Value::Bytes(bytes) => Ok(base64::encode_lines(&bytes)),
        Value::List(_) | Value::Map(_) => {
            bail!("expected a single value, found {}: use the yaml filter for it", data.kind())
        }
    }
}

/// In YAML 1.1 every float has a point.
fn yaml_float(number: f64) -> String {
    let text = python::repr_float(number);
    match text.as_str() {
        "nan" | "inf" => format!(".{text}"),
        "-inf" => "-.inf".into(),
        _ if text.contains('.') => text,
        _ => text.replace('e', ".0e"),
    }
}
