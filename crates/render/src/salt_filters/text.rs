//! Reading numbers, truth and tables from text, and respelling names and paths.

use brine_data::args::NoEffect;
use brine_data::path::normalize_file_path;
use brine_data::{Map, Result, Value, bail, error, filter};

#[filter]
fn to_bool(val: Value) -> Result<bool> {
    Ok(match val {
        Value::Str(text) => ["yes", "1", "true"].contains(&text.to_lowercase().as_str()),
        Value::Int(number) => number > 0,
        Value::Float(_) | Value::Bytes(_) => false,
        other => other.is_truthy(),
    })
}

/// Text that is no number stays as it is.
#[filter]
fn to_num(text: Value) -> Result<Value> {
    match text {
        Value::Str(text) => Ok(number_or_text(&text)),
        Value::Bool(flag) => Ok(Value::Int(flag.into())),
        Value::Int(_) => Ok(text),
        Value::Float(number) if number.is_finite() => Ok(Value::Int(number as i128)),
        other => bail!("expected text or a number, found {}", other.kind()),
    }
}

fn number_or_text(text: &str) -> Value {
    let Some(digits) = ungrouped(text.trim()) else { return text.into() };
    digits.parse().map(Value::Int).or_else(|_| digits.parse().map(Value::Float)).unwrap_or_else(|_| text.into())
}

/// Without the single underscores that Python allows between digits.
fn ungrouped(number: &str) -> Option<String> {
    let groups: Vec<&str> = number.split('_').collect();
    let is_digit = |character: char| character.is_ascii_hexdigit();
    let is_between_digits = |pair: &[&str]| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit);
    groups.windows(2).all(is_between_digits).then(|| groups.concat())
}

#[filter]
fn is_hex(value: Value) -> Result<bool> {
    let text = value.as_str().unwrap_or_default().trim().to_lowercase();
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(&text);
    let digits = ungrouped(unsigned.strip_prefix("0x").unwrap_or(unsigned)).unwrap_or_default();
    Ok(!digits.is_empty() && digits.chars().all(|digit| digit.is_ascii_hexdigit()))
}

#[filter]
fn contains_whitespace(text: String) -> Result<bool> {
    Ok(text.contains(char::is_whitespace))
}

/// What cannot be read is 0. With `handle_metric`, `kB` is 1000 bytes and `k` or `KiB` 1024.
#[filter]
fn human_to_bytes(
    size: Value,
    #[arg(default = "B")] default_unit: String,
    #[arg(default)] handle_metric: bool,
) -> Result<i128> {
    let size = size.to_string().trim().to_lowercase();
    let unit = size.trim_start_matches(|digit: char| digit.is_ascii_digit() || digit == '.');
    let amount = number_or_text(size.strip_suffix(unit).unwrap_or_default());
    let unit = if unit.is_empty() { default_unit.to_lowercase() } else { unit.trim_start().to_owned() };
    let mut prefixes = (0..).zip("bkmgtpezy".chars());
    let factor = match prefixes.find_map(|(power, prefix)| Some((power, unit.strip_prefix(prefix)?))) {
        Some((power @ 1.., "b")) if handle_metric => 1000_i128.pow(power),
        Some((power @ 0, "") | (power @ 1.., "" | "b" | "ib")) => 1024_i128.pow(power),
        _ => 0,
    };
    match amount {
        Value::Int(amount) => amount.checked_mul(factor).ok_or_else(|| error!("the size is too large")),
        Value::Float(amount) => Ok((amount * factor as f64) as i128),
        _ => Ok(0),
    }
}

/// An acronym stays one word: `HTTPServer` becomes `http_server`.
#[filter]
fn to_snake_case(camel_input: String) -> Result<String> {
    let letters: Vec<char> = camel_input.chars().collect();
    let is_lower = |index: usize| letters.get(index).is_some_and(|letter| letter.is_lowercase());
    let mut name = String::new();
    for (index, letter) in letters.iter().enumerate() {
        if index > 0 && letter.is_uppercase() && (is_lower(index - 1) || is_lower(index + 1)) {
            name.push('_');
        }
        name.extend(letter.to_lowercase());
    }
    Ok(name)
}

#[filter]
fn to_camelcase(snake_input: String, #[arg(default)] uppercamel: bool) -> Result<String> {
    let spell = |(index, word): (usize, &str)| {
        let mut letters = word.chars();
        match letters.next() {
            Some(first) if index > 0 || uppercamel => {
                first.to_uppercase().to_string() + &letters.as_str().to_lowercase()
            }
            _ => word.to_owned(),
        }
    };
    Ok(snake_input.split('_').enumerate().map(spell).collect())
}

/// Unlike in Python, a part that starts with a slash does not start the path again.
#[filter]
fn path_join(#[arg(rest)] parts: Vec<String>, _use_posixpath: NoEffect) -> Result<String> {
    let mut parts = parts.iter().map(|part| normalize_file_path(part));
    let mut path = parts.next().unwrap_or_default();
    for part in parts {
        if !path.ends_with('/') {
            path.push('/');
        }
        path.push_str(part.trim_start_matches('/'));
    }
    Ok(normalize_file_path(&path))
}

/// The lines of a table as the `mysql` client draws it, as rows by their column `key`.
#[filter]
fn mysql_to_dict(data: Vec<String>, key: String) -> Result<Map> {
    fn cells(line: &str) -> impl Iterator<Item = &str> {
        line.rsplit_once('|').map_or("", |(cells, _)| cells).split('|').skip(1).map(str::trim)
    }
    let mut lines = data.iter().filter(|line| line.contains('|') && !line.starts_with('+'));
    let headers = lines.next().map_or("", String::as_str);
    let keyed_row = |line: &String| {
        let row: Map = cells(headers).zip(cells(line).map(number_or_text)).collect();
        Ok((row.get(&key).cloned().ok_or_else(|| error!("the table has no column '{key}'"))?, row))
    };
    lines.map(keyed_row).collect()
}
