//! The state tree and where it is read from.

use super::Kind::*;
use super::{Key, both, master, minion};

#[rustfmt::skip]
pub(super) const KEYS: &[Key] = &[
    both("file_roots", Roots("/srv/salt"), "The folders behind `salt://`, by environment. The first that has a file wins."),
    both("fileserver_backend", Words(&["roots"]), "Where `salt://` files come from, in order: `roots` and `gitfs`."),
    minion("file_client", Choice(&["remote", "local"]), "`local` reads `file_roots` and `pillar_roots` on this host and needs no master."),
    minion("saltenv", OptionalText, "The one environment that states come from."),
    both("file_ignore_glob", List, "Globs of paths in `file_roots` that are not served."),
    both("file_ignore_regex", List, "Regular expressions for paths in `file_roots` that are not served."),
    both("cache_size_limit", Count(2_000_000_000), "The bytes of fetched files and renders that are kept between jobs."),
    master("salt_cp_chunk_size", Count(524_288), "The bytes in each piece that `cp --chunked` sends."),
];
