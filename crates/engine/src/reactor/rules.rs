//! The `reactor` key: which files answer which tags.

use brine_config::Config;
use brine_data::args::OneOrMany;
use brine_data::yaml::{self, Outline};
use brine_data::{Context, Error, FromValue, Location, Result, Value, error, glob};

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// A glob.
    pub tag: String,
    pub files: Vec<String>,
}

pub fn is_configured(config: &Config) -> bool {
    config.values().get("reactor").is_some_and(Value::is_truthy)
}

/// The sound rules, and what is wrong with the others. A file of rules is read each time.
pub fn read_rules(config: &Config) -> (Vec<Rule>, Vec<Error>) {
    let (file, list, outline) = match config.values().get("reactor") {
        Some(Value::Str(name)) if !name.is_empty() => match read_file(config, name) {
            Ok((list, outline)) => (Some(name), list, outline),
            Err(error) => return (Vec::new(), vec![error]),
        },
        list => (None, list.cloned().unwrap_or_default(), Outline::default()),
    };
    let items = match list {
        Value::List(items) => items,
        empty if !empty.is_truthy() => Vec::new(),
        single => vec![single],
    };
    let (mut rules, mut faults) = (Vec::new(), Vec::new());
    for (index, item) in items.into_iter().enumerate() {
        match (read_item(item), file) {
            (Ok(read), _) => rules.extend(read),
            (Err(error), None) => faults.push(error.within(format_args!("item {} of 'reactor'", index + 1))),
            (Err(error), Some(file)) => {
                faults.push(error.at(Location::line(file, outline.children.get(index).unwrap_or(&outline).line)));
            }
        }
    }
    (rules, faults)
}

/// Each file once, in the order of the rules.
pub fn files_for(rules: &[Rule], tag: &str) -> Vec<String> {
    let mut files = Vec::new();
    let answering = rules.iter().filter(|rule| !tag.starts_with(super::RECORDS) && glob::matches(&rule.tag, tag));
    for file in answering.flat_map(|rule| &rule.files) {
        if !files.contains(file) {
            files.push(file.clone());
        }
    }
    files
}

fn read_file(config: &Config, name: &str) -> Result<(Value, Outline)> {
    let text = std::fs::read_to_string(config.origin().dir.join(name));
    yaml::parse_outlined(name, &text.context(|| format!("cannot read the reactor's rules in {name}"))?)
}

fn read_item(item: Value) -> Result<Vec<Rule>> {
    let Value::Map(tags) = item else {
        return Err(error!("expected a tag with its files, found {}", item.kind())
            .with_hint("write it as - 'salt/minion/*/start': [/srv/reactor/start.sls]"));
    };
    let rule = |(tag, files): (Value, Value)| {
        let files =
            OneOrMany::from_value(files).map_err(|error| error.within(format_args!("the files for '{tag}'")))?;
        Ok(Rule { tag: tag.to_string(), files: files.0 })
    };
    tags.into_iter().map(rule).collect()
}
