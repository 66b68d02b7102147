//! The states of `file`.

mod accumulated;
mod clean;
mod directory;
mod managed;
mod presence;
mod recurse;
mod serialize;
mod symlink;

use crate::StateFunction;

pub(super) const ALL: &[StateFunction] = &[
    accumulated::ACCUMULATED,
    directory::DIRECTORY,
    managed::MANAGED,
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
];
