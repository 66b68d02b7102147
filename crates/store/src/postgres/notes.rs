//! What a master tells the others of its turn. A note is a fact that has been decided, so whoever reads it decides
//! nothing. Kinds and fields that are not known are skipped, so that masters can be upgraded one at a time.

use std::collections::HashMap;

use brine_data::Result;
use brine_wire::{Jid, MinionId};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::connection::Connection;
use super::signed;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Note {
    /// The job is in its table. With `is_veiled` it has a row among the secrets.
    Published {
        jid: Jid,
        progress: bool,
        is_veiled: bool,
    },
    /// Their turn in a batch has come.
    Released {
        jid: Jid,
        minions: Vec<MinionId>,
    },
    /// They are silent, and have given up their places in a batch.
    PassedOver {
        jid: Jid,
        minions: Vec<MinionId>,
    },
    Stopped {
        jid: Jid,
    },
    Started {
        jid: Jid,
        minion: MinionId,
        pid: u32,
    },
    /// The outcome comes along if it is short.
    Ended {
        jid: Jid,
        minion: MinionId,
        succeeded: bool,
        outcome: Option<ByteBuf>,
    },
    Closed {
        jid: Jid,
    },
    /// With an `Update` in MessagePack.
    Progress {
        jid: Jid,
        update: ByteBuf,
    },
    /// It has said `Hello` to the master whose turn this is. A `Started` follows for each job that it holds.
    Arrived {
        minion: MinionId,
        session: u64,
        address: String,
        version: String,
    },
    Left {
        minion: MinionId,
        session: u64,
    },
    /// The master of these connections has gone.
    Stranded {
        sessions: Vec<(MinionId, u64)>,
    },
    /// Its key is no longer accepted.
    Dismissed {
        minion: MinionId,
    },
    Gathering {
        minion: MinionId,
    },
    Gathered {
        minion: MinionId,
    },
    /// A tree's own grain modules have changed.
    GatherGrains,
    #[serde(other)]
    Unknown,
}

/// Keeps what a master that starts later needs to know of the notes.
pub(super) fn write(connection: &Connection, run: i32, notes: &[Note]) -> Result<()> {
    let (mut arrived, mut left, mut started) = (HashMap::new(), Vec::new(), HashMap::new());
    for note in notes {
        match note {
            Note::Arrived { minion, session, address, version } => {
                arrived.insert(minion.as_str(), (signed(*session), address.as_str(), version.as_bytes()));
            }
            Note::Left { minion, session } => left.push((minion.as_str(), signed(*session))),
            Note::Stranded { sessions } => {
                left.extend(sessions.iter().map(|(minion, session)| (minion.as_str(), signed(*session))));
            }
            Note::Dismissed { minion } => {
                arrived.remove(minion.as_str());
                connection.run("DELETE FROM contacts WHERE minion = $1", &[&minion.as_str()])?;
            }
            Note::Started { jid, minion, pid } => {
                started.insert((jid.micros(), minion.as_str()), i64::from(*pid));
            }
            _ => {}
        }
    }
    if !arrived.is_empty() {
        let (minions, (sessions, addresses, versions)): (Vec<_>, (Vec<_>, Vec<_>, Vec<_>)) =
            arrived.into_iter().collect();
        connection.run(
            "INSERT INTO contacts (run, minion, session, address, version)
             SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::text[], $5::bytea[]) ON CONFLICT (minion) DO UPDATE
             SET (run, session, address, version) = (excluded.run, excluded.session, excluded.address, excluded.version)",
            &[&run, &minions, &sessions, &addresses, &versions],
        )?;
    }
    if !left.is_empty() {
        let (minions, sessions): (Vec<_>, Vec<_>) = left.into_iter().unzip();
        connection.run(
            "UPDATE contacts SET run = NULL WHERE minion = ANY($1) AND session IN (SELECT unnest($2::bigint[]))",
            &[&minions, &sessions],
        )?;
    }
    if !started.is_empty() {
        let ((jids, minions), pids): ((Vec<_>, Vec<_>), Vec<_>) = started.into_iter().collect();
        connection.run(
            "INSERT INTO started SELECT * FROM unnest($1::bigint[], $2::text[], $3::bigint[]) ON CONFLICT DO NOTHING",
            &[&jids, &minions, &pids],
        )?;
    }
    Ok(())
}
