//! The states of `ini`. A file in which no value changes keeps its layout.

use brine_data::args::OneOrMany;
use brine_data::merge::{self, Lists};
use brine_data::{Map, Result, Value};
use brine_state::Outcome;
use brine_system::Foreseen;

use super::document::{Document, change};
use super::functions::{IniFile, Syntax};
use crate::families::file::edit::Backup;
use crate::families::file::encoding::Encoding;
use crate::families::file::paths;
use crate::{Plan, Reader, state};

/// `revise` changes the document and reports its changes.
fn plan(
    job: &Reader,
    name: &str,
    syntax: &Syntax,
    no_spaces: bool,
    revise: impl FnOnce(&mut Document) -> Result<Map>,
) -> Result<Plan> {
    let path = paths::absolute(job, name)?;
    let mut file = IniFile::read(&path, syntax)?;
    let changes = revise(&mut file.document)?;
    let Some(edit) = file.edit(no_spaces)?.filter(|_| !changes.is_empty()) else {
        return Ok(Plan::unchanged(format!("File {name} is in the correct state")));
    };
    let names: Vec<String> = changes.keys().map(Value::to_string).collect();
    let plan = Plan::change(format!("File {name} would be updated in: {}", names.join(", ")), Map::new(), move |job| {
        edit.write(job, &Backup::default())?;
        Ok(Outcome::changed(format!("File {} updated", edit.path.display()), changes))
    });
    Ok(plan.foreseeing(Foreseen::File(path)))
}

/// Sets options, adding the sections and the file if need be.
#[state]
fn options_present(
    job: &Reader,
    name: String,
    /// A mapping of sections, each a mapping of options. Other entries are options before the first heading.
    #[arg(default)]
    sections: Map,
    #[arg(default = "=")] separator: String,
    /// Remove all other options and sections.
    #[arg(default)]
    strict: bool,
    encoding: Option<Encoding>,
    /// Write no spaces around the separator.
    #[arg(default)]
    no_spaces: bool,
) -> Result<Plan> {
    plan(job, &name, &Syntax { separator, encoding }, no_spaces, |document| {
        let mut changes = if strict && !sections.is_empty() { remove_others(document, &sections) } else { Map::new() };
        merge::update(&mut changes, &document.update(&sections)?, Lists::Replace);
        Ok(changes)
    })
}

fn remove_others(document: &mut Document, wanted: &Map) -> Map {
    // YAML may have made a number of a name.
    let entry =
        |map: &'_ Map, name: &str| map.iter().find(|(key, _)| key.to_string() == name).map(|(_, entry)| entry.clone());
    let mut changes = Map::new();
    for (name, present) in document.to_map() {
        let name = name.to_string();
        match (present, entry(wanted, &name)) {
            (Value::Map(present), Some(Value::Map(wanted))) => {
                let mut removed = Map::new();
                for key in present.keys().map(Value::to_string).filter(|key| entry(&wanted, key).is_none()) {
                    let old = document.section(Some(&name)).and_then(|section| section.remove(&key));
                    removed.insert(key, change(old, Value::Null));
                }
                changes.extend((!removed.is_empty()).then_some((name, removed)));
            }
            (Value::Map(_), _) => drop(changes.insert(&name, change(document.remove_section(&name), Value::Null))),
            (_, None | Some(Value::Map(_))) => {
                let old = document.section(None).and_then(|top| top.remove(&name));
                changes.insert(name, change(old, Value::Null));
            }
            (_, Some(_)) => {}
        }
    }
    changes
}

/// Removes options.
#[state]
fn options_absent(
    job: &Reader,
    name: String,
    /// A mapping of sections, each with its options to remove. An entry that is no section names an option before
    /// the first heading.
    #[arg(default)]
    sections: Map,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Plan> {
    plan(job, &name, &syntax, false, |document| {
        let mut changes = Map::new();
        for (name, keys) in &sections {
            let name = name.to_string();
            let keys: Vec<&Value> = match keys {
                Value::List(keys) => keys.iter().collect(),
                Value::Map(options) => options.keys().collect(),
                single => vec![single],
            };
            let Some(section) = document.section(Some(&name)) else {
                changes.extend(document.section(None).and_then(|top| top.remove(&name)).map(|old| (name, old)));
                continue;
            };
            let removed: Map =
                keys.into_iter().filter_map(|key| Some((key, section.remove(&key.to_string())?))).collect();
            changes.extend((!removed.is_empty()).then_some((name, removed)));
        }
        Ok(changes)
    })
}

/// Adds the sections that a file lacks, without any options.
#[state]
fn sections_present(
    job: &Reader,
    name: String,
    sections: OneOrMany<String>,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Plan> {
    let empty: Map = sections.0.into_iter().map(|section| (section, Map::new())).collect();
    plan(job, &name, &syntax, false, |document| document.update(&empty))
}

/// Removes sections with all their options.
#[state]
fn sections_absent(
    job: &Reader,
    name: String,
    sections: OneOrMany<String>,
    #[arg(flatten)] syntax: Syntax,
) -> Result<Plan> {
    plan(job, &name, &syntax, false, |document| {
        Ok(sections.0.iter().filter_map(|section| Some((section, document.remove_section(section)?))).collect())
    })
}
