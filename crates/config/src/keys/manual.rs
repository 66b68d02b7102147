//! Keeps the manual's table of keys, and the example files, in step with the declarations.

use std::path::{Path, PathBuf};

use brine_data::{Value, yaml};

use super::{AREAS, Key, find};

const MARKER_END: &str = "cargo test -p brine-config -->\n";

#[test]
fn the_manual_lists_every_key() {
    let path = in_repository("docs/configuration.md");
    let written = std::fs::read_to_string(&path).unwrap();
    let (introduction, _) = written.split_once(MARKER_END).unwrap();
    let mut page = format!("{introduction}{MARKER_END}");
    for (title, keys) in AREAS {
        page += &format!("\n## {title}\n\n| Key | For | Type | Default | Meaning |\n|---|---|---|---|---|\n");
        page.extend(keys.iter().map(row));
    }
    if std::env::var_os("BRINE_UPDATE_DOCS").is_some() {
        return std::fs::write(&path, page).unwrap();
    }
    assert!(written == page, "docs/configuration.md is out of date: run this test with BRINE_UPDATE_DOCS=1");
}

#[test]
fn the_example_files_show_the_defaults() {
    for file in ["deploy/master", "deploy/minion"] {
        let text = std::fs::read_to_string(in_repository(file)).unwrap();
        let is_setting = |line: &&str| !line.starts_with(' ') || line.starts_with("  ");
        let settings: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix('#')).filter(is_setting).collect();
        let Value::Map(settings) = yaml::parse(file, &settings.join("\n")).unwrap() else { panic!("{file} is empty") };
        for (name, value) in settings {
            let key = find(&name.to_string()).unwrap_or_else(|| panic!("{file} has the unknown key {name}"));
            assert_eq!(value, key.kind.default(), "{name} in {file}");
        }
    }
}

fn row(key: &Key) -> String {
    let default = match key.kind.default() {
        Value::Bool(flag) => format!("`{}`", Value::from(flag)),
        Value::Int(number) => format!("`{number}`"),
        empty if !empty.is_truthy() => String::new(),
        Value::Str(text) if text.contains(char::is_control) => format!("`{text:?}`"),
        other => format!("`{other}`"),
    };
    let role = key.role.map_or("both", |role| role.name());
    let cells = [&format!("`{}`", key.name), role, &key.kind.describe(), &default, key.doc];
    format!("| {} |\n", cells.map(|cell| cell.replace('|', "\\|")).join(" | "))
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
