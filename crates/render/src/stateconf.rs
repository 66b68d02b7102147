//! The `stateconf` renderer: IDs that are local to their file, a goal state, and `stateconf.set` as variables.

use std::sync::Arc;

use brine_data::regex::{Flags, Regex};
use brine_data::yaml::Outline;
use brine_data::{Location, Map, Result, Value, bail, error, map};

use crate::pipe::{self, Renderer};
use crate::{Rendered, Template, World};

const END_OF_SETTINGS: &str = r"#\s*-+\s*end of state config\s*-+";
const SET: &str = "stateconf.set";
const NOT_STATES: [&str; 3] = ["include", "exclude", "extend"];
const REQUISITES: [&str; 6] = ["require", "watch", "use", "listen", "onchanges", "onfail"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    has_goal: bool,
    has_start: bool,
    is_json: bool,
}

impl Settings {
    /// From what follows the renderer's name, such as `-G yaml . jinja`.
    pub fn parse(options: &str) -> Result<Settings> {
        let (flags, words): (Vec<&str>, Vec<&str>) = options.split_whitespace().partition(|word| word.starts_with('-'));
        let flags = flags.concat().replace('-', "");
        // `-p` says that the input is data already, which shows by itself.
        if let Some(flag) = flags.chars().find(|flag| !"Gsp".contains(*flag)) {
            return Err(
                error!("brine's stateconf has no option -{flag}").with_hint("states run in the order written anyway")
            );
        }
        match words[..] {
            [] | ["yaml" | "json", ".", "jinja"] => Ok(Settings {
                has_goal: !flags.contains('G'),
                has_start: flags.contains('s'),
                is_json: words.contains(&"json"),
            }),
            _ => bail!("stateconf works with 'yaml . jinja' or 'json . jinja', not with '{}'", words.join(" ")),
        }
    }
}

/// Renders the settings at the top of `source`, and then all of it with those as variables.
pub fn render(world: &Arc<dyn World>, template: Template<'_>, source: &str, settings: Settings) -> Result<Rendered> {
    let renderers = [Renderer::Jinja, if settings.is_json { Renderer::Json } else { Renderer::Yaml }];
    let (sls, mut variables) = (variable(template, "sls"), template.variables.clone());
    variables.insert("sls_dir", sls.rsplit_once('.').map_or(&*sls, |(folder, _)| folder).replace('.', "/"));
    if let Some(end) = Regex::new(END_OF_SETTINGS, Flags::default())?.find(source)? {
        let top = pipe::run_through(
            world,
            Template { variables: &variables, ..template },
            &source[..end.span.start],
            &renderers,
        )?;
        for (id, state) in top.value.as_map().into_iter().flatten() {
            if let Some(arguments) = settings_in(state) {
                variables.insert(id.to_string().trim_start_matches('.'), arguments);
            }
        }
    }
    pipe::run_through(world, Template { variables: &variables, ..template }, source, &renderers)
}

fn variable(template: Template<'_>, name: &str) -> String {
    template.variables.get(name).map(ToString::to_string).unwrap_or_default()
}

/// The arguments of `state`, if it is a `stateconf.set`.
fn settings_in(state: &Value) -> Option<Map> {
    let arguments = state.get(SET).or(state.get("stateconf"))?.as_list()?;
    Some(arguments.iter().filter_map(Value::as_map).flatten().collect())
}

/// Adds the start and goal states, and makes relative names absolute.
pub fn rewrite(template: Template<'_>, rendered: Rendered, settings: Settings) -> Result<Rendered> {
    let file = File {
        sls: variable(template, "sls"),
        environment: template.variables.get("saltenv").map_or("base".into(), Value::clone),
    };
    file.rewrite(rendered, settings).map_err(|error| error.within("stateconf").at(Location::file(template.path)))
}

struct File {
    sls: String,
    environment: Value,
}

impl File {
    fn rewrite(&self, rendered: Rendered, settings: Settings) -> Result<Rendered> {
        let Value::Map(mut states) = rendered.value else { bail!("the file is not a mapping of states") };
        for state in states.values_mut().filter(|state| state.as_str().is_some()) {
            *state = map! { state.clone() => Value::List(Vec::new()) }.into();
        }
        if settings.has_start
            && let Some(first) = references(&states).into_iter().next()
        {
            add_marker(&mut states, ".start", "require_in", vec![first])?;
        }
        if settings.has_goal {
            let all = references(&states);
            add_marker(&mut states, ".goal", "require", all)?;
        }
        self.resolve_sections(&mut states)?;

        let lines = rendered.outline.children.iter().map(|child| child.line).chain(std::iter::repeat(0));
        let mut lines: Vec<(bool, usize)> = states.keys().map(is_local).zip(lines).collect();
        lines.sort_by_key(|(is_local, _)| *is_local);
        let children = lines.into_iter().map(|(_, line)| Outline { line, children: Vec::new() }).collect();
        Ok(Rendered { value: self.resolve_ids(states)?.into(), outline: Outline { children, ..rendered.outline } })
    }

