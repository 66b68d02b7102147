//! The mine: what minions keep on the master for each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use brine_data::Result;
use brine_engine::fleet::peers::Selection;
use brine_wire::MinionId;

/// Every method may block.
pub trait Mine: Send + Sync {
    /// What each minion keeps under this name, in order of id.
    fn named(&self, name: &str) -> Result<Vec<(MinionId, Arc<MineEntry>)>>;

    fn of(&self, minion: &MinionId) -> Result<Holdings>;

    /// The minions that keep anything.
    fn holders(&self) -> Result<Vec<MinionId>>;

    /// Changes what a minion keeps at one stroke, or not at all if `edit` fails. It then survives a power cut.
    fn edit(&self, minion: &MinionId, edit: &dyn Fn(&mut Holdings) -> Result<()>) -> Result<()>;

    fn forget(&self, minion: &MinionId) -> Result<()> {
        self.edit(minion, &|holdings| {
            holdings.clear();
            Ok(())
        })
    }
}

/// One minion's entries, by name.
pub type Holdings = BTreeMap<String, Arc<MineEntry>>;

#[derive(Debug, PartialEq)]
pub struct MineEntry {
    /// In MessagePack.
    pub value: Vec<u8>,
    /// Without this, every minion may read it.
    pub readers: Option<Selection>,
    /// It came from `mine_functions`, and goes once it is no longer listed there.
    pub configured: bool,
}
