//! A master's trees, port, daemon and keys.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::path::Path;
use std::time::Duration;

use brine_client::{Client, Target};
use brine_config::{Config, expand_glob};
use brine_data::{Error, FromValue, Map, Result, error};
use brine_master::keys::{KeyState, Keys};
use brine_wire::{KeyPair, key_folder};
use tokio::runtime::Runtime;

use super::report::Findings;

const PATIENCE: Duration = Duration::from_secs(10);

pub fn examine(config: &Config, stopped: Error, runtime: &Runtime, findings: &mut Findings) {
    trees(config, findings);
    if config.get("auto_accept").unwrap_or(false) {
        let error = error!("auto_accept lets any host that reaches the port become a minion");
        findings.warning("config", error.with_hint("remove it, and use 'brine key --gen-token'"));
    }
    if config.database_url().is_some() {
        super::database::examine(config, findings);
    } else {
        let own = KeyPair::read(&key_folder(config.pki_dir()).join("master.pem"));
        findings.pass("key", own.map_err(|error| error.with_hint("restore it from a backup: minions trust no other")));
    }

    let client = Client::new(config.sock_dir());
    let answer = runtime.block_on(async { tokio::time::timeout(PATIENCE, client.matching(Target::glob("*"))).await });
    let (is_running, daemon) = match answer {
        Ok(Ok(_)) => (true, Ok("running".to_owned())),
        Ok(Err(error)) if error.message().starts_with("cannot reach") => (false, Err(stopped)),
        Ok(Err(error)) => (true, Err(error)),
        Err(_) => (true, Err(error!("the master does not answer").with_hint("read its log, and restart it"))),
    };
    let is_answering = daemon.is_ok();
    findings.check("daemon", daemon);
    if let Some(address) = findings.pass("name", address(config)) {
        findings.check("port", port(address, is_running));
    }
    if is_answering {
        let counted = keys(config, findings);
        findings.check("key", counted);
    }
}

fn trees(config: &Config, findings: &mut Findings) {
    let serves_only_roots = config.get::<Vec<String>>("fileserver_backend").is_ok_and(|backends| backends == ["roots"]);
    for (key, is_needed) in [("file_roots", serves_only_roots), ("pillar_roots", false)] {
        let roots: Map = config.get(key).unwrap_or_default();
        let patterns =
            roots.values().flat_map(|folders| Vec::<String>::from_value(folders.clone()).unwrap_or_default());
        for pattern in patterns.filter(|pattern| !pattern.contains("__env__")).collect::<BTreeSet<_>>() {
            let folders = expand_glob(Path::new("/"), &pattern).unwrap_or_default();
            if folders.is_empty() && is_needed {
                let error = error!("{pattern} of {key} does not exist");
                findings.warning("config", error.with_hint(format!("create it, or correct {key}")));
            }
            for (folder, cause) in folders.iter().filter_map(|folder| Some((folder, folder.read_dir().err()?))) {
                let error = error!("cannot list {} of {key}: {cause}", folder.display());
                findings.problem("permissions", error.with_hint("make it a folder that the master's user can read"));
            }
        }
    }
}

/// Where a minion on this host would find the master.
fn address(config: &Config) -> Result<SocketAddr> {
    let (interface, port): (String, u16) = (config.get("interface")?, config.get("ret_port")?);
    let found = (interface.trim_matches(['[', ']']), port).to_socket_addrs().ok().and_then(|mut found| found.next());
    // Only an address of this host can be bound to, and a datagram socket on no fixed port disturbs nothing.
    let own = found.filter(|address| UdpSocket::bind((address.ip(), 0)).is_ok());
    let mut address = own.ok_or_else(|| {
        error!("'{interface}' is not an address of this host").with_hint("correct 'interface', or remove it")
    })?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    Ok(address)
}

fn port(address: SocketAddr, is_running: bool) -> Result<String> {
    match (TcpStream::connect_timeout(&address, PATIENCE), is_running) {
        (Ok(_), true) => Ok(format!("{address} takes connections")),
        (Err(_), false) => Ok(format!("{address} is free")),
        (Ok(_), false) => Err(error!("another program listens on {address}")
            .with_hint("stop it, if it is Salt's master, or change ret_port")),
        (Err(cause), true) => Err(error!("cannot connect to {address}: {cause}")
            .with_hint("restart the master if interface or ret_port has changed, and check this host's firewall")),
    }
}

fn keys(config: &Config, findings: &mut Findings) -> Result<String> {
    let keys = Keys::new(config);
    for (state, what, hint) in [
        (KeyState::Pending, "waiting", "compare each with 'brine key -f ID', and accept it with 'brine key -a ID'"),
        (KeyState::Denied, "denied, as their ids have other keys", "if such a host was rebuilt, run 'brine key -d ID'"),
    ] {
        let ids = keys.list(state)?;
        if let Some(first) = ids.first() {
            findings.warning("key", error!("keys that are {what}: {}, such as {first}", ids.len()).with_hint(hint));
        }
    }
    Ok(format!("accepted minions: {}", keys.list(KeyState::Accepted)?.len()))
}
