//! Which pillar files the top files assign to a minion.

use std::collections::{HashSet, VecDeque};

use brine_data::merge::Strategy;
use brine_data::yaml::Outline;
use brine_data::{FromValue, Location, Map, Result, Value, map};
use brine_target::TopEntry;

use crate::assignment::as_mapping;
use crate::{File, Settings, Tree, sls};

/// A name, perhaps a glob, in a top entry that matches the minion.
pub(crate) struct Choice {
    pub name: String,
    pub target: String,
    pub may_be_missing: bool,
    pub written_at: Location,
}

struct Entry {
    parsed: TopEntry,
    written_at: Location,
}

/// The entries of all top files, by the environment that they are for.
#[derive(Default)]
pub(crate) struct Top(Vec<(String, Vec<Entry>)>);

impl Top {
    /// With `only`, no other environment counts.
    pub fn read(tree: &dyn Tree, settings: &Settings, only: Option<&str>) -> Result<Top> {
        let mut top = Top::default();
        for environment in environments(tree, settings, only)? {
            let Some(source) = tree.read(&environment, &settings.top_file)? else { continue };
            let mut waiting = VecDeque::from([(settings.top_file.clone(), source)]);
            let mut included = HashSet::new();
            while let Some((path, source)) = waiting.pop_front() {
                let variables = &map! { "saltenv" => &environment };
                let file = File { environment: &environment, path: &path, source: &source, variables };
                for name in top.add_file(tree, settings, only, file)? {
                    if included.insert(name.clone()) {
                        let found = sls::find(tree, &environment, &name)?;
                        waiting.push_back(
                            found.ok_or_else(|| sls::missing(&name, &environment).at(Location::file(&path)))?,
                        );
                    }
                }
            }
        }
        top.sort(&settings.environment_order);
        Ok(top)
    }

    /// For each environment, the names assigned to the minion in the order in which they merge.
    pub fn choose(&self, tree: &dyn Tree, pillar: &Map) -> Result<Vec<(&str, Vec<Choice>)>> {
        let mut chosen = Vec::new();
        for (environment, entries) in &self.0 {
            let (mut choices, mut seen) = (Vec::new(), HashSet::new());
            for Entry { parsed, written_at } in entries {
                if !tree.matches(&parsed.target, pillar)? {
                    continue;
                }
                let may_be_missing = parsed.options.get("ignore_missing").is_some_and(Value::is_truthy);
                for name in parsed.items.iter().filter_map(Value::as_str).filter(|name| seen.insert(*name)) {
                    choices.push(Choice {
                        name: name.to_owned(),
                        target: parsed.expression.clone(),
                        may_be_missing,
                        written_at: written_at.clone(),
                    });
                }
            }
            chosen.push((environment.as_str(), choices));
        }
        Ok(chosen)
    }

    /// Returns the names of the further top files that this one includes.
    fn add_file(
        &mut self,
        tree: &dyn Tree,
        settings: &Settings,
        only: Option<&str>,
        file: File<'_>,
    ) -> Result<Vec<String>> {
        let rendered = tree.render(file, &Map::new())?;
        let mut includes = Vec::new();
        for (index, (environment, body)) in as_mapping(rendered.value, file.path)?.into_iter().enumerate() {
            let outline = rendered.outline.children.get(index);
            let located =
                |error: brine_data::Error| error.within(format_args!("'{environment}'")).at(place(file, outline));
            if environment.as_str() == Some("include") {
                includes = Vec::from_value(body).map_err(located)?;
            } else if only.is_none_or(|only| only == environment.to_string()) {
                let targets = Option::<Map>::from_value(body).map_err(located)?.unwrap_or_default();
                for (index, (expression, body)) in targets.iter().enumerate() {
                    let written_at = place(file, outline.and_then(|outline| outline.children.get(index)));
                    let parsed = TopEntry::parse(expression, body, &settings.nodegroups);
                    let parsed = parsed.map_err(|error| error.at(written_at.clone()))?;
                    self.add(environment.to_string(), Entry { parsed, written_at });
                }
            }
        }
        Ok(includes)
    }

    /// As in Salt, a target that a later top file repeats replaces the earlier one, in its place.
    fn add(&mut self, environment: String, entry: Entry) {
        let Some((_, entries)) = self.0.iter_mut().find(|(name, _)| *name == environment) else {
            return self.0.push((environment, vec![entry]));
        };
        match entries.iter_mut().find(|earlier| earlier.parsed.expression == entry.parsed.expression) {
            Some(earlier) => *earlier = entry,
            None => entries.push(entry),
        }
    }

    fn sort(&mut self, environment_order: &[String]) {
        self.0
            .sort_by_key(|(name, _)| environment_order.iter().position(|listed| listed == name).unwrap_or(usize::MAX));
        let order = |entry: &Entry| i64::from_value(entry.parsed.options.get("order")?.clone()).ok();
        for (_, entries) in &mut self.0 {
            entries.sort_by_key(|entry| order(entry).unwrap_or(0));
        }
    }
}

/// The environments whose top files count.
fn environments(tree: &dyn Tree, settings: &Settings, only: Option<&str>) -> Result<Vec<String>> {
    if let Some(only) = only {
        return Ok(vec![only.to_owned()]);
    }
    let mut names = vec!["base".to_owned()];
    if settings.shared.strategy != Strategy::None {
        names.extend(tree.environments()?.into_iter().filter(|name| name != "base"));
    }
    Ok(names)
}

/// Without an excerpt: the lines around it are other minions' business.
fn place(file: File<'_>, outline: Option<&Outline>) -> Location {
    match outline {
        Some(outline) if outline.line > 0 => Location::line(file.path, outline.line),
        _ => Location::file(file.path),
    }
}
