//! A world for templates to be rendered in.

use std::sync::Arc;

use brine_data::{Args, Map, Result, Value, bail, map, merge};
use brine_render::{Rendered, Table, Template, World, sls_variables};
use parking_lot::Mutex;

pub const PATH: &str = "top/init.sls";

#[derive(Default)]
pub struct Tree {
    pub files: Map,
    pub grains: Map,
    pub pillar: Map,
    pub options: Map,
    pub allow_undefined: bool,
    /// What was read of the tables, as `Grains:os` or `Grains`.
    pub reads: Mutex<Vec<String>>,
}

impl Tree {
    pub fn new(files: Map) -> Arc<Tree> {
        let grains = map! { "os" => "Debian", "id" => "web1" };
        Arc::new(Tree { files, grains, pillar: map! { "app" => map! { "port" => 80 } }, ..Tree::default() })
    }

    pub fn with_template<T>(&self, source: &[u8], work: impl FnOnce(Template<'_>) -> T) -> T {
        let (variables, allow_undefined) = (&sls_variables("top", PATH), self.allow_undefined);
        work(Template {
            path: PATH,
            source,
            variables,
            default_pipe: "jinja|yaml",
            jinja_options: &self.options,
            allow_undefined,
        })
    }

    pub fn jinja(self: &Arc<Self>, source: &str) -> Result<String> {
        self.with_template(source.as_bytes(), |template| brine_render::jinja(&(self.clone() as _), template))
    }

    pub fn render(self: &Arc<Self>, source: impl AsRef<[u8]>) -> Result<Rendered> {
        self.with_template(source.as_ref(), |template| brine_render::render(&(self.clone() as _), template))
    }

    fn values(&self, table: Table) -> Map {
        match table {
            Table::Grains => self.grains.clone(),
            Table::Pillar => self.pillar.clone(),
            Table::Options => Map::new(),
        }
    }
}

impl World for Tree {
    fn template(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.files.get(path).map(|text| text.to_string().into_bytes()))
    }

    fn entry(&self, table: Table, key: &str) -> Result<Option<Value>> {
        self.reads.lock().push(format!("{table:?}:{key}"));
        Ok(self.values(table).get(key).cloned())
    }

    fn table(&self, table: Table) -> Result<Map> {
        self.reads.lock().push(format!("{table:?}"));
        Ok(self.values(table))
    }

    fn has_function(&self, name: &str) -> bool {
        ["test.echo", "grains.get", "defaults.merge"].contains(&name)
    }

    fn call(&self, name: &str, args: Args) -> Result<Value> {
        match (name, &args.positional[..]) {
            ("test.echo", [value]) => Ok(value.clone()),
            ("grains.get", [key, rest @ ..]) => Ok(self.grains.get(key).or(rest.first()).cloned().unwrap_or("".into())),
            ("defaults.merge", [Value::Map(base), Value::Map(newer)]) => {
                let mut merged = base.clone();
                merge::update(&mut merged, newer, merge::Lists::default());
                Ok(merged.into())
            }
            _ => bail!("there is no function '{name}' for these arguments"),
        }
    }

    fn decrypt(&self, message: &str) -> Result<String> {
        Ok(message.lines().nth(1).unwrap_or_default().trim().to_uppercase())
    }

    fn run_python(&self, _: &str, source: &str, variables: &Map) -> Result<Value> {
        Ok(map! { "source" => source, "sls" => variables.get("sls") }.into())
    }

    fn untracked(&self, cause: &str) {
        self.reads.lock().push(cause.to_owned());
    }
}
