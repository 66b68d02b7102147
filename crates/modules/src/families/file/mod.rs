//! `file`: files, directories and links.

pub(crate) mod backup;
pub(crate) mod contents;
pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod encoding;
pub(crate) mod functions;
mod patch;
pub(crate) mod paths;
pub(crate) mod regular;
mod selinux;
pub(crate) mod states;
mod units;
pub(crate) mod wanted;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module { name: "file", functions: functions::ALL, states: states::ALL }];
