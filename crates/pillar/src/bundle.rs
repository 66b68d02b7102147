//! A unit that `pillar_local` unseals, with every file that it may import.

use std::collections::BTreeMap;

use brine_data::{Result, text};
use serde::{Deserialize, Serialize};

use crate::{File, Tree};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    /// By path, the unit's own file among them. `None` for one that does not exist.
    pub files: BTreeMap<String, Option<String>>,
}

impl Bundle {
    /// The inner error is the reason that the unit stays sealed.
    pub(crate) fn gather(tree: &dyn Tree, unit: File<'_>) -> Result<Result<Bundle, String>> {
        let (mut files, mut waiting) = (BTreeMap::new(), vec![unit.path.to_owned()]);
        while let Some(path) = waiting.pop() {
            if files.contains_key(&path) {
                continue;
            }
            let Some(source) = tree.read(unit.environment, &path)? else {
                files.insert(path, None);
                continue;
            };
            let text = text::decode(&path, &source)?.into_owned();
            let imports = tree.imports(File { path: &path, source: &source, ..unit }, path != unit.path);
            match imports.and_then(|imports| needs_master(&text).map_or(Ok(imports), Err)) {
                Ok(imports) => waiting.extend(imports),
                Err(reason) => return Ok(Err(format!("pillar_local names it, but {path} {reason}"))),
            }
            files.insert(path, Some(text));
        }
        Ok(Ok(Bundle { files }))
    }
}

fn needs_master(text: &str) -> Option<&'static str> {
    let is_include = |line: &str| line.trim_start_matches(['{', ' ', '"', '\'']).starts_with("include");
    if text.lines().any(is_include) {
        return Some("includes other pillar files");
    }
    text.contains("BEGIN PGP MESSAGE").then_some("holds what only the master can decrypt")
}
