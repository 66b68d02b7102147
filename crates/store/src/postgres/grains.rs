//! Grains, in the order in which they last changed, so that each master can keep its copy up to date.

use brine_data::Result;
use brine_wire::MinionId;

use super::Postgres;
use super::connection::Connection;

/// The row in `versions` stays locked until the commit, so versions become visible in order. They follow the clock,
/// and so do not repeat after a crash.
pub(super) const SET: &str = "
    WITH next AS (
        UPDATE versions SET version = greatest(version + 1, extract(epoch FROM clock_timestamp()) * 1000000)
        WHERE subject = 'grains' AND $2::bytea IS DISTINCT FROM (SELECT grains FROM grains WHERE minion = $1)
        RETURNING version, CASE WHEN $3 THEN set_config('synchronous_commit', 'off', true) END
    )
    INSERT INTO grains SELECT $1, $2, version FROM next
    ON CONFLICT (minion) DO UPDATE SET grains = excluded.grains, version = excluded.version";

/// They are a cache, and a fleet that connects must not wait for the disk in single file.
pub(super) fn set_unsynced(connection: &Connection, minion: &MinionId, packed: Option<&[u8]>) -> Result<()> {
    connection.run(SET, &[&minion.as_str(), &packed, &true]).map(drop)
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
