//! Salt's `xml` filter: a mapping's scalars become attributes, and its mappings and lists become elements.

use brine_data::{Map, Result, Value, bail};

pub fn document(value: &Value) -> Result<String> {
    let root = value.as_map().and_then(|map| map.iter().next_back());
    let Some((tag, content @ (Value::Map(_) | Value::Str(_) | Value::Int(_) | Value::Float(_) | Value::Bool(_)))) =
        root
    else {
        bail!("it needs a mapping with one entry, the root element");
    };
    let mut out = String::from("<?xml version=\"1.0\" ?>\n");
    element(&mut out, &tag.to_string(), content, 0)?;
    Ok(out)
}

fn element(out: &mut String, tag: &str, content: &Value, depth: usize) -> Result<()> {
    check_name(tag)?;
    let indent = " ".repeat(depth);
    match content {
        Value::List(items) => items.iter().try_for_each(|item| element(out, tag, item, depth))?,
        Value::Map(map) => parent(out, tag, map, depth)?,
        Value::Null | Value::Bytes(_) => bail!("'{tag}' holds {}, which XML cannot", content.kind()),
        Value::Str(text) if text.is_empty() => out.push_str(&format!("{indent}<{tag}/>\n")),
        scalar => out.push_str(&format!("{indent}<{tag}>{}</{tag}>\n", escape(scalar))),
    }
    crate::limits::check_text(out.len())
}

fn parent(out: &mut String, tag: &str, map: &Map, depth: usize) -> Result<()> {
    let indent = " ".repeat(depth);
    let mut children = String::new();
    out.push_str(&format!("{indent}<{tag}"));
    for (name, value) in map {
        let name = name.to_string();
        match value {
            Value::Map(_) | Value::List(_) => element(&mut children, &name, value, depth + 1)?,
            scalar => check_name(&name).map(|()| out.push_str(&format!(" {name}=\"{}\"", escape(scalar))))?,
        }
    }
    out.push_str(&if children.is_empty() { "/>\n".to_owned() } else { format!(">\n{children}{indent}</{tag}>\n") });
    Ok(())
}

fn check_name(name: &str) -> Result<()> {
    let is_allowed = |next: char| next.is_alphanumeric() || "_:.-".contains(next);
    if !name.starts_with(|first: char| first.is_alphabetic() || first == '_') || !name.chars().all(is_allowed) {
        bail!("'{name}' cannot be a name in XML");
    }
    Ok(())
}

fn escape(scalar: &Value) -> String {
    scalar.to_string().replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;").replace('>', "&gt;")
}
