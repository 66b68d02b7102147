//! TCP and UDP sockets.

use std::net::{IpAddr, SocketAddr};

use super::read;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Socket {
    /// `tcp`, `tcp6`, `udp` or `udp6`.
    pub protocol: &'static str,
    pub local: SocketAddr,
    pub remote: SocketAddr,
    /// As `netstat` spells it.
    pub state: &'static str,
    pub unsent: u64,
    pub unread: u64,
    pub uid: u32,
    pub inode: u64,
}

#[rustfmt::skip]
const STATES: [&str; 11] = [
    "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE", "CLOSE_WAIT", "LAST_ACK",
    "LISTEN", "CLOSING",
];

pub fn list() -> Vec<Socket> {
    let mut sockets = Vec::new();
    for protocol in ["tcp", "tcp6", "udp", "udp6"] {
        let table = read(format!("/proc/net/{protocol}")).unwrap_or_default();
        sockets.extend(table.lines().filter_map(|line| parse(protocol, line)));
    }
    sockets
}

fn parse(protocol: &'static str, line: &str) -> Option<Socket> {
    let [_, local, remote, state, queues, _, _, uid, _, inode, ..] = *line.split_whitespace().collect::<Vec<_>>()
    else {
        return None;
    };
    let (unsent, unread) = queues.split_once(':')?;
    Some(Socket {
        protocol,
        local: endpoint(local)?,
        remote: endpoint(remote)?,
        state: STATES.get(usize::from_str_radix(state, 16).ok()?.checked_sub(1)?)?,
        unsent: u64::from_str_radix(unsent, 16).ok()?,
        unread: u64::from_str_radix(unread, 16).ok()?,
        uid: uid.parse().ok()?,
        inode: inode.parse().ok()?,
    })
}

/// The kernel prints an address as 32-bit words in its own byte order.
fn endpoint(text: &str) -> Option<SocketAddr> {
    let (address, port) = text.split_once(':')?;
    let words = hex::decode(address).ok()?;
    let bytes: Vec<u8> = words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes()).collect();
    let v4 = <[u8; 4]>::try_from(bytes.as_slice()).map(IpAddr::from);
    let address = v4.or_else(|_| <[u8; 16]>::try_from(bytes.as_slice()).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?))
}
