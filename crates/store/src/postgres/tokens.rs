//! The logins of the HTTP API.

use brine_data::{Result, msgpack};

use super::Postgres;
use super::connection::Connection;
use crate::tokens::{Login, Tokens};

pub struct SharedTokens(pub Postgres);

pub(super) fn add(connection: &Connection, digest: &str, login: &Login) -> Result<()> {
    let statement = "INSERT INTO logins VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET login = excluded.login";
    connection.run(statement, &[&digest, &msgpack::encode(login)?]).map(drop)
}

impl Tokens for SharedTokens {
    fn add(&self, digest: &str, login: &Login) -> Result<()> {
        self.0.with(|connection| add(connection, digest, login))
    }

    fn get(&self, digest: &str) -> Result<Option<Login>> {
        let row = self.0.with(|connection| connection.row("SELECT login FROM logins WHERE digest = $1", &[&digest]))?;
        Ok(row.and_then(|row| msgpack::decode(row.get(0)).ok()))
    }

    fn remove(&self, digest: &str) -> Result<bool> {
        self.0.with(|connection| Ok(connection.run("DELETE FROM logins WHERE digest = $1", &[&digest])? > 0))
    }

    fn all(&self) -> Result<Vec<(String, Login)>> {
        let rows = self.0.with(|connection| connection.rows("SELECT digest, login FROM logins", &[]))?;
        Ok(rows.iter().filter_map(|row| Some((row.get(0), msgpack::decode(row.get(1)).ok()?))).collect())
    }
}
