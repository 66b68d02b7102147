//! `archive`: tar and zip files.

mod contents;
mod extracted;
mod functions;
mod members;
mod options;
mod records;
mod unpack;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "archive",
    functions: &[
        functions::CMD_UNZIP,
        functions::CMD_ZIP,
        functions::GUNZIP,
        functions::GZIP,
        functions::IS_ENCRYPTED,
        functions::LIST,
        functions::TAR,
        functions::UNZIP,
        functions::ZIP,
    ],
    states: &[extracted::EXTRACTED],
}];
