//! What minions may learn of each other and ask of each other: the mine, and `publish`.

pub mod mine;
pub mod publish;

use brine_data::{Error, Result, Value, bail, error};
use brine_engine::fleet::peers::{MineChange, MineFind, MineQuery, Peers, Publication};
use brine_wire::body;

use crate::surroundings::OnMaster;

impl Peers for OnMaster {
    fn read_mine(&self, reader: &str, query: &MineQuery) -> Result<Vec<MineFind>> {
        let master = self.master()?;
        // A minion that shares the master's id gains nothing by it.
        let is_minion = master.roster.accepted()?.binary_search_by(|id| id.as_str().cmp(reader)).is_ok();
        let minion = (is_minion || reader != master.settings().config.id()).then(|| reader.parse()).transpose()?;
        body::decode(&mine::read(&master, minion.as_ref(), query)?)
    }

    fn change_mine(&self, _: MineChange) -> Result<()> {
        bail!("only a minion can change its part of the mine, and this runs on the master")
    }

    fn publish(&self, _: Publication) -> Result<Value> {
        bail!("only a minion can publish, and this runs on the master")
    }
}

/// Why a target could not be judged may quote a pillar file.
pub fn withheld(cause: Error) -> Error {
    tracing::error!("a target could not be judged for a minion: {cause}");
    error!("the master cannot tell which minions fit the target").with_hint("the master's log says why")
}
