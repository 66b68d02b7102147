//! Telling systemd that a daemon is ready, for units of `Type=notify`.

/// Does nothing unless a service manager has asked to be told.
#[cfg(target_os = "linux")]
pub fn ready() {
    use std::os::linux::net::SocketAddrExt;
    use std::os::unix::net::{SocketAddr, UnixDatagram};

    let Some(name) = std::env::var_os("NOTIFY_SOCKET").filter(|name| !name.is_empty()) else { return };
    let address = match name.as_encoded_bytes().strip_prefix(b"@") {
        Some(rest) => SocketAddr::from_abstract_name(rest),
        None => SocketAddr::from_pathname(&name),
    };
    if let Err(cause) = address.and_then(|address| UnixDatagram::unbound()?.send_to_addr(b"READY=1", &address)) {
        tracing::warn!("cannot tell the service manager at {} that the daemon is ready: {cause}", name.display());
    }
}

#[cfg(not(target_os = "linux"))]
pub fn ready() {}
