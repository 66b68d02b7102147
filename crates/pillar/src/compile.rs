//! From the tree to one minion's assignment.

use std::collections::HashMap;

use brine_data::{Args, Map, Result, glob};
use brine_render::Disclosure;

use crate::assignment::variables;
use crate::origins::{Definition, Part, Search, Whence};
use crate::sls::{self, Loader};
use crate::top::{Choice, Top};
use crate::{Assignment, Bundle, Contents, External, File, Placement, Settings, Tree, Unit};

/// Evaluates the top file, and renders every unit whose source the minion may not see.
pub fn assign(tree: &dyn Tree, settings: &Settings) -> Result<Assignment> {
    let units = Compiler { settings, search: None }.assign(tree)?;
    Ok(Assignment { shared: settings.shared.clone(), units })
}

/// Every place that gives the key at `path` a value, in the order in which they merge.
pub fn explain(tree: &dyn Tree, settings: &Settings, path: &[String]) -> Result<Vec<Definition>> {
    let mut compiler = Compiler { settings, search: Some(Search::new(path, settings)) };
    compiler.assign(tree)?;
    Ok(compiler.search.map(Search::finish).unwrap_or_default())
}

struct Compiler<'a> {
    settings: &'a Settings,
    search: Option<Search<'a>>,
}

impl Compiler<'_> {
    fn assign(&mut self, tree: &dyn Tree) -> Result<Vec<Unit>> {
        let Some(reason) = self.settings.reason_to_seal_all() else {
            return self.units(tree, self.settings.environment.as_deref(), &Map::new());
        };
        let contents = Contents::Values { values: self.whole(tree)?, reason: reason.to_owned() };
        Ok(vec![Unit { environment: String::new(), name: "*".to_owned(), path: String::new(), contents }])
    }

    fn whole(&mut self, tree: &dyn Tree) -> Result<Map> {
        let (settings, mut pillar) = (self.settings, Map::new());
        if settings.external_first {
            self.add_external(tree, &mut pillar)?;
        }
        let from_files = self.merged_units(tree, settings.environment.as_deref(), &pillar)?;
        if settings.external_first {
            settings.shared.merge(&mut pillar, &from_files);
        } else {
            pillar = from_files;
            self.add_external(tree, &mut pillar)?;
        }
        Ok(pillar)
    }

    fn merged_units(&mut self, tree: &dyn Tree, only: Option<&str>, pillar: &Map) -> Result<Map> {
        let mut merged = Map::new();
        for unit in self.units(tree, only, pillar)? {
            if let Contents::Values { values, .. } = &unit.contents {
                self.settings.shared.merge(&mut merged, values);
            }
        }
        Ok(merged)
    }

    fn add_external(&mut self, tree: &dyn Tree, pillar: &mut Map) -> Result<()> {
        for (name, args) in &self.settings.external {
            let given = self.external(tree, name, args.clone(), pillar);
            let values = given.map_err(|error| error.within(format_args!("ext_pillar '{name}'")))?;
            if !values.is_empty() {
                self.settings.shared.merge(pillar, &values);
            }
        }
        Ok(())
    }

    fn external(&mut self, tree: &dyn Tree, name: &str, args: Args, pillar: &Map) -> Result<Map> {
        match tree.external(name, args, pillar)? {
            External::Values(values) => {
                if let Some(search) = &mut self.search {
                    search.look_in_external(name, &values);
                }
                Ok(values)
            }
            External::Trees(trees) => {
                let mut values = Map::new();
                for (environment, tree) in trees {
                    let own = self.merged_units(&*tree, Some(&environment), &Map::new())?;
                    self.settings.shared.merge(&mut values, &own);
                }
                Ok(values)
            }
        }
    }

    fn units(&mut self, tree: &dyn Tree, only: Option<&str>, pillar: &Map) -> Result<Vec<Unit>> {
        let (top, mut units) = (Top::read(tree, self.settings, only)?, Vec::new());
        let served = tree.environments()?;
        for (environment, choices) in top.choose(tree, pillar)? {
            let mut loader = Loader { tree, settings: self.settings, environment, pillar, rendered: HashMap::new() };
            // One top file often serves several masters, and names environments that this one does not have.
            let is_served = only == Some(environment) || served.iter().any(|name| name == environment);
            for choice in choices {
                for name in sls::expand(tree, environment, &choice.name)? {
                    match sls::find(tree, environment, &name)? {
                        Some((path, source)) => units.push(self.unit(&mut loader, &choice, name, path, &source)?),
                        None if choice.may_be_missing || !is_served => {}
                        None => return Err(sls::missing(&name, environment).at(choice.written_at)),
                    }
                }
            }
        }
        Ok(units)
    }

    fn unit(
        &mut self,
        loader: &mut Loader,
        choice: &Choice,
        name: String,
        path: String,
        source: &[u8],
    ) -> Result<Unit> {
        let environment = loader.environment;
        let file = File { environment, path: &path, source, variables: &variables(environment, &name, &path) };
        let (open, repository) = (self.for_minion(loader.tree, &name, file)?, loader.tree.repository());
        let mut load = || loader.load(&name, &path, source, &Map::new(), 0);
        let (contents, parts): (_, Vec<Part>) = match open {
            Ok(contents) if self.search.is_none() => (contents, Vec::new()),
            Ok(contents) => {
                // The minion would refuse an include, so one here can only have come out of a grain.
                let mut parts = load()?.parts;
                parts.retain(|part| part.path == path);
                (contents, parts)
            }
            Err(reason) => {
                let loaded = load()?;
                (Contents::Values { values: loaded.values, reason }, loaded.parts)
            }
        };
        let unit = Unit { environment: environment.to_owned(), name, path, contents };
        if let Some(search) = &mut self.search {
            search.look_in(&parts, Whence { unit: &unit, choice, repository });
        }
        Ok(unit)
    }

    /// What the minion is to render, or the reason that it is not to.
    fn for_minion(&self, tree: &dyn Tree, name: &str, file: File<'_>) -> Result<Result<Contents, String>> {
        if self.settings.placement == Placement::Masterless {
            return Ok(Err("the pillar tree is on this host".to_owned()));
        }
        if let Some(reason) = self.settings.reason_to_seal_all() {
            return Ok(Err(reason.to_owned()));
        }
        Ok(match tree.disclosure(file) {
            Disclosure::Open { source } => Ok(Contents::Source(source)),
            _ if self.settings.unsealed.iter().any(|pattern| glob::matches(pattern, name)) => {
                Bundle::gather(tree, file)?.map(Contents::Unsealed)
            }
            Disclosure::Sealed { reason } => Err(reason),
        })
    }
}
