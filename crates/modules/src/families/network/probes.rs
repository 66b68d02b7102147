//! Trying to reach other hosts.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use brine_data::args::NoEffect;
use brine_data::{Context, FromValue, Map, Result, Value, bail, map};
use brine_system::facts::dns;
use brine_system::facts::network::Family;
use brine_system::process::{Command, operand};

use crate::{Module, Writer, function};

pub(super) const MODULE: Module =
    Module { name: "network", functions: &[PING, DIG, CONNECT, DNS_CHECK, WOL], states: &[] };

/// Sends four pings, and returns what `ping` printed.
#[function]
fn ping(
    host: String,
    /// Seconds to wait for each answer.
    #[arg(default)]
    timeout: Value,
    /// Only says whether the host answered.
    #[arg(default)]
    return_boolean: bool,
) -> Result<Value> {
    let seconds = timeout.is_truthy().then(|| f64::from_value(timeout)).transpose()?.map(|seconds| seconds.to_string());
    let mut command = Command::new("ping").option("-W", seconds).args(["-c", "4", operand("host", &host)?]);
    command.merge_stderr = true;
    let output = command.query()?;
    Ok(if return_boolean { output.succeeded().into() } else { output.text().trim_end().into() })
}

/// Sends a Wake-on-LAN packet to a hardware address.
#[function]
fn wol(
    _job: &Writer,
    mac: String,
    #[arg(default = "255.255.255.255")] bcast: String,
    #[arg(default = 9)] destport: u16,
) -> Result<bool> {
    let Some(address) = hex::decode(mac.replace([':', '-'], "")).ok().filter(|address| address.len() == 6) else {
        bail!("'{mac}' is not a hardware address");
    };
    let send = || {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        socket.set_broadcast(true)?;
        socket.send_to(&[vec![0xff; 6], address.repeat(16)].concat(), (bcast.as_str(), destport))
    };
    send().map(|_| true).context(|| format!("cannot send to {bcast}"))
}

/// What `dig` prints for a name.
#[function]
fn dig(host: String) -> Result<String> {
    Ok(Command::new("dig").args(["-q", operand("host", &host)?]).query()?.text().trim_end().to_owned())
}

/// Tries to connect to a port, and answers with `result` and `comment`. Over UDP the other side must reply.
#[function]
fn connect(
    host: String,
    port: u16,
    /// `tcp` or `udp`.
    #[arg(default = "tcp")]
    proto: String,
    /// In seconds; by default 5.
    #[arg(default = Duration::from_secs(5))]
    timeout: Duration,
    /// `ipv4` or `ipv6`, to try only that.
    family: Option<String>,
) -> Result<Map> {
    let families = match family.as_deref() {
        None => &[Family::V4, Family::V6][..],
        Some("ipv4") => &[Family::V4],
        Some("ipv6") => &[Family::V6],
        Some(other) => bail!("'family' must be ipv4 or ipv6, not '{other}'"),
    };
    let attempt = match proto.as_str() {
        "tcp" => over_tcp,
        "udp" => over_udp,
        other => bail!("'proto' must be tcp or udp, not '{other}'"),
    };
    let mut comment = format!("Cannot resolve {host}");
    for address in resolve(&host, families) {
        let place = format!("{host} ({address}) on {proto} port {port}");
        match attempt(SocketAddr::new(address, port), timeout) {
            Ok(()) => return Ok(map! { "result" => true, "comment" => format!("Connected to {place}") }),
            Err(cause) => comment = format!("Cannot connect to {place}: {cause}"),
        }
    }
    Ok(map! { "result" => false, "comment" => comment })
}

/// The address of a name: the first that accepts a connection on `port`, or else the first. One of IPv6 is in brackets.
#[function]
fn dns_check(
    addr: String,
    port: u16,
    _safe: NoEffect,
    /// `True` prefers IPv6, and `False` rules it out.
    ipv6: Option<bool>,
) -> Result<String> {
    let families = match ipv6 {
        None => &[Family::V4, Family::V6][..],
        Some(true) => &[Family::V6, Family::V4],
        Some(false) => &[Family::V4],
    };
    let addresses = resolve(&addr, families);
    let answers = |address: &&IpAddr| over_tcp(SocketAddr::new(**address, port), Duration::from_secs(2)).is_ok();
    // A single address is the answer whether it accepts or not.
    match addresses.iter().filter(|_| addresses.len() > 1).find(answers).or(addresses.first()) {
        Some(IpAddr::V4(address)) => Ok(address.to_string()),
        Some(IpAddr::V6(address)) => Ok(format!("[{address}]")),
        None => bail!("cannot resolve '{addr}'"),
    }
}

fn resolve(host: &str, families: &[Family]) -> Vec<IpAddr> {
    families.iter().flat_map(|family| dns::addresses(host, *family)).collect()
}

fn over_tcp(peer: SocketAddr, patience: Duration) -> io::Result<()> {
    TcpStream::connect_timeout(&peer, patience).map(drop)
}

fn over_udp(peer: SocketAddr, patience: Duration) -> io::Result<()> {
    let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.set_read_timeout(Some(patience))?;
    socket.connect(peer)?;
    socket.send(b"brine")?;
    socket.recv(&mut [0; 256]).map(drop)
}
