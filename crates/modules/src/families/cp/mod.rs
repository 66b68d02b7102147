//! `cp`: copying from the tree, from the web and from `brine cp`.

pub(crate) mod cache;
mod get;
pub(crate) mod listing;
mod receive;

use crate::Module;

pub(crate) const MODULES: &[Module] = &[Module {
    name: "cp",
    functions: &[
        cache::CACHE_DEST,
        cache::CACHE_DIR,
        cache::CACHE_FILE,
        cache::CACHE_FILES,
        cache::CACHE_LOCAL_FILE,
        cache::CACHE_MASTER,
        cache::IS_CACHED,
        cache::LIST_MINION,
        get::GET_DIR,
        get::GET_FILE,
        get::GET_FILE_STR,
        get::GET_TEMPLATE,
        get::GET_URL,
        listing::ENVS,
        listing::HASH_FILE,
        listing::LIST_MASTER,
        listing::LIST_MASTER_DIRS,
        listing::LIST_MASTER_SYMLINKS,
        listing::LIST_STATES,
        listing::STAT_FILE,
        receive::RECV,
        receive::RECV_CHUNKED,
    ],
    states: &[],
}];
