//! The logins of the HTTP API. A token itself is never kept, only its digest.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;

use brine_data::{Context, Result, bail, msgpack};
use brine_system::private::{self, Durability};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

/// What a token stands for. It holds no rights: those are looked up at each use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Login {
    pub user: String,
    /// The part of `external_auth` that knows the user.
    pub eauth: String,
    /// In microseconds since 1970, as is `expires`.
    pub started: i64,
    pub expires: i64,
    /// Changes when the user's password does. Only the token's holder can work it out.
    pub mark: String,
}

/// Digests are in hex. Every method may block.
pub trait Tokens: Send + Sync {
    fn add(&self, digest: &str, login: &Login) -> Result<()>;

    /// Expired or not.
    fn get(&self, digest: &str) -> Result<Option<Login>>;

    /// False if there was none.
    fn remove(&self, digest: &str) -> Result<bool>;

    fn all(&self) -> Result<Vec<(String, Login)>>;
}

/// A file for each token, named by its digest.
pub struct TokenFiles {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Stamped {
    version: u32,
    login: Login,
}

impl TokenFiles {
    pub fn new(folder: PathBuf) -> TokenFiles {
        TokenFiles { folder }
    }

    fn path(&self, digest: &str) -> Result<PathBuf> {
        if !is_digest(digest) {
            bail!("a token's digest must be in hex");
        }
        Ok(self.folder.join(digest))
    }
}

impl Tokens for TokenFiles {
    fn add(&self, digest: &str, login: &Login) -> Result<()> {
        let stamped = Stamped { version: VERSION, login: login.clone() };
        private::write(&self.path(digest)?, &msgpack::encode(&stamped)?, Durability::Synced)
    }

    /// A file that is damaged, or of another version, admits nobody.
    fn get(&self, digest: &str) -> Result<Option<Login>> {
        let bytes = match fs::read(self.path(digest)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context(|| format!("cannot read a token in {}", self.folder.display()))?,
        };
        let stamped = msgpack::decode::<Stamped>(&bytes).ok().filter(|stamped| stamped.version == VERSION);
        Ok(stamped.map(|stamped| stamped.login))
    }

    fn remove(&self, digest: &str) -> Result<bool> {
        match fs::remove_file(self.path(digest)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => {
                removed.context(|| format!("cannot remove a token from {}", self.folder.display()))?;
                private::sync_folder(&self.folder).map(|()| true)
            }
        }
    }

    fn all(&self) -> Result<Vec<(String, Login)>> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            files => files.context(|| format!("cannot list {}", self.folder.display()))?,
        };
        let mut logins = Vec::new();
        for name in files.flatten().filter_map(|file| file.file_name().into_string().ok()) {
            if is_digest(&name) {
                logins.extend(self.get(&name)?.map(|login| (name, login)));
            }
        }
        Ok(logins)
    }
}

fn is_digest(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
