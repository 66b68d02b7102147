//! `ansible`: Ansible's modules and playbooks, through the ansible-core that is installed on the minion.

mod catalogue;
mod playbook;
mod results;
mod states;
mod task;
mod tool;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "ansible",
    functions: &[
        task::CALL,
        playbook::PLAYBOOKS,
        catalogue::LIST,
        catalogue::HELP,
        catalogue::TARGETS,
        catalogue::DISCOVER_PLAYBOOKS,
    ],
    states: &[states::CALL, states::PLAYBOOKS],
}];
