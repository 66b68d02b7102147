//! `file`: files, directories and links.

mod backup;
pub(crate) mod contents;
pub(crate) mod diff;
pub(crate) mod encoding;
pub(crate) mod paths;
pub(crate) mod regular;
pub(crate) mod states;
pub(crate) mod wanted;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "file",
    functions: &[backup::DELETE_BACKUP, backup::LIST_BACKUPS, backup::RESTORE_BACKUP],
    states: states::ALL,
}];
