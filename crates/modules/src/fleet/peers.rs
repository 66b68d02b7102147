//! What a job may learn of other minions, and ask of them. These types are also the bodies of a minion's questions.

use std::time::Duration;

use brine_data::{Args, Map, Result, Value, map};
use serde::{Deserialize, Serialize};

pub trait Peers: Send + Sync {
    /// `reader` is the id that the job goes by. It counts only on the master, which renders pillar in a minion's name;
    /// a minion is known by its connection.
    fn read_mine(&self, reader: &str, query: &MineQuery) -> Result<Vec<MineFind>>;

    /// Others can read the change once this returns.
    fn change_mine(&self, change: MineChange) -> Result<()>;

    fn publish(&self, publication: Publication) -> Result<Value>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MineRequest {
    Read(MineQuery),
    Change(MineChange),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MineQuery {
    pub holders: Selection,
    pub names: Vec<String>,
    /// The answer is by name first, and then by minion.
    pub by_name: bool,
}

/// A target with its `tgt_type`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub tgt: Value,
    pub tgt_type: String,
}

/// A name, a minion, and what that minion keeps under the name.
pub type MineFind = (String, String, Value);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MineChange {
    /// Drops all that the minion keeps, first.
    pub clear: bool,
    /// The names in `mine_functions`. What came from there under another name is dropped.
    pub configured: Option<Vec<String>>,
    pub remove: Vec<String>,
    pub put: Vec<MineItem>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MineItem {
    pub name: String,
    pub value: Value,
    /// From `allow_tgt`. Without it every minion may read the value.
    pub readers: Option<Selection>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Publication {
    /// Answered with `ret` and perhaps `out` for each minion that returned in time.
    Job {
        minions: Selection,
        calls: Vec<(String, Args)>,
        timeout: Duration,
    },
    Runner {
        function: String,
        args: Args,
        timeout: Duration,
    },
}

impl MineChange {
    /// Whether an earlier entry goes. `was_configured` says that it came from `mine_functions`.
    pub fn drops(&self, name: &String, was_configured: bool) -> bool {
        let is_withdrawn = was_configured && self.configured.as_ref().is_some_and(|names| !names.contains(name));
        self.clear || is_withdrawn || self.remove.contains(name)
    }
}

impl MineQuery {
    /// `fun` is a name, several with commas between them, or a list.
    pub fn new(tgt: Value, fun: &Value, tgt_type: &str) -> MineQuery {
        let mut names: Vec<String> = match fun {
            Value::List(names) => names.iter().map(Value::to_string).collect(),
            text => text.to_string().split(',').map(String::from).collect(),
        };
        names.sort();
        names.dedup();
        let by_name = names.len() > 1 || fun.as_list().is_some();
        MineQuery { holders: Selection { tgt, tgt_type: tgt_type.to_lowercase() }, names, by_name }
    }

    /// In the shape that `mine.get` returns.
    pub fn arrange(&self, finds: Vec<MineFind>) -> Map {
        let mut arranged = Map::new();
        for (name, minion, value) in finds {
            if !self.by_name {
                arranged.insert(minion, value);
            } else if let Some(Value::Map(by_minion)) = arranged.get_mut(name.as_str()) {
                by_minion.insert(minion, value);
            } else {
                arranged.insert(name, map! { minion => value });
            }
        }
        arranged
    }
}
