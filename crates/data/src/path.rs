//! Key paths such as `app:ports:0`.

use crate::args::parse_value;
use crate::{Map, Value};

pub const DELIMITER: &str = ":";

/// Follows `path` through mappings and lists, as `pillar.get` does.
pub fn get<'a>(root: &'a Value, path: &str, delimiter: &str) -> Option<&'a Value> {
    split(path, delimiter).try_fold(root, step)
}

/// [`get`] from a mapping.
pub fn get_in<'a>(root: &'a Map, path: &str, delimiter: &str) -> Option<&'a Value> {
    let mut parts = split(path, delimiter);
    let top = entry(root, parts.next()?)?;
    parts.try_fold(top, step)
}

/// The parts of `path`, of which there is always at least one. An empty delimiter splits nothing.
pub fn split<'p>(path: &'p str, delimiter: &'p str) -> impl Iterator<Item = &'p str> {
    path.splitn(if delimiter.is_empty() { 1 } else { usize::MAX }, delimiter)
}

/// One step down. In a list, `part` is first a key of a mapping among the items, and then an index.
pub fn step<'a>(value: &'a Value, part: &str) -> Option<&'a Value> {
    match value {
        Value::Map(map) => entry(map, part),
        Value::List(items) => {
            let mut maps = items.iter().filter_map(Value::as_map);
            let Ok(index) = part.trim().parse::<i64>() else { return maps.find_map(|map| map.get(part)) };
            let position = if index < 0 { index + items.len() as i64 } else { index };
            maps.find_map(|map| map.get(&Value::from(index))).or_else(|| items.get(usize::try_from(position).ok()?))
        }
        _ => None,
    }
}

/// The entry that `part` names, also where its key is a number, a boolean or null.
pub fn entry<'a>(map: &'a Map, part: &str) -> Option<&'a Value> {
    map.get(part).or_else(|| {
        // Misses are common, and reading a word as YAML costs more than this look at the keys.
        let may_differ = part.starts_with(['"', '\'', ' ']) || map.keys().any(|key| key.as_str().is_none());
        if may_differ { map.get(&parse_value(part)) } else { None }
    })
}

/// `value` inside one mapping for each part of `path`.
pub fn nest(path: &str, delimiter: &str, value: Value) -> Map {
    let most_parts = if delimiter.is_empty() { 1 } else { crate::MAX_DEPTH };
    let mut parts: Vec<&str> = path.splitn(most_parts, delimiter).collect();
    let innermost = Map::from_iter([(parts.pop().unwrap_or_default(), value)]);
    parts.into_iter().rfold(innermost, |inner, part| Map::from_iter([(part, inner)]))
}

/// Python's `posixpath.normpath`: without `.`, doubled slashes, or a `..` that has something to undo.
pub fn normalize_file_path(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let undoes = part == ".." && parts.last().map_or(!root.is_empty(), |last| *last != "..");
        if undoes {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    if root.is_empty() && parts.is_empty() { ".".into() } else { format!("{root}{}", parts.join("/")) }
}
