//! How many files and sockets this process may have open.

/// `None` if there is no limit to speak of.
pub fn most() -> Option<usize> {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource, getrlimit};
        getrlimit(Resource::RLIMIT_NOFILE).ok().and_then(|(soft, _)| usize::try_from(soft).ok())
    }
    #[cfg(not(unix))]
    None
}
