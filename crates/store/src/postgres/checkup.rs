//! A look at the database that changes nothing, not even one that has no tables yet.

use brine_data::Result;

use super::connection::Connection;
use super::{Member, Postgres, members, schema};

pub struct Checkup {
    pub server_version: String,
    /// In microseconds since 1970.
    pub server_time: i64,
    /// `None` until a master of this version has set the tables up.
    pub masters: Option<Vec<Member>>,
}

impl Postgres {
    pub fn checkup(&self) -> Result<Checkup> {
        let connection = &Connection::open(&self.0.address, |_| ())?;
        let server_version = schema::check_server(connection)?;
        let masters = schema::is_current(connection)?.then(|| members::all(connection, self.run())).transpose()?;
        let server_time = connection.value("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint", &[])?;
        Ok(Checkup { server_version, server_time, masters })
    }

    pub fn has_password_in_url(&self) -> bool {
        self.0.address.config.get_password().is_some()
    }
}
