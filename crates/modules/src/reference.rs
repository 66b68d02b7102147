//! The manual's entries for functions and states, made from their declarations.

use std::collections::BTreeMap;

use brine_data::args::{Param, ParamKind};

use crate::{Declared, Module, registry};

/// Each page of the reference by its file name, as Markdown.
pub fn pages() -> [(&'static str, String); 2] {
    let functions = page(
        "Execution functions",
        "Run one with `brine exec TARGET NAME` or `brine call NAME`, or from a template as `salt['NAME']()`.",
        |module| module.functions.iter().map(|function| &function.declared).collect(),
    );
    let states = page(
        "States",
        "Every state also takes the requisites and the global arguments, such as `require` and `onlyif`.",
        |module| module.states.iter().map(|state| &state.declared).collect(),
    );
    [("functions.md", functions), ("states.md", states)]
}

fn page(title: &str, introduction: &str, declarations: fn(&Module) -> Vec<&'static Declared>) -> String {
    let mut modules: BTreeMap<&str, BTreeMap<&str, &Declared>> = BTreeMap::new();
    for module in registry::modules_on_any_system() {
        for declared in declarations(module) {
            modules.entry(module.name).or_default().insert(declared.name, declared);
        }
    }
    let index: Vec<String> = modules.keys().map(|name| format!("[{name}](#{name})")).collect();
    let mut page = format!(
        "# {title}\n\n<!-- Made from the declarations. To update: BRINE_UPDATE_DOCS=1 cargo test -p brine-modules reference -->\n\n\
         {introduction}\n\n{}\n",
        index.join(" · ")
    );
    for (module, declarations) in modules {
        page += &format!("\n## {module}\n");
        for (name, declared) in declarations {
            page += &format!("\n### {module}.{name}\n\n{}\n", entry(module, declared));
        }
    }
    page
}

/// The signature, the description and the notes on arguments: Markdown that also reads well in a terminal.
pub(crate) fn entry(module: &str, declared: &Declared) -> String {
    let params = (declared.params)();
    let signature: Vec<String> = params.iter().filter_map(in_signature).collect();
    let documented = params.iter().filter(|param| !param.doc.is_empty());
    let notes: Vec<String> =
        documented.map(|param| format!("- `{}`: {}", param.name, param.doc.replace('\n', " "))).collect();
    let of_kind = |kind| params.iter().filter(move |param| param.kind == kind).map(|param| param.name.to_owned());
    let paragraphs = [
        format!("`{module}.{}({})`", declared.name, signature.join(", ")),
        declared.doc.into(),
        notes.join("\n"),
        listing("Also named", declared.aliases.iter().map(|alias| format!("{module}.{alias}"))),
        listing("Accepted, with no effect", of_kind(ParamKind::NoEffect)),
        listing("Not supported", of_kind(ParamKind::Unsupported)),
    ];
    paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn in_signature(param: &Param) -> Option<String> {
    let name = param.name;
    match param.kind {
        ParamKind::Required => Some(name.into()),
        ParamKind::Optional(default) => Some(format!("{name}={default}")),
        ParamKind::Rest => Some(format!("*{name}")),
        ParamKind::Extra => Some(format!("**{name}")),
        ParamKind::Unsupported | ParamKind::NoEffect => None,
    }
}

fn listing(label: &str, names: impl Iterator<Item = String>) -> String {
    let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { String::new() } else { format!("{label}: {}.", names.join(", ")) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::path::Path;

    use crate::registry;

    #[test]
    fn the_pages_in_docs_are_up_to_date() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/reference");
        for (name, page) in super::pages() {
            if std::env::var_os("BRINE_UPDATE_DOCS").is_some() {
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join(name), &page).unwrap();
            }
            let written = std::fs::read_to_string(folder.join(name)).unwrap_or_default();
            assert!(written == page, "docs/reference/{name} is out of date: run this test with BRINE_UPDATE_DOCS=1");
        }
    }

    #[test]
    fn every_name_is_declared_once_and_described() {
        let functions = registry::functions().map(|(name, function)| (("function", name), &function.declared));
        let states = registry::states().map(|(name, state)| (("state", name), &state.declared));
        let mut seen = HashSet::new();
        for (name, declared) in functions.chain(states) {
            assert!(!declared.doc.is_empty(), "{name:?} has no doc comment");
            assert!(seen.insert(name.clone()), "{name:?} is declared twice");
        }
    }
}
