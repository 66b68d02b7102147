//! Entries of a state or pillar top file.

use brine_data::{Error, Map, Result, Value, bail, path};

use crate::Target;

/// Keys that configure an entry. Any other key names an environment.
const OPTIONS: [&str; 3] = ["order", "ignore_missing", "subfilter"];

/// One `target: [names]` entry of a top file's environment.
#[derive(Clone, Debug)]
pub struct TopEntry {
    pub expression: String,
    pub target: Target,
    /// What the entry assigns: names of SLS files, or `{environment: name}` in a state top file.
    pub items: Vec<Value>,
    /// Its settings other than `match`, such as `ignore_missing`.
    pub options: Map,
    /// Faults in the target, which have been logged. As in Salt they do not stop the rest of the top file.
    pub problems: Vec<Error>,
}

impl TopEntry {
    pub fn parse(expression: &Value, body: &Value, nodegroups: &Map) -> Result<TopEntry> {
        let listed = match body {
            Value::List(items) => items.as_slice(),
            Value::Str(_) => std::slice::from_ref(body),
            Value::Null => &[],
            other => bail!("the target '{expression}' must be followed by a list of names, not {}", other.kind()),
        };
        let (mut kind, mut items, mut options) = ("compound".to_owned(), Vec::new(), Map::new());
        for item in listed {
            let Value::Map(settings) = item else {
                items.push(item.clone());
                continue;
            };
            for (key, value) in settings {
                match key.as_str() {
                    Some("match") => kind = value.to_string(),
                    Some(name) if OPTIONS.contains(&name) => drop(options.insert(key, value)),
                    _ => items.push(Map::from_iter([(key, value)]).into()),
                }
            }
        }
        let (target, problems) = Target::parse_tolerantly(expression, &kind, path::DELIMITER, nodegroups);
        for problem in &problems {
            tracing::warn!("top file: {problem}");
        }
        Ok(TopEntry { expression: expression.to_string(), target, items, options, problems })
    }
}
