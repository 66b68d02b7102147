//! The configured rules, with the changes that runners have made since the master started.

use brine_data::Error;
use brine_engine::reactor::{Rule, is_configured, read_rules};

use super::{Reactor, records};
use crate::Master;

#[derive(Default)]
pub(super) struct RuleBook {
    pub is_listening: bool,
    added: Vec<Rule>,
    /// The tags of configured rules.
    deleted: Vec<String>,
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
        rules.retain(|rule| !self.deleted.contains(&rule.tag));
        rules.extend(self.added.iter().cloned());
        (is_configured(config) || !rules.is_empty()).then_some(rules)
    }

    fn has(&mut self, master: &Master, tag: &str) -> bool {
        self.current(master).into_iter().flatten().any(|rule| rule.tag == tag)
    }
}

impl Reactor {
    pub fn rules(&self, master: &Master) -> Vec<Rule> {
        self.rules.lock().current(master).unwrap_or_default()
    }

    /// False if there is a rule for that tag already. Call [`super::wake`] next.
    pub fn add(&self, master: &Master, rule: Rule) -> bool {
        let mut book = self.rules.lock();
        let is_new = !book.has(master, &rule.tag);
        book.added.extend(is_new.then_some(rule));
        is_new
    }

    /// False if there is no rule for that tag.
    pub fn delete(&self, master: &Master, tag: &str) -> bool {
        let mut book = self.rules.lock();
        let existed = book.has(master, tag);
        book.added.retain(|rule| rule.tag != tag);
        if book.has(master, tag) {
            book.deleted.push(tag.to_owned());
        }
        existed
    }
}
