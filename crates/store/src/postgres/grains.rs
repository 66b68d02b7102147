//! Grains, in the order in which they last changed, so that each master can keep its copy up to date.

use brine_data::Result;
use brine_wire::MinionId;

use super::Postgres;
use super::connection::Connection;

/// The row in `versions` stays locked until the commit, so versions become visible in order. They follow the clock,
/// and so do not repeat after a crash.
const SET: &str = "
    WITH next AS (
        UPDATE versions SET version = greatest(version + 1, extract(epoch FROM clock_timestamp()) * 1000000)
        WHERE subject = 'grains' AND $2::bytea IS DISTINCT FROM (SELECT grains FROM grains WHERE minion = $1)
        RETURNING version, set_config('synchronous_commit', 'off', true)
    )
    INSERT INTO grains SELECT $1, $2, version FROM next
    ON CONFLICT (minion) DO UPDATE SET grains = excluded.grains, version = excluded.version";

/// They are a cache, and a fleet that connects must not wait for the disk in single file.
pub(super) fn set_unsynced(connection: &Connection, minion: &MinionId, packed: Option<&[u8]>) -> Result<()> {
    connection.run(SET, &[&minion.as_str(), &packed]).map(drop)
}

/// Each gets a version of its own, since they are read in pages.
pub(super) fn set_many(connection: &Connection, all: &[(MinionId, Vec<u8>)]) -> Result<()> {
    let (minions, packed): (Vec<_>, Vec<_>) = all.iter().map(|(minion, packed)| (minion.as_str(), packed)).collect();
    let statement = "
        WITH next AS (
            UPDATE versions
            SET version = greatest(version, extract(epoch FROM clock_timestamp()) * 1000000) + cardinality($1::text[])
            WHERE subject = 'grains' RETURNING version
        )
        INSERT INTO grains SELECT minion, packed, version + 1 - place
        FROM unnest($1::text[], $2::bytea[]) WITH ORDINALITY AS given (minion, packed, place), next
        ON CONFLICT (minion) DO UPDATE SET grains = excluded.grains, version = excluded.version";
    connection.run(statement, &[&minions, &packed]).map(drop)
}

impl Postgres {
    /// Visits the grains that have changed or gone after a version, and gives the version to ask with next.
    pub fn grains_since(&self, mut version: i64, visit: &mut dyn FnMut(MinionId, Option<Vec<u8>>)) -> Result<i64> {
        const PAGE: usize = 512;
        loop {
            let statement = "SELECT minion, grains, version FROM grains WHERE version > $1 ORDER BY version LIMIT $2";
            let page = self.with(|connection| connection.rows(statement, &[&version, &(PAGE as i64)]))?;
            for row in &page {
                visit(row.get::<_, &str>(0).parse()?, row.get(1));
                version = row.get(2);
            }
            if page.len() < PAGE {
                return Ok(version);
            }
        }
    }
}
