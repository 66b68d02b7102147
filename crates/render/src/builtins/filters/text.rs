//! Filters on text.

use brine_data::{Result, bail};

use super::{Table, wrap};
use crate::builtins::format::percent;
use crate::builtins::methods::split::lines;
use crate::builtins::methods::text::{capitalize, centered, pad, replace, strip};
use crate::engine::Session;
use crate::limits::check_text;
use crate::value::{Arguments, Dict, Optional, Python, Value, View, is_space, print, text_like, tuple};

pub const FILTERS: Table = &[
    ("string", |_, value, arguments| change(value, arguments, str::to_owned)),
    ("lower", |_, value, arguments| change(value, arguments, str::to_lowercase)),
    ("upper", |_, value, arguments| change(value, arguments, str::to_uppercase)),
    ("capitalize", |_, value, arguments| change(value, arguments, capitalize)),
    ("title", |_, value, arguments| {
        change(value, arguments, |text| {
            text.split_inclusive(|next| is_space(next) || "-({[<".contains(next)).map(capitalize).collect()
        })
    }),
    ("trim", |_, value, arguments| strip(value, arguments, |text, unwanted| text.trim_matches(unwanted))),
    ("center", |_, value, arguments| {
        let [width] = arguments.optional(["width"])?;
        Ok(text_like(value, pad(&print::string(value)?, width.whole_or(80)?, " ", centered)?))
    }),
    ("replace", |_, value, arguments| {
        let ([old, new], [count]) = arguments.bind(["old", "new"], ["count"])?;
        replace(&print::string(value)?, &print::string(&old)?, &print::string(&new)?, count.whole_or(-1)?)
            .map(Value::from)
    }),
    ("wordcount", |_, value, arguments| {
        arguments.none()?;
        let text = print::string(value)?;
        Ok(text
            .split(|next: char| next != '_' && !next.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .count()
            .into())
    }),
    ("format", format),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wrap::wordwrap),
];

fn change(value: &Value, arguments: Arguments, change: fn(&str) -> String) -> Result<Value> {
    arguments.none()?;
    Ok(text_like(value, change(&print::string(value)?)))
}

fn format(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let operand = match arguments {
        Arguments { positional, named } if named.is_empty() => tuple(positional),
        Arguments { positional, named } if positional.is_empty() => {
            Dict::named(named.iter().map(|(name, value)| (&**name, value.clone()))).into()
        }
        _ => bail!("the values must be all named or all unnamed"),
    };
    Ok(text_like(value, percent(&print::string(value)?, &operand, value.is_safe())?))
}

fn indent(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [width, first, blank] = arguments.optional(["width", "first", "blank"])?;
    let indentation = match width.as_ref().map(Python::view) {
        Some(View::Str(text)) => text.to_owned(),
        _ => pad("", width.whole_or(4)?, " ", |_, _| 0)?,
    };
    let (first, blank) = (first.flag()?, blank.flag()?);
    let (text, mut out) = (value.text()?.to_owned() + "\n", String::new());
    for (index, (line, _)) in lines(&text).enumerate() {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        out.extend([if index == 0 { "" } else { "\n" }, if is_indented { &indentation } else { "" }, line]);
        check_text(out.len())?;
    }
    Ok(text_like(value, out))
}

fn truncate(_: &Session, value: &Value, arguments: Arguments) -> Result<Value> {
    let [length, killwords, end, leeway] = arguments.optional(["length", "killwords", "end", "leeway"])?;
    let (length, end, leeway) = (length.whole_or(255)?, end.maybe_text()?.unwrap_or("..."), leeway.whole_or(5)?);
    let (Ok(kept), 0..) = (usize::try_from(length.saturating_sub(end.chars().count() as i64)), leeway) else {
        bail!("'length' must leave room for 'end', and 'leeway' cannot be negative");
    };
    if value.length()? as i64 <= length.saturating_add(leeway) {
        return Ok(value.clone());
    }
    let start: String = value.text()?.chars().take(kept).collect();
    let start = if killwords.flag()? { &start } else { start.rsplit_once(' ').map_or(&*start, |(words, _)| words) };
    Ok(text_like(value, [start, end].concat()))
}
