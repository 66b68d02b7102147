//! The configured rules, with the changes that runners have made since the master started.

use brine_data::{Error, Result, msgpack};
use brine_engine::reactor::{Rule, is_configured, read_rules};
use brine_store::Postgres;
use brine_store::keys::{Drawers, KeyStore};
use brine_store::postgres::SharedKeys;
use serde::{Deserialize, Serialize};

use super::{Reactor, records};
use crate::Master;

/// Where several masters keep the edits.
const DRAWER: &str = "reactor";
const NAME: &str = "edits";

#[derive(Clone, Default, Serialize, Deserialize)]
struct Edits {
    /// Tags with their files.
    added: Vec<(String, Vec<String>)>,
    /// The tags of configured rules.
    deleted: Vec<String>,
}

#[derive(Default)]
pub(super) struct RuleBook {
    pub is_listening: bool,
    edits: Edits,
    /// So that each is reported once.
    faults: Vec<Error>,
}

impl RuleBook {
    /// `None` if there are none, and none can come without a runner or a reload.
    pub fn current(&mut self, master: &Master) -> Option<Vec<Rule>> {
        let config = &master.settings().config;
        let (mut rules, faults) = read_rules(config);
        faults
            .iter()
            .filter(|fault| !self.faults.contains(fault))
            .for_each(|fault| records::broken(master, None, fault));
        self.faults = faults;
        if let Some(Ok(edits)) = master.database().map(|database| read_edits(&SharedKeys(database.clone()))) {
            self.edits = edits;
        }
        rules.retain(|rule| !self.edits.deleted.contains(&rule.tag));
        rules.extend(self.edits.added.iter().cloned().map(|(tag, files)| Rule { tag, files }));
        (is_configured(config) || !rules.is_empty()).then_some(rules)
    }

    /// Gives what `edit` does.
    fn edit(&mut self, master: &Master, edit: impl Fn(&mut Edits) -> bool) -> Result<bool> {
        let Some(database) = master.database() else { return Ok(edit(&mut self.edits)) };
        let mut is_done = false;
        SharedKeys(database.clone()).edit(&mut |drawers| {
            let mut edits = read_edits(drawers)?;
            is_done = edit(&mut edits);
            drawers.put(DRAWER, NAME, &msgpack::encode(&edits)?)
        })?;
        Ok(is_done)
    }
}

fn read_edits(drawers: &dyn Drawers) -> Result<Edits> {
    drawers.get(DRAWER, NAME)?.map_or(Ok(Edits::default()), |edits| msgpack::decode(&edits))
}

/// Edits last for as long as any master runs.
pub(super) fn forget_edits_if_alone(database: &Postgres) -> Result<()> {
    if database.has_company()? {
        return Ok(());
    }
    SharedKeys(database.clone()).edit(&mut |drawers| drawers.remove(DRAWER, NAME))
}

fn is_in_force(master: &Master, edits: &Edits, tag: &String) -> bool {
    !edits.deleted.contains(tag) && read_rules(&master.settings().config).0.iter().any(|rule| rule.tag == *tag)
}

impl Reactor {
    pub fn rules(&self, master: &Master) -> Vec<Rule> {
        self.rules.lock().current(master).unwrap_or_default()
    }

    /// False if there is a rule for that tag already. Call [`super::wake`] next.
    pub fn add(&self, master: &Master, Rule { tag, files }: Rule) -> Result<bool> {
        self.rules.lock().edit(master, |edits| {
            let is_new = !is_in_force(master, edits, &tag) && edits.added.iter().all(|(added, _)| *added != tag);
            edits.added.extend(is_new.then(|| (tag.clone(), files.clone())));
            is_new
        })
    }

    /// False if there is no rule for that tag.
    pub fn delete(&self, master: &Master, tag: String) -> Result<bool> {
        self.rules.lock().edit(master, |edits| {
            let was_added = edits.added.extract_if(.., |(added, _)| *added == tag).count() > 0;
            let is_configured = is_in_force(master, edits, &tag);
            edits.deleted.extend(is_configured.then(|| tag.clone()));
            was_added || is_configured
        })
    }
}
