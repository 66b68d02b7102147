//! Telling state files from the other things that trees keep under the name `.sls`.

use brine_data::Value;
use brine_modules::registry;

/// What a reaction calls in place of states.
const REACTIONS: [&str; 4] = ["local", "runner", "wheel", "caller"];

pub(super) fn sls_name(path: &str) -> String {
    path.strip_suffix("/init.sls").or_else(|| path.strip_suffix(".sls")).unwrap_or(path).replace('/', ".")
}

/// For a file that nothing includes. `rendered` is `None` if it did not render.
pub(super) fn is_state_file(path: &str, source: &str, rendered: Option<&Value>) -> bool {
    let in_folder = |names: &[&str]| path.split('/').rev().skip(1).any(|folder| names.contains(&folder));
    let starts_reaction = |line: &str| {
        let call = line.trim().strip_suffix(':').and_then(|key| key.split_once('.'));
        line.starts_with(' ')
            && call.is_some_and(|(kind, function)| REACTIONS.contains(&kind) && function.contains('.'))
    };
    if source.lines().any(starts_reaction) {
        return false;
    }
    let elsewhere =
        in_folder(&["pillar", "pillars", "reactor", "reactors", "_reactor", "_reactors", "files", "templates"]);
    match rendered {
        Some(Value::Map(entries)) if entries.values().any(holds_state) => true,
        Some(Value::Map(entries)) if !entries.is_empty() => {
            !elsewhere && ["include", "extend", "exclude"].iter().any(|key| entries.contains_key(*key))
        }
        _ => !elsewhere,
    }
}

fn holds_state(body: &Value) -> bool {
    let is_known = |function: &str| {
        function.split_once('.').is_some_and(|(module, _)| {
            registry::modules_on_any_system().any(|known| known.name == module && !known.states.is_empty())
        })
    };
    let is_function = |text: &str| {
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        text.split_once('.').is_some_and(|(module, function)| is_word(module) && is_word(function))
    };
    let is_state = |(key, arguments): (&Value, &Value)| match (key.as_str(), arguments.as_list()) {
        (Some(key), _) if is_function(key) && is_known(key) => true,
        (Some(key), Some(items)) if is_function(key) => {
            items.iter().all(|item| item.as_map().is_some_and(|map| map.len() == 1))
        }
        (Some(module), Some(items)) => items
            .iter()
            .filter_map(Value::as_str)
            .any(|function| registry::state_on_any_system(&format!("{module}.{function}")).is_some()),
        _ => false,
    };
    match body {
        Value::Str(short) => is_function(short) && is_known(short),
        Value::Map(states) => states.iter().any(is_state),
        _ => false,
    }
}
