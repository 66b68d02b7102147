//! What one minion is given, and how it makes its pillar from that.

use brine_data::{Location, Map, Result, Value, error};
use brine_render::{Rendered, sls_variables};
use serde::{Deserialize, Serialize};

use crate::{Bundle, File, Shared};

/// It travels from master to minion, so a later version may only add to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub shared: Shared,
    /// In the order in which they merge.
    pub units: Vec<Unit>,
}

/// One entry of the top file, one external pillar, or several of them sealed together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub environment: String,
    pub name: String,
    pub path: String,
    pub contents: Contents,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Contents {
    /// For the minion to render.
    Source(String),
    /// For the minion to render, because `pillar_local` says so.
    Unsealed(Bundle),
    /// Rendered by the holder of the tree. The reason never quotes the source.
    Values { values: Map, reason: String },
}

impl Assignment {
    /// The minion's pillar. `render` is given the units that came as source, with what they may import.
    pub fn assemble(&self, render: &dyn Fn(File<'_>, Option<&Bundle>) -> Result<Rendered>) -> Result<Map> {
        let mut pillar = Map::new();
        for Unit { environment, name, path, contents } in &self.units {
            let rendered = |source: &str, bundle| {
                let variables = &variables(environment, name, path);
                let file = File { environment, path, source: source.as_bytes(), variables };
                let values = as_mapping(render(file, bundle)?.value, path)?;
                if values.contains_key("include") {
                    let error = error!("a pillar file that the minion renders cannot include others");
                    return Err(error.at(Location::file(path)).with_hint("set pillar_render: master"));
                }
                Ok(values)
            };
            let values = match contents {
                Contents::Values { values, .. } => values.clone(),
                Contents::Source(source) => rendered(source, None)?,
                Contents::Unsealed(bundle) => {
                    let source = bundle.files.get(path).and_then(Option::as_deref);
                    rendered(source.ok_or_else(|| error!("the master did not send {path}"))?, Some(bundle))?
                }
            };
            self.shared.merge(&mut pillar, &values);
        }
        // So that the `yaml` filter writes the same wherever a unit was rendered.
        mark_ordered(&mut pillar);
        Ok(pillar)
    }
}

pub(crate) fn variables(environment: &str, name: &str, path: &str) -> Map {
    let mut variables = sls_variables(name, path);
    variables.insert("saltenv", environment);
    variables
}

pub(crate) fn as_mapping(rendered: Value, path: &str) -> Result<Map> {
    match rendered {
        Value::Map(values) => Ok(values),
        empty if !empty.is_truthy() => Ok(Map::new()),
        other => Err(error!("a pillar file must be a mapping, but this one is {}", other.kind())
            .at(Location::file(path))
            .with_hint("write it as `key: value` lines")),
    }
}

fn mark_ordered(map: &mut Map) {
    fn descend(value: &mut Value) {
        match value {
            Value::Map(map) => mark_ordered(map),
            Value::List(items) => items.iter_mut().for_each(descend),
            _ => {}
        }
    }
    map.set_ordered(true);
    map.values_mut().for_each(descend);
}
