//! Where all open jobs and all minions stood after one turn. A master starts from this, and goes on with the notes.

use brine_data::Result;
use brine_wire::delivery::Session;
use brine_wire::{Jid, MinionId};

use super::connection::Connection;
use super::{Postgres, jobs, schema};
use crate::{Release, StoredJob};

pub struct Standing {
    pub turn: i64,
    /// Each minion's newest connection, and whether it lasts.
    pub contacts: Vec<(Session, bool)>,
    pub jobs: Vec<OpenJob>,
}

pub struct OpenJob {
    pub job: StoredJob,
    pub releases: Vec<Release>,
    pub ended: Vec<MinionId>,
    /// With the ids of their workers.
    pub started: Vec<(MinionId, u32)>,
    pub secret: Option<Vec<u8>>,
}

impl Postgres {
    /// It is tried even during an outage, which it ends if it succeeds.
    pub fn standing(&self) -> Result<Standing> {
        let connection = &self.connect(|_| ())?;
        // The server may not be the one that it was.
        schema::migrate(connection)?;
        let standing = connection.transaction(|| {
            connection.script("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")?;
            let turn = connection.value("SELECT turn FROM head", &[])?;
            let contact = |row: &tokio_postgres::Row| {
                let (minion, number) = (row.get::<_, &str>(0).parse()?, row.get::<_, i64>(1).unsigned_abs());
                Ok((Session { minion, number }, row.get(2)))
            };
            let contacts = connection.rows("SELECT minion, session, run IS NOT NULL FROM contacts", &[])?;
            let jobs = jobs::open(connection)?.into_iter().filter_map(|jid| open_job(connection, jid).transpose());
            Ok(Standing {
                turn,
                contacts: contacts.iter().map(contact).collect::<Result<_>>()?,
                jobs: jobs.collect::<Result<_>>()?,
            })
        })?;
        self.set_outage(None);
        Ok(standing)
    }
}

fn open_job(connection: &Connection, jid: Jid) -> Result<Option<OpenJob>> {
    let Some(job) = jobs::job(connection, jid)? else { return Ok(None) };
    let started = connection.rows("SELECT minion, pid FROM started WHERE jid = $1", &[&jid.micros()])?;
    let started = started.iter().map(|row| Ok((row.get::<_, &str>(0).parse()?, row.get::<_, i64>(1) as u32)));
    Ok(Some(OpenJob {
        job,
        releases: jobs::releases(connection, jid)?,
        ended: jobs::ended(connection, jid)?,
        started: started.collect::<Result<_>>()?,
        secret: secret(connection, jid)?,
    }))
}

pub(super) fn secret(connection: &Connection, jid: Jid) -> Result<Option<Vec<u8>>> {
    Ok(connection.column("SELECT secret FROM secrets WHERE jid = $1 AND minion = ''", &[&jid.micros()])?.pop())
}
