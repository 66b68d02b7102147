//! `mount`: file systems and swap space, now and in the fstab.

mod arguments;
mod functions;
mod mounted;
mod options;
mod states;
mod steps;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "mount",
    functions: functions::ALL,
    states: &[mounted::MOUNTED, states::UNMOUNTED, states::SWAP, states::FSTAB_PRESENT, states::FSTAB_ABSENT],
}];
