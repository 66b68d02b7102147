//! One-time enrolment tokens. Each is a file that is named by the token's hash.

use std::fs;
use std::path::Path;
use std::time::Duration;

use brine_data::{Context, Result, glob, map, msgpack};
use brine_system::private::{self, Durability};
use brine_wire::Token;
use brine_wire::time::{calendar_micros, stamp};
use serde::{Deserialize, Serialize};

use super::{Keys, MinionId};
use crate::audit;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Conditions {
    version: u32,
    ids: String,
    /// In microseconds since 1970.
    expires: i64,
}

impl Keys {
    /// A token that has the key of one new minion accepted, if its id matches the glob `ids`.
    pub fn issue_token(&self, ids: &str, lifetime: Duration) -> Result<Token> {
        self.remove_tokens(|conditions| conditions.expires <= calendar_micros())?;
        let expires = calendar_micros().saturating_add(lifetime.as_micros().try_into().unwrap_or(i64::MAX));
        let (token, conditions) = (Token::generate()?, Conditions { version: VERSION, ids: ids.to_owned(), expires });
        private::write(&self.token_folder().join(token.digest()), &msgpack::encode(&conditions)?, Durability::Synced)?;
        self.audit.note(
            &audit::operator(),
            "token",
            map! { "act" => "issued", "ids" => ids, "expires" => stamp(expires) },
        );
        Ok(token)
    }

    /// Withdraws every token that has not been used, and counts them.
    pub fn revoke_tokens(&self) -> Result<usize> {
        let count = self.remove_tokens(|_| true)?;
        self.audit.note(&audit::operator(), "token", map! { "act" => "revoked", "count" => count });
        Ok(count)
    }

    /// Uses a token up if it is good for this id. The caller holds the lock.
    pub(super) fn redeem(&self, token: &Token, id: &MinionId) -> Result<bool> {
        let path = self.token_folder().join(token.digest());
        let holds = |conditions: Conditions| {
            calendar_micros() < conditions.expires && glob::matches(&conditions.ids, id.as_str())
        };
        if !read(&path).is_some_and(holds) {
            return Ok(false);
        }
        self.remove_token(&path).map(|()| true)
    }

    fn remove_tokens(&self, unwanted: impl Fn(Conditions) -> bool) -> Result<usize> {
        let _lock = self.lock()?;
        let paths = fs::read_dir(self.token_folder()).into_iter().flatten().flatten().map(|file| file.path());
        paths.filter(|path| read(path).is_some_and(&unwanted)).map(|path| self.remove_token(&path).map(|()| 1)).sum()
    }

    fn remove_token(&self, path: &Path) -> Result<()> {
        fs::remove_file(path).context(|| format!("cannot remove {}", path.display()))?;
        private::sync_folder(&self.token_folder())
    }
}

fn read(path: &Path) -> Option<Conditions> {
    msgpack::decode::<Conditions>(&fs::read(path).ok()?).ok().filter(|conditions| conditions.version == VERSION)
}
