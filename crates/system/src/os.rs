//! Types that `unix` and `windows` share.

/// Whether this is the build for Windows. Code that asks is compiled, and so checked, for every system.
pub const WINDOWS: bool = cfg!(windows);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    Stop,
    Reload,
}

/// Tells, without reading a file, that it is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    /// In nanoseconds since 1970. Unlike the modification time it cannot be set back, so an edit always shows in it.
    pub changed: i64,
}
