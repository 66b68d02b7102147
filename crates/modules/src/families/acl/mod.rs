//! `acl`: POSIX access control lists, through `getfacl` and `setfacl`.

mod functions;
mod states;
mod tools;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "acl",
    functions: &[functions::DELFACL, functions::GETFACL, functions::MODFACL, functions::VERSION, functions::WIPEFACLS],
    states: &[states::ABSENT, states::LIST_ABSENT, states::LIST_PRESENT, states::PRESENT],
}];
