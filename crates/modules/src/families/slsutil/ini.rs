//! The format of Python's `configparser`: sections of `key = value`, with keys in lower case.

use brine_data::{Location, Map, Result, Value, bail, error};

/// Its keys count as part of every other section.
const DEFAULT: &str = "DEFAULT";

pub(super) fn write(value: &Value) -> Result<String> {
    let Value::Map(sections) = value else { bail!("configparser writes a mapping of sections, not {}", value.kind()) };
    let mut sections: Vec<_> = sections.iter().collect();
    sections.sort_by_key(|(name, _)| name.as_str() != Some(DEFAULT));
    let mut text = String::new();
    for (name, entries) in sections {
        let Value::Map(entries) = entries else { bail!("the section '{name}' is {}, not a mapping", entries.kind()) };
        text += &format!("[{name}]\n");
        for (key, value) in entries {
            text += &format!("{} = {}\n", key.to_string().to_lowercase(), value.to_string().replace('\n', "\n\t"));
        }
        text.push('\n');
    }
    Ok(text)
}

pub(super) fn parse(text: &str) -> Result<Value> {
    let mut sections: Vec<(&str, Vec<(String, String)>)> = Vec::new();
    // The indentation of the latest key: a line that is indented further continues its value.
    let mut key_indent = usize::MAX;
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim_start().starts_with(['#', ';'])) {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let latest = sections.last_mut().and_then(|(_, entries)| entries.last_mut());
        if content.is_empty() || indent > key_indent {
            latest.into_iter().for_each(|(_, value)| value.extend(["\n", content]));
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.push((name, Vec::new()));
            key_indent = usize::MAX;
        } else if let (Some((key, value)), Some((_, entries))) = (content.split_once(['=', ':']), sections.last_mut()) {
            entries.push((key.trim_end().to_lowercase(), value.trim_start().into()));
            key_indent = indent;
        } else {
            return Err(
                error!("expected a [section], or key = value inside one").at(Location::line("<string>", number))
            );
        }
    }
    let (defaults, sections): (Vec<_>, Vec<_>) = sections.iter().partition(|(name, _)| *name == DEFAULT);
    let with_defaults = |own: &[(String, String)]| -> Map {
        let entries = defaults.iter().flat_map(|(_, entries)| entries).chain(own);
        entries.map(|(key, value)| (key, value.trim_end())).collect()
    };
    Ok(Value::Map(sections.into_iter().map(|(name, entries)| (*name, with_defaults(entries))).collect()))
}
