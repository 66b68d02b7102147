//! Dropping what is no longer needed. It goes a little at a time, so that no lock is held for long.

use std::time::Instant;

use brine_data::Result;

use super::connection::Connection;
use super::{Postgres, signed};
use crate::Retention;

/// When the jobs may next be looked through, which is done less often the longer it takes.
#[derive(Default)]
pub(super) struct Pace(Option<Instant>);

const OUTDATED: &str = "
    SELECT jid FROM jobs WHERE NOT open AND extract(epoch FROM clock_timestamp() - touched) >= $1::float8";

const BEYOND_THE_SIZE: &str = "
    SELECT jid FROM (SELECT jid, open, sum(size) OVER (ORDER BY touched DESC) AS reach FROM jobs) AS all_jobs
    WHERE reach > $1::bigint AND NOT open";

const DROP: &str = "
    WITH ended AS (DELETE FROM outcomes WHERE jid = ANY($1) RETURNING large),
         aside AS (DELETE FROM large_outcomes WHERE id = ANY(ARRAY(SELECT large FROM ended WHERE large IS NOT NULL))),
         released AS (DELETE FROM releases WHERE jid = ANY($1))
    DELETE FROM jobs WHERE jid = ANY($1)";

/// A master that is further behind than the oldest turn starts again from the tables.
const LEFTOVERS: &str = "
    DELETE FROM turns WHERE turn < (
        SELECT coalesce(min(turn), (SELECT turn FROM head)) FROM turns WHERE taken > now() - interval '5 minutes'
    );
    DELETE FROM secrets WHERE minion <> '' AND stored < now() - interval '5 minutes';
    DELETE FROM large_outcomes
    WHERE stored < now() - interval '1 hour' AND NOT EXISTS (SELECT FROM outcomes WHERE large = id)";

impl Postgres {
    pub(super) fn prune_jobs(&self, retention: Retention) -> Result<()> {
        const RESTS_PER_LOOK: u32 = 100;
        let mut pace = self.0.pruning.lock();
        self.with(|connection| {
            connection.patiently().script(LEFTOVERS)?;
            let began = Instant::now();
            if pace.0.is_some_and(|next| began < next) {
                return Ok(());
            }
            let mut unwanted: Vec<i64> = connection.column(BEYOND_THE_SIZE, &[&signed(retention.bytes)])?;
            if let Some(age) = retention.age {
                unwanted.extend(connection.column::<i64>(OUTDATED, &[&age.as_secs_f64()])?);
            }
            let are_many = connection.row("SELECT FROM jobs OFFSET 10000 LIMIT 1", &[])?.is_some();
            pace.0 = are_many.then(|| began + began.elapsed() * RESTS_PER_LOOK);
            drop_jobs(connection, &unwanted)
        })
    }
}

fn drop_jobs(connection: &Connection, jids: &[i64]) -> Result<()> {
    jids.chunks(64).try_for_each(|some| connection.run(DROP, &[&some]).map(drop))
}
