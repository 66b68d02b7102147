//! `jinja`: what a template would import, for looking at a formula's settings from the command line.

use brine_data::{Map, Result, Value, error, map};

use crate::{Module, Purpose, Reader, RenderRequest, function};

pub(crate) const MODULES: &[Module] =
    &[Module { name: "jinja", functions: &[LOAD_MAP, IMPORT_YAML, IMPORT_JSON], states: &[] }];

/// The variable `value` of the template at `path`, such as a formula's `map.jinja`.
#[function(tracked)]
fn load_map(job: &Reader, path: String, value: String) -> Result<Value> {
    if value.is_empty() || !value.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(error!("'{value}' is not the name of a variable"));
    }
    imported(job, &format!("from __path import {value} as imported with context"), path)
}

/// The data in the YAML file at `path` in the tree, as `import_yaml` gives it.
#[function(tracked)]
fn import_yaml(job: &Reader, path: String) -> Result<Value> {
    imported(job, "import_yaml __path as imported", path)
}

/// The data in the JSON file at `path` in the tree, as `import_json` gives it.
#[function(tracked)]
fn import_json(job: &Reader, path: String) -> Result<Value> {
    imported(job, "import_json __path as imported", path)
}

/// `tag` reads the file `__path` into the variable `imported`.
fn imported(job: &Reader, tag: &str, path: String) -> Result<Value> {
    let environment = job.environment(None)?;
    let source = format!("{{% {tag} %}}{{{{ imported | tojson }}}}");
    let variables: Map = map! { "saltenv" => &environment, "sls" => "", "__path" => path };
    let request = RenderRequest {
        environment: &environment,
        path: "<import>",
        source: source.as_bytes(),
        variables: &variables,
        purpose: Purpose::Pipe("jinja|json"),
    };
    Ok(job.render(request)?.value)
}