    fn resolve_sections(&self, states: &mut Map) -> Result<()> {
        for include in items(states.get_mut("include")) {
            let (environment, name) =
                include.as_map().and_then(|map| map.iter().next()).unwrap_or((&self.environment, include));
            if is_local(name) {
                *include = map! { environment => absolute_sls(&name.to_string(), &self.sls)? }.into();
            }
        }
        for exclude in items(states.get_mut("exclude")).filter_map(Value::as_map_mut) {
            if let Some(name) = exclude.get_mut("sls").filter(|name| is_local(name)) {
                *name = absolute_sls(&name.to_string(), &self.sls)?.into();
            }
        }
        if let Some(Value::Map(extend)) = states.get_mut("extend") {
            // Salt carries these into the render of the other file. Here a render depends on no other.
            let is_requisite = |name: &Value| is_requisite(&name.to_string());
            if extend.values().filter_map(settings_in).any(|arguments| !arguments.keys().all(is_requisite)) {
                return Err(
                    error!("brine cannot extend the settings of another file").with_hint("put the values in pillar")
                );
            }
            *extend = self.resolve_ids(std::mem::take(extend))?;
        }
        Ok(())
    }

    /// As in Salt, the states with local IDs move to the end.
    fn resolve_ids(&self, states: Map) -> Result<Map> {
        let (local, others): (Vec<_>, Vec<_>) = states.into_iter().partition(|(id, _)| is_local(id));
        let mut resolved = Map::new();
        for (id, mut state) in others.into_iter().chain(local) {
            for (function, arguments) in
                state.as_map_mut().filter(|_| is_state(&id)).into_iter().flat_map(Map::iter_mut)
            {
                self.resolve_requisites(arguments)?;
                if let Value::List(arguments) = arguments
                    && is_local(&id)
                    && module(function) != "stateconf"
                    && !arguments.iter().any(|argument| argument.get("name").is_some())
                {
                    arguments.insert(0, map! { "name" => &id.to_string()[1..] }.into());
                }
            }
            let id = self.absolute_id(&id)?;
            if resolved.insert(&id, state).is_some() {
                bail!("the ID '{id}' is there twice");
            }
        }
        Ok(resolved)
    }

    fn resolve_requisites(&self, arguments: &mut Value) -> Result<()> {
        let arguments = items(Some(arguments)).filter_map(Value::as_map_mut).flat_map(Map::iter_mut);
        for (_, targets) in arguments.filter(|(name, _)| is_requisite(&name.to_string())) {
            for id in items(Some(targets)).filter_map(Value::as_map_mut).flat_map(Map::values_mut) {
                *id = self.absolute_id(id)?;
            }
        }
        Ok(())
    }

    /// `.id` is in this file, and `.other::id` in one beside it.
    fn absolute_id(&self, id: &Value) -> Result<Value> {
        let Some(relative) = id.as_str().filter(|_| is_local(id)) else { return Ok(id.clone()) };
        if relative.contains("::") {
            return absolute_sls(relative, &self.sls).map(Value::from);
        }
        let dotted = absolute_sls(relative, &format!("{}.", self.sls))?;
        Ok(dotted.rsplit_once('.').map_or(dotted.clone(), |(sls, id)| format!("{sls}::{id}")).into())
    }
}

/// Each leading dot takes one part off `base`.
fn absolute_sls(relative: &str, base: &str) -> Result<String> {
    let (name, mut parts) = (relative.trim_start_matches('.'), base.split('.').collect::<Vec<_>>());
    let kept = parts.len().checked_sub(relative.len() - name.len());
    parts.truncate(kept.ok_or_else(|| error!("'{relative}' leads out of the tree"))?);
    parts.push(name);
    Ok(parts.join("."))
}

/// A requisite's target for each state.
fn references(states: &Map) -> Vec<Value> {
    let declared = states.iter().filter(|(id, _)| is_state(id)).filter_map(|(id, state)| Some((id, state.as_map()?)));
    declared.flat_map(|(id, state)| state.keys().map(move |function| map! { module(function) => id }.into())).collect()
}

fn add_marker(states: &mut Map, id: &str, requisite: &str, targets: Vec<Value>) -> Result<()> {
    match states.insert(id, map! { SET => vec![map! { requisite => targets }] }) {
        Some(_) => bail!("the ID '{id}' is taken, so that state cannot be added"),
        None => Ok(()),
    }
}

fn items(list: Option<&mut Value>) -> std::slice::IterMut<'_, Value> {
    if let Some(Value::List(items)) = list { items.iter_mut() } else { Default::default() }
}

fn module(function: &Value) -> String {
    function.to_string().split('.').next().unwrap_or_default().to_owned()
}

fn is_local(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name.starts_with('.'))
}

fn is_state(id: &Value) -> bool {
    id.as_str().is_none_or(|id| !NOT_STATES.contains(&id) && !id.starts_with("__"))
}

fn is_requisite(name: &str) -> bool {
    REQUISITES.contains(&name.strip_suffix("_in").unwrap_or(name))
}
