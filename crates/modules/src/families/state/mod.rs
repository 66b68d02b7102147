//! `state`: compiling and applying SLS files. The language itself is in `brine_state`.

mod apply;
mod disabled;
mod dispatch;
mod kind;
mod lock;
mod options;
mod pauses;
mod requests;
mod session;
mod show;
mod tree;

pub use kind::StateKind;
pub(crate) use options::decrypted;
pub use tree::JobTree;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "state",
    functions: &[
        apply::APPLY,
        apply::HIGHSTATE,
        apply::SLS,
        apply::ORCHESTRATE,
        apply::SLS_ID,
        apply::SINGLE,
        apply::TOP,
        apply::HIGH,
        apply::LOW,
        apply::TEMPLATE,
        apply::TEMPLATE_STR,
        apply::TEST,
        show::SHOW_SLS,
        show::SHOW_LOW_SLS,
        show::SHOW_HIGHSTATE,
        show::SHOW_LOWSTATE,
        show::SHOW_TOP,
        show::SHOW_STATES,
        show::SHOW_STATE_USAGE,
        show::SLS_EXISTS,
        show::ID_EXISTS,
        show::GRAPH,
        show::GRAPH_HIGHSTATE,
        show::CLEAR_CACHE,
        lock::RUNNING,
        disabled::DISABLE,
        disabled::ENABLE,
        disabled::LIST_DISABLED,
        pauses::PAUSE,
        pauses::RESUME,
        pauses::SOFT_KILL,
        pauses::GET_PAUSES,
        requests::REQUEST,
        requests::CHECK_REQUEST,
        requests::CLEAR_REQUEST,
        requests::RUN_REQUEST,
    ],
    states: &[],
}];
