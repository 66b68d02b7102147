//! `git`: pillar trees in repositories, each with its own top file.

use std::sync::Arc;
use std::time::Instant;

use brine_cache::git::Mirrors;
use brine_cache::{Backend, Ignored, LocalFiles, Roots};
use brine_config::Config;
use brine_data::{Args, Result, bail};

use crate::pillar::PillarFiles;
use crate::trees::git::{PillarRemote, pillar_remote};

/// The trees to compile, in order, with the environment of each.
pub fn trees(
    args: Args,
    wanted: Option<&str>,
    config: &Config,
    mirrors: &Mirrors,
    typed: Instant,
) -> Result<Vec<(String, PillarFiles)>> {
    let mut present = Vec::new();
    for entry in remotes(args, wanted, config, mirrors)? {
        let PillarRemote { remote, environment, is_optional } = &entry;
        if wanted.is_some_and(|wanted| wanted != environment) {
            continue;
        }
        if remote.serves(environment, typed)? {
            present.push(entry);
        } else if !is_optional {
            let branch = remote.layout.all.as_deref().unwrap_or_default();
            bail!("{} has no branch or tag '{branch}'", remote.mirror.url());
        }
    }
    let may_include: bool = config.get("git_pillar_includes")?;
    let tree = |own: &PillarRemote| {
        let is_sibling = |other: &&PillarRemote| {
            may_include && other.environment == own.environment && !Arc::ptr_eq(&other.remote, &own.remote)
        };
        let remotes = std::iter::once(own).chain(present.iter().filter(is_sibling));
        let roots = Roots::new(remotes.map(|entry| Backend::Git(entry.remote.clone())).collect(), Ignored::default());
        let files = Arc::new(LocalFiles::new(roots, typed));
        (own.environment.clone(), PillarFiles { files, repository: Some(own.remote.mirror.url()) })
    };
    // A mounted repository only lends its files to the others.
    Ok(present.iter().filter(|entry| entry.remote.layout.mountpoint.is_empty()).map(tree).collect())
}

pub fn remotes(args: Args, wanted: Option<&str>, config: &Config, mirrors: &Mirrors) -> Result<Vec<PillarRemote>> {
    if !args.named.is_empty() {
        bail!("expected a list of remotes, each written as 'BRANCH URL'");
    }
    args.positional.into_iter().map(|entry| pillar_remote(entry, wanted, config, mirrors)).collect()
}
