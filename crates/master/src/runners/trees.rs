//! `fileserver`, `git_pillar` and `pillar`: the master's trees.

use std::sync::Arc;
use std::time::Instant;

use brine_cache::git::Remote;
use brine_cache::{FileServer, Listing};
use brine_data::args::Unsupported;
use brine_data::{Arguments, Map, Result, Value, bail, error, map};
use brine_wire::local::Target;

use super::{Run, Runner, runner};

pub(super) const RUNNERS: &[Runner] = &[
    runner!("fileserver.envs", environments, "The environments of the state tree."),
    runner!("fileserver.file_list", files, "The files of an environment."),
    runner!("fileserver.dir_list", folders, "The folders of an environment."),
    runner!("fileserver.symlink_list", links, "The symbolic links of an environment, with their targets."),
    runner!("fileserver.status", status, "The commits served from each git repository, for states and for pillar."),
    runner!("fileserver.update", update_states, "Fetches every gitfs remote now."),
    runner!("git_pillar.update", update_pillar, "Fetches every git pillar remote now, and says which have changed."),
    runner!("pillar.show_pillar", show_pillar, "A minion's pillar, compiled here from the grains that it last sent."),
];

#[derive(Arguments)]
struct Backends {
    _backend: Unsupported,
}

#[derive(Arguments)]
struct Environment {
    #[arg(default = "base")]
    saltenv: String,
    _backend: Unsupported,
}

#[derive(Arguments)]
struct Branches {
    _branch: Unsupported,
    _repo: Unsupported,
}

#[derive(Arguments)]
struct Whose {
    minion: String,
    pillarenv: Option<String>,
}

fn environments(run: &Run, _: Backends) -> Result<Value> {
    let mut names = run.settings.trees.files().environments()?;
    names.sort();
    Ok(names.into())
}

fn listing(run: &Run, environment: Environment) -> Result<Listing> {
    run.settings.trees.files().list(&environment.saltenv, "")
}

fn files(run: &Run, environment: Environment) -> Result<Value> {
    Ok(listing(run, environment)?.files.into())
}

fn folders(run: &Run, environment: Environment) -> Result<Value> {
    Ok(listing(run, environment)?.folders.into())
}

fn links(run: &Run, environment: Environment) -> Result<Value> {
    Ok(Map::from_iter(listing(run, environment)?.links).into())
}

fn status(run: &Run, _: Backends) -> Result<Value> {
    let (trees, now) = (&run.settings.trees, Instant::now());
    let states: Vec<_> = trees.state_remotes().iter().map(|remote| remote.status(now)).collect();
    Ok(map! { "states" => states, "pillar" => trees.pillar_sources()? }.into())
}

fn update_states(run: &Run, _: Backends) -> Result<Value> {
    update(run.settings.trees.state_remotes()).map(|_| true.into())
}

fn update_pillar(run: &Run, _: Branches) -> Result<Value> {
    update(run.settings.trees.pillar_remotes()?).map(Value::from)
}

/// Whether each has changed. One that fails does not keep the others from being fetched.
fn update(remotes: Vec<Arc<Remote>>) -> Result<Map> {
    let (mut changed, mut failures) = (Map::new(), Vec::new());
    for remote in remotes {
        if changed.contains_key(&remote.mirror.url()) {
            continue;
        }
        match remote.mirror.update() {
            Ok(moved) => drop(changed.insert(remote.mirror.url(), moved)),
            Err(error) => failures.push(error.to_string()),
        }
    }
    if !failures.is_empty() {
        bail!("{}", failures.join("\n"));
    }
    Ok(changed)
}

fn show_pillar(run: &Run, Whose { minion, pillarenv }: Whose) -> Result<Value> {
    let grant = run.grant.extend_to(&run.survey, &Target::new("list", Value::from(vec![&minion])))?;
    let accepted = grant.subject().minions.first().ok_or_else(|| error!("no accepted minion has the id '{minion}'"))?;
    let grains = run.survey.grains(accepted).ok_or_else(|| error!("{minion} has not sent its grains yet"))?;
    run.settings.trees.pillar_in(&minion, grains.all()?, pillarenv).map(Value::from)
}
