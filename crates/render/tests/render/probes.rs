//! Templates whose output was recorded from Salt.

use brine_data::{Value, json};

use crate::support::Tree;

fn check(recording: &str) {
    let recording = json::parse("recording", recording).unwrap();
    let tree = Tree::new(recording.get("files").and_then(Value::as_map).unwrap().clone());
    let mut wrong = Vec::new();
    for case in recording.get("cases").and_then(Value::as_list).unwrap() {
        let template = case.get("template").and_then(Value::as_str).unwrap();
        let (expected, found) = (case.get("output").and_then(Value::as_str), tree.jinja(template));
        let is_bug = found.as_ref().is_err_and(|error| error.message().contains("bug in brine"));
        if expected != found.as_deref().ok() || is_bug {
            wrong.push(format!(
                "{template}\n  Salt:  {expected:?}\n  brine: {:?}",
                found.map_err(|error| error.message().to_owned())
            ));
        }
    }
    assert!(wrong.is_empty(), "{} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn corner_cases_render_as_in_salt() {
    check(include_str!("../../../../tests/compat/jinja-probes.json"));
}

#[test]
fn builtins_and_tags_render_as_in_salt() {
    check(include_str!("recorded.json"));
}
