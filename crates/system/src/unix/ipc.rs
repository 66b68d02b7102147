//! Local sockets, each known by a path.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
pub use std::os::unix::net::UnixStream as BlockingStream;
use std::path::Path;

use brine_data::{Context, Result};
use tokio::net::UnixListener;
pub use tokio::net::UnixStream as Stream;
pub use tokio::net::unix::OwnedReadHalf as ReadHalf;

use crate::private;

pub struct Listener(UnixListener);

impl Listener {
    /// Listens on a socket of mode 0600, in the place of any that an earlier daemon left behind.
    pub fn bind(path: &Path) -> Result<Listener> {
        path.parent().map_or(Ok(()), private::create_dir)?;
        let _ = fs::remove_file(path);
        let bind = || {
            let listener = std::os::unix::net::UnixListener::bind(path)?;
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            listener.set_nonblocking(true)?;
            UnixListener::from_std(listener).map(Listener)
        };
        let hint = "sock_dir must be writable, and a socket's whole path shorter than 108 bytes";
        bind().context(|| format!("cannot listen on {}", path.display())).map_err(|error| error.with_hint(hint))
    }

    /// A connection and its user's id, as the kernel gives it. It is safe to cancel.
    pub async fn accept(&self) -> io::Result<(Stream, u32)> {
        let (socket, _) = self.0.accept().await?;
        let uid = socket.peer_cred()?.uid();
        Ok((socket, uid))
    }
}

/// Lets every user connect to a socket, or only the owner again. Whoever accepts must ask who is calling.
pub fn share(path: &Path, shared: bool) -> Result<()> {
    let share = || {
        fs::set_permissions(path, Permissions::from_mode(if shared { 0o666 } else { 0o600 }))?;
        let Some(folder) = path.parent().filter(|_| shared) else { return Ok(()) };
        fs::set_permissions(folder, Permissions::from_mode(folder.metadata()?.mode() | 0o011))
    };
    share().context(|| format!("cannot set the mode of {}", path.display()))
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(path).await
}

pub fn connect_blocking(path: &Path) -> io::Result<BlockingStream> {
    BlockingStream::connect(path)
}
