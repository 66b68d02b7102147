//! The passwords of `external_auth: file`. The file is read at each use, so an edit holds at once.

use std::path::PathBuf;

use brine_data::args::{Strictness, bind};
use brine_data::{Args, Arguments, Context, Map, Result, bail, digest};
use brine_system::accounts::crypt;

/// The keys that start with `^`, without it.
#[derive(Arguments)]
pub(super) struct PasswordFile {
    filename: PathBuf,
    #[arg(default = "text")]
    filetype: String,
    hashtype: Option<String>,
    #[arg(default = ":")]
    field_separator: String,
    #[arg(default = 1)]
    username_field: usize,
    #[arg(default = 2)]
    password_field: usize,
}

const PLAIN: &str = "plaintext";

impl PasswordFile {
    pub fn new(options: Map) -> Result<PasswordFile> {
        let file: PasswordFile = bind(Args::named(options), Strictness::Refuse, &drop)?;
        if !["text", "htpasswd"].contains(&file.filetype.as_str()) {
            bail!("^filetype must be text or htpasswd");
        } else if file.username_field == 0 || file.password_field == 0 || file.field_separator.is_empty() {
            bail!("fields are counted from 1, and need a separator");
        } else if let Some(algorithm) = file.hashtype.as_deref().filter(|name| *name != PLAIN) {
            digest::Hasher::new(algorithm)?;
        }
        Ok(file)
    }

    /// What the file has for a user's password.
    pub fn entry(&self, user: &str) -> Result<Option<String>> {
        Ok(self.entries()?.into_iter().find(|(name, _)| name == user).map(|(_, stored)| stored))
    }

    pub fn verifies(&self, user: &str, password: &str) -> Result<bool> {
        let entries = self.entries()?;
        // Somebody else's hash is tried for an unknown user, so that the time taken does not give names away.
        let entry = entries.iter().find(|(name, _)| name == user).or(entries.first());
        Ok(entry.is_some_and(|(name, stored)| self.fits(password, stored) && name == user))
    }

    fn fits(&self, password: &str, stored: &str) -> bool {
        match self.hashtype.as_deref() {
            Some(PLAIN) => crypt::same_secret(password, stored),
            _ if stored.starts_with('$') => crypt::verifies(password, stored),
            Some(algorithm) => digest::hex(algorithm, password.as_bytes())
                .is_ok_and(|hash| crypt::same_secret(&hash, &stored.to_ascii_lowercase())),
            // It may be a hash of another kind, which must not pass for the password.
            None => {
                let file = self.filename.display();
                tracing::warn!(
                    "{file} has a password that is not hashed as crypt(3) does it, and ^hashtype is not set"
                );
                false
            }
        }
    }

    fn entries(&self) -> Result<Vec<(String, String)>> {
        let text = std::fs::read_to_string(&self.filename);
        let text = text.context(|| format!("cannot read {}", self.filename.display()))?;
        let entry = |line: &str| {
            let field = |number: usize| line.split(&self.field_separator).nth(number - 1).map(str::to_owned);
            field(self.username_field).zip(field(self.password_field))
        };
        Ok(text.lines().map(str::trim).filter(|line| !line.starts_with('#')).filter_map(entry).collect())
    }
}
