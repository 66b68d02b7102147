//! The states of `file`.

mod accumulated;
mod additions;
mod cached;
mod clean;
mod copy;
mod directory;
mod edits;
mod managed;
pub(super) mod presence;
mod recurse;
mod serialize;
mod symlink;
mod tidy;

use super::patch;
use crate::StateFunction;

pub(super) const ALL: &[StateFunction] = &[
    accumulated::ACCUMULATED,
    additions::APPEND,
    additions::BLOCKREPLACE,
    additions::PREPEND,
    cached::CACHED,
    cached::NOT_CACHED,
    copy::COPY,
    copy::RENAME,
    directory::DIRECTORY,
    edits::COMMENT,
    edits::KEYVALUE,
    edits::LINE,
    edits::REPLACE,
    edits::UNCOMMENT,
    managed::MANAGED,
    patch::PATCH,
    presence::ABSENT,
    presence::EXISTS,
    presence::MISSING,
    presence::MKNOD,
    presence::TOUCH,
    recurse::RECURSE,
    serialize::DECODE,
    serialize::SERIALIZE,
    symlink::HARDLINK,
    symlink::SYMLINK,
    tidy::PRUNED,
    tidy::RETENTION_SCHEDULE,
    tidy::TIDIED,
];
