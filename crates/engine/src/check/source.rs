//! What the text of a template suggests about renders that a check has not seen. These are guesses, and serve only
//! to keep a failure from being reported as certain when it may not be.

use brine_data::glob;
use brine_state::Missing;

/// The shortest text beside the tags of an ID that tells it from others.
const TELLING: usize = 3;

/// Whether a template computes line `number`, counted from 1, or the value below it.
pub(super) fn computes_line(text: &str, number: usize) -> bool {
    let lines: Vec<&str> = text.lines().collect();
    let (before, rest) = lines.split_at(number.saturating_sub(1).min(lines.len()));
    let Some((own, after)) = rest.split_first() else { return true };
    let leaves_tag_open = |line: &&str| line.rfind("{{").max(line.rfind("{%")) > line.rfind("}}").max(line.rfind("%}"));
    let below = after.iter().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    has_tag(own)
        || before.iter().rfind(|line| has_tag(line)).is_some_and(leaves_tag_open)
        || own.trim_end().ends_with(':') && below.is_some_and(|line| has_tag(line))
}

/// Whether any statement could give the variable `name` a value.
pub(super) fn may_assign(text: &str, name: &str) -> bool {
    let assigns = |statement: &str| match words(statement).next() {
        Some("if" | "elif" | "do") => false,
        Some("set") => words(statement.split('=').next().unwrap_or(statement)).any(|word| word == name),
        _ => words(statement).any(|word| word == name),
    };
    text.split("{%").skip(1).any(|rest| assigns(rest.split("%}").next().unwrap_or(rest)))
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// Whether some render of `text` could declare the state that is `missing`.
pub(super) fn may_declare(text: &str, missing: &Missing) -> bool {
    let (mut id, mut module, mut in_loop) = ("", "", false);
    for line in text.lines() {
        let line = line.trim_end();
        in_loop |= line.contains("{%") && line.contains(" for ");
        let label = if let Some(name) = line.trim_start().strip_prefix("- name:") {
            name
        } else if !line.starts_with([' ', '#'])
            && let Some(key) = line.strip_suffix(':')
        {
            id = key;
            continue;
        } else if let Some(state) = state_under_id(line) {
            module = state.split(['.', ':']).next().unwrap_or(state);
            id
        } else {
            continue;
        };
        let pattern = as_pattern(label.trim().trim_matches(['"', '\'']));
        let same_module = missing.module.as_deref() == Some(module);
        let is_telling = !pattern.contains('*') || pattern.replace('*', "").len() >= TELLING || in_loop && same_module;
        if is_telling && (same_module || missing.module.is_none()) && glob::matches(&pattern, &missing.target) {
            return true;
        }
    }
    false
}

/// Arguments are indented further, or begin with a dash.
fn state_under_id(line: &str) -> Option<&str> {
    let state = line.trim_start();
    ((1..=4).contains(&(line.len() - state.len())) && state.starts_with(char::is_alphabetic)).then_some(state)
}

fn has_tag(line: &str) -> bool {
    ["{{", "}}", "{%", "%}"].iter().any(|mark| line.contains(mark))
}

/// With a star for each printed expression.
fn as_pattern(label: &str) -> String {
    let mut parts = label.split("{{");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |pattern, part| pattern + "*" + part.split_once("}}").map_or("", |(_, literal)| literal))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn templated_labels_stand_for_what_they_could_become() {
        let text = "{{ app }}-conf:\n  file.managed:\n    - name: {{ path }}\n\
                    {% for user in users %}\n{{ user }}:\n   user.present\n{% endfor %}";
        let declares = |module: &str, target: &str| {
            may_declare(text, &Missing { module: Some(module.to_owned()), target: target.to_owned() })
        };
        assert!(declares("file", "shop-conf") && declares("user", "ada"));
        assert!(!declares("pkg", "shop-conf") && !declares("file", "/etc/motd") && !declares("group", "ada"));
    }

    #[test]
    fn a_variable_that_is_only_read_is_not_assigned() {
        let text = "{% if a %}{% set b, c = d %}{% endif %}{% for e in [] %}{{ f }}{% endfor %}{% import 'x' as g %}";
        let assigned: String = "abcdefg".chars().filter(|name| may_assign(text, &name.to_string())).collect();
        assert_eq!(assigned, "bceg");
    }
}
