//! One-time enrolment tokens. Each is kept under the token's hash.

use std::time::Duration;

use brine_data::{Result, glob, map, msgpack};
use brine_store::keys::OpenDrawers;
use brine_wire::Token;
use brine_wire::time::{calendar_micros, stamp};
use serde::{Deserialize, Serialize};

use super::{Keys, MinionId};
use crate::audit;

pub(super) const DRAWER: &str = "tokens";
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
        self.edit(|drawers| drawers.put(DRAWER, &token.digest(), &msgpack::encode(&conditions)?))?;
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

    fn remove_tokens(&self, unwanted: impl Fn(Conditions) -> bool) -> Result<usize> {
        self.edit(|drawers| {
            let mut count = 0;
            for digest in drawers.list(DRAWER)? {
                if read(drawers, &digest)?.is_some_and(&unwanted) {
                    drawers.remove(DRAWER, &digest)?;
                    count += 1;
                }
            }
            Ok(count)
        })
    }
}

/// Uses a token up if it is good for this id.
pub(super) fn redeem(drawers: &dyn OpenDrawers, token: &Token, id: &MinionId) -> Result<bool> {
    let holds =
        |conditions: Conditions| calendar_micros() < conditions.expires && glob::matches(&conditions.ids, id.as_str());
    if !read(drawers, &token.digest())?.is_some_and(holds) {
        return Ok(false);
    }
    drawers.remove(DRAWER, &token.digest()).map(|()| true)
}

fn read(drawers: &dyn OpenDrawers, digest: &str) -> Result<Option<Conditions>> {
    let conditions = drawers.get(DRAWER, digest)?.and_then(|bytes| msgpack::decode::<Conditions>(&bytes).ok());
    Ok(conditions.filter(|conditions| conditions.version == VERSION))
}
