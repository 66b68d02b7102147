//! Values as lines of JSON for the Python helper. What JSON cannot say travels as an object with one key that
//! starts with NUL.

use brine_data::{Error, ErrorKind, Map, Result, Value, json, map};

pub(super) fn write(message: &Value) -> String {
    json::write(&tagged(message), json::Style::default())
}

pub(super) fn read(line: &str) -> Result<Value> {
    json::parse("the Python helper's message", line).map(untagged)
}

pub(super) fn answer(result: Result<Value>) -> Value {
    match result {
        Ok(value) => map! { "value" => value }.into(),
        Err(error) => map! { "error" => error.to_string(), "kind" => format!("{:?}", error.kind()) }.into(),
    }
}

pub(super) fn error_in(message: &Value) -> Error {
    let kind = match message.get("kind").and_then(Value::as_str) {
        Some("Usage") => ErrorKind::Usage,
        Some("Pillar") => ErrorKind::Pillar,
        Some("Superseded") => ErrorKind::Superseded,
        _ => ErrorKind::Failed,
    };
    Error::new(message.get("error").map(Value::to_string).unwrap_or_default()).of_kind(kind)
}

fn tagged(value: &Value) -> Value {
    let is_plain = |key: &Value| key.as_str().is_some_and(|key| !key.starts_with('\0'));
    match value {
        Value::Float(number) if !number.is_finite() => map! { "\0float" => number.to_string() }.into(),
        Value::Bytes(bytes) => map! { "\0bytes" => hex::encode(bytes) }.into(),
        Value::List(items) => items.iter().map(tagged).collect(),
        Value::Map(map) if map.keys().all(is_plain) => Map::from_iter(map.iter().map(|(k, v)| (k, tagged(v)))).into(),
        Value::Map(map) => {
            map! { "\0pairs" => map.iter().flat_map(|(k, v)| [k, v]).map(tagged).collect::<Value>() }.into()
        }
        plain => plain.clone(),
    }
}

fn untagged(value: Value) -> Value {
    match value {
        Value::List(items) => items.into_iter().map(untagged).collect(),
        Value::Map(map) => {
            let map: Map = map.into_iter().map(|(key, value)| (key, untagged(value))).collect();
            special(&map).unwrap_or(map.into())
        }
        plain => plain,
    }
}

fn special(map: &Map) -> Option<Value> {
    let (tag, inner) = map.iter().next().filter(|_| map.len() == 1)?;
    match tag.as_str()?.strip_prefix('\0')? {
        "float" => inner.as_str()?.parse().ok().map(Value::Float),
        "bytes" => hex::decode(inner.as_str()?).ok().map(Value::Bytes),
        tag => {
            let mut pairs: Map = inner.as_list()?.chunks_exact(2).map(|pair| (&pair[0], &pair[1])).collect();
            pairs.set_ordered(tag == "ordered");
            Some(pairs.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn any_value(random: &mut Rng, depth: usize) -> Value {
        let texts = ["", "\0bytes", "\0pairs", "é\n\"", "00"];
        match random.usize(..if depth == 0 { 5 } else { 7 }) {
            0 => Value::Null,
            1 => random.i64(..).into(),
            2 => [f64::INFINITY, f64::NEG_INFINITY, 1.0, random.f64()][random.usize(..4)].into(),
            3 => Value::Bytes((0..random.usize(..4)).map(|_| random.u8(..)).collect()),
            4 => texts[random.usize(..texts.len())].into(),
            5 => (0..random.usize(..4)).map(|_| any_value(random, depth - 1)).collect(),
            _ => Map::from_iter((0..random.usize(..3)).map(|_| (any_value(random, 0), any_value(random, depth - 1))))
                .into(),
        }
    }

    #[test]
    fn every_value_survives_as_one_line() {
        let mut random = Rng::with_seed(1);
        for _ in 0..2000 {
            let value = any_value(&mut random, 3);
            let line = write(&value);
            assert!(!line.contains('\n'));
            assert_eq!(read(&line).unwrap(), value);
        }
    }
}
