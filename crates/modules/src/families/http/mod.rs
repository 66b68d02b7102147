//! `http`: asking web servers.

mod cookies;
mod query;
mod states;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "http",
    functions: &[query::QUERY, query::WAIT_FOR_SUCCESSFUL_QUERY],
    states: &[states::QUERY, states::WAIT_FOR_SUCCESSFUL_QUERY],
}];
