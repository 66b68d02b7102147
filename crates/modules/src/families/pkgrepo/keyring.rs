//! The functions for apt's keys.

use std::path::{Path, PathBuf};

use brine_data::args::Unsupported;
use brine_data::{Arguments, Map, Result, bail, digest, error};
use brine_system::fs::{self, Attributes};
use brine_system::packages::repos::keyring;
use brine_system::process::operand;

use crate::sources::{Fetching, Source};
use crate::{Writer, function};

#[derive(Arguments)]
struct Store {
    /// Goes to the keys that count for every source, and not to those in `keydir`.
    #[arg(default = true)]
    aptkey: bool,
    #[arg(default = "/etc/apt/keyrings")]
    keydir: PathBuf,
}

impl Store {
    fn keyrings(&self) -> Result<Vec<PathBuf>> {
        if self.aptkey { keyring::trusted() } else { keyring::within(&self.keydir) }
    }
}

/// apt: the details of each key, by its id.
#[function]
fn get_repo_keys(#[arg(flatten)] store: Store) -> Result<Map> {
    let each = store.keyrings()?.iter().map(|file| keyring::keys(file)).collect::<Result<Vec<Map>>>()?;
    Ok(each.into_iter().flatten().collect())
}

/// apt: adds a key from a file, from text or from a key server.
#[function]
fn add_repo_key(
    job: &Writer,
    path: Option<String>,
    text: Option<String>,
    keyserver: Option<String>,
    keyid: Option<String>,
    saltenv: Option<String>,
    #[arg(flatten)] store: Store,
    /// The name of the file to keep it in. By default that of `path` in `keydir`, and otherwise one made from the key.
    keyfile: Option<String>,
) -> Result<bool> {
    for file in store.keyrings()? {
        if keyid.as_ref().map_or(Ok(false), |id| keyring::holds(&file, id))? {
            return Ok(true);
        }
    }
    let source = path.map(|path| Source::parse(job, &path, saltenv)).transpose()?;
    let keys = match (&source, text, keyserver.zip(keyid)) {
        (Some(source), ..) => source.read(job, &Fetching::default())?,
        (_, Some(text), _) => text.into_bytes(),
        (.., Some((server, id))) => keyring::receive(&server, &[id])?,
        _ => bail!("give 'path', 'text', or 'keyserver' and 'keyid'"),
    };
    let name = match keyfile.or(source.filter(|_| !store.aptkey).map(|source| source.file_name())) {
        Some(name) => name,
        None => format!("{}.gpg", digest::hex("sha1", &keys)?),
    };
    if operand("name for a key's file", &name)?.contains('/') {
        bail!("'keyfile' is a name, not a path");
    }
    let folder = if store.aptkey { Path::new(keyring::TRUSTED_FOLDER) } else { &store.keydir };
    let edit = keyring::saved(&folder.join(name), &keys)?;
    if !folder.is_dir() {
        fs::create_dirs(job.permit(), folder, Attributes { mode: Some(0o755), ..Attributes::default() })?;
    }
    edit.perform(job.permit()).map(|()| true)
}

/// apt: removes a key, and returns its id.
#[function]
fn del_repo_key(
    job: &Writer,
    _name: Option<String>,
    #[arg(flatten)] store: Store,
    keyid: Option<String>,
    _keyid_ppa: Unsupported,
) -> Result<String> {
    let id = keyid.ok_or_else(|| error!("give 'keyid'"))?;
    match store.aptkey {
        true => keyring::distrust(job.permit(), &id)?,
        false => keyring::remove(job.permit(), store.keyrings()?, &id)?,
    }
    Ok(id)
}
