//! The key that signs an apt source.

use std::path::{Path, PathBuf};

use brine_data::{Context, Result, bail};
use brine_system::packages::repos::apt::Source;
use brine_system::packages::repos::keyring;

use super::{Definition, given};
use crate::{Writer, sources};

/// The key of a source, and where it belongs.
pub(super) struct Key {
    origin: Origin,
    /// The file that the source names. Without one the key counts for all sources.
    own_keyring: Option<PathBuf>,
    shared_keyring: PathBuf,
}

enum Origin {
    Url { url: String, saltenv: Option<String> },
    Text(String),
    Server { server: String, ids: Vec<String> },
}

impl Key {
    pub fn of(source: &Source, definition: &Definition) -> Result<Option<Key>> {
        let ids = Vec::from_iter(definition.keyid.0.iter().filter(|id| !id.is_empty()).cloned());
        let origin = match (given(&definition.key_url), given(&definition.key_text), given(&definition.keyserver)) {
            // Salt too goes by the key server where a URL is given as well.
            (_, _, Some(server)) if !ids.is_empty() => Origin::Server { server: server.to_owned(), ids },
            (Some(_), Some(_), _) => bail!("give either 'key_url' or 'key_text', not both"),
            (Some(url), ..) if url.starts_with("http:") && !definition.allow_insecure_key => {
                bail!("'key_url' uses plain HTTP, which 'allow_insecure_key' forbids")
            }
            (Some(url), ..) => Origin::Url { url: url.to_owned(), saltenv: definition.saltenv.clone() },
            (_, Some(text), _) => Origin::Text(text.to_owned()),
            _ if !ids.is_empty() => bail!("'keyid' needs 'keyserver'"),
            _ => return Ok(None),
        };
        let own_keyring = source.option("signed-by").map(PathBuf::from).filter(|path| path.is_absolute());
        if own_keyring.is_none() && !definition.aptkey {
            bail!("with 'aptkey: False' the source must name a file for its key with 'signed-by'");
        }
        // The file is named after the place, without the scheme and any password.
        let place = source.uri.rsplit_once('@').or(source.uri.split_once(':')).map_or("", |(_, place)| place);
        let words =
            Vec::from_iter(place.split(|sign: char| !sign.is_ascii_alphanumeric()).filter(|word| !word.is_empty()));
        let shared_keyring = Path::new(keyring::TRUSTED_FOLDER).join(format!("{}.gpg", words.join("-")));
        Ok(Some(Key { origin, own_keyring, shared_keyring }))
    }

    /// A key that counts for all sources may be in any of many files, so only a source's own is missed.
    pub fn is_missing(&self) -> bool {
        self.own_keyring.as_ref().is_some_and(|keyring| !keyring.exists())
    }

    pub fn install(self, job: &Writer) -> Result<()> {
        let keys = match self.origin {
            Origin::Text(text) => text.into_bytes(),
            Origin::Url { url, saltenv } => {
                std::fs::read(sources::fetch(job, &url, saltenv)?).context(|| "cannot read the key")?
            }
            Origin::Server { server, ids } => {
                let keyrings = self.own_keyring.clone().map_or_else(keyring::trusted, |own| Ok(vec![own]))?;
                let known = |id: &String| keyrings.iter().any(|file| keyring::holds(file, id).unwrap_or(false));
                if ids.iter().all(known) {
                    return Ok(());
                }
                keyring::receive(&server, &ids)?
            }
        };
        let path = self.own_keyring.unwrap_or(self.shared_keyring);
        keyring::saved(&path, &keys).map_err(|error| error.within("the repository's key"))?.perform(job.permit())
    }
}
