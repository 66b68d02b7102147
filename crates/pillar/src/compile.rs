//! From the tree to one minion's assignment.

use std::collections::HashMap;

use brine_data::{Map, Result};
use brine_render::Disclosure;

use crate::assignment::variables;
use crate::sls::{self, Loader};
use crate::top::Top;
use crate::{Assignment, Contents, File, Placement, Settings, Tree, Unit};

/// Evaluates the top file, and renders every unit whose source the minion may not see.
pub fn assign(tree: &dyn Tree, settings: &Settings) -> Result<Assignment> {
    let assignment = |units| Assignment { shared: settings.shared.clone(), units };
    if settings.external.is_empty() && settings.placement != Placement::Master {
        return units(tree, settings, settings.placement, &Map::new()).map(assignment);
    }
    // An external pillar is given what came before it, so all of that has to be known here.
    let reason = if settings.external.is_empty() { "pillar_render is master" } else { "ext_pillar is configured" };
    let contents = Contents::Values { values: whole(tree, settings)?, reason: reason.to_owned() };
    Ok(assignment(vec![Unit { environment: String::new(), name: "*".to_owned(), path: String::new(), contents }]))
}

fn whole(tree: &dyn Tree, settings: &Settings) -> Result<Map> {
    let mut pillar = Map::new();
    if settings.external_first {
        add_external(tree, settings, &mut pillar)?;
    }
    let mut from_files = Map::new();
    for unit in units(tree, settings, Placement::Master, &pillar)? {
        if let Contents::Values { values, .. } = &unit.contents {
            settings.shared.merge(&mut from_files, values);
        }
    }
    if settings.external_first {
        settings.shared.merge(&mut pillar, &from_files);
    } else {
        pillar = from_files;
        add_external(tree, settings, &mut pillar)?;
    }
    Ok(pillar)
}

fn add_external(tree: &dyn Tree, settings: &Settings, pillar: &mut Map) -> Result<()> {
    for (name, args) in &settings.external {
        let given = tree.external(name, args.clone(), pillar);
        let values = given.map_err(|error| error.within(format_args!("ext_pillar '{name}'")))?;
        if !values.is_empty() {
            settings.shared.merge(pillar, &values);
        }
    }
    Ok(())
}

fn units(tree: &dyn Tree, settings: &Settings, placement: Placement, pillar: &Map) -> Result<Vec<Unit>> {
    let (top, mut units) = (Top::read(tree, settings)?, Vec::new());
    let served = tree.environments()?;
    for (environment, choices) in top.choose(tree, pillar)? {
        let mut loader = Loader { tree, settings, environment, pillar, rendered: HashMap::new() };
        // One top file often serves several masters, and names environments that this one does not have.
        let is_served = served.iter().chain(&settings.environment).any(|name| name == environment);
        for choice in choices {
            for name in sls::expand(tree, environment, &choice.name)? {
                match sls::find(tree, environment, &name)? {
                    Some((path, source)) => units.push(unit(&mut loader, placement, name, path, &source)?),
                    None if choice.may_be_missing || !is_served => {}
                    None => return Err(sls::missing(&name, environment).at(choice.written_at)),
                }
            }
        }
    }
    Ok(units)
}

fn unit(loader: &mut Loader<'_>, placement: Placement, name: String, path: String, source: &[u8]) -> Result<Unit> {
    let environment = loader.environment;
    let disclosure = match placement {
        Placement::Minion => {
            let variables = &variables(environment, &name, &path);
            loader.tree.disclosure(File { environment, path: &path, source, variables })
        }
        Placement::Master | Placement::Masterless => {
            Disclosure::Sealed { reason: "the tree is on this host".to_owned() }
        }
    };
    let contents = match disclosure {
        Disclosure::Open { source } => Contents::Source(source),
        Disclosure::Sealed { reason } => {
            Contents::Values { values: loader.load(&name, &path, source, &Map::new(), 0)?, reason }
        }
    };
    Ok(Unit { environment: environment.to_owned(), name, path, contents })
}
