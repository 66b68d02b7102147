"""Addresses and interfaces."""

from __future__ import annotations

import ipaddress

from brine_helper.functions import through_brine

interfaces = through_brine("modules", "network.interfaces", "call_built_in")
interface = through_brine("modules", "network.interface", "call_built_in")
interface_ip = through_brine("modules", "network.interface_ip", "call_built_in")
hw_addr = through_brine("modules", "network.hw_addr", "call_built_in")
ip_addrs = through_brine("modules", "network.ip_addrs", "call_built_in")
ip_addrs6 = through_brine("modules", "network.ip_addrs6", "call_built_in")
subnets = through_brine("modules", "network.subnets", "call_built_in")
subnets6 = through_brine("modules", "network.subnets6", "call_built_in")
calc_net = through_brine("modules", "network.calc_net", "call_built_in")
get_fqhostname = through_brine("modules", "network.get_fqdn", "call_built_in")


def in_subnet(cidr: str, addr: str | list[str] | None = None) -> bool:
    addresses = [addr] if isinstance(addr, str) else addr or ip_addrs() + ip_addrs6()
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(cidr) for address in addresses)


def _version(address: str) -> int | None:
    try:
        return ipaddress.ip_address(address).version
    except ValueError:
        return None


def is_ip(ip: str) -> bool:
    return _version(ip) is not None


def is_ipv4(ip: str) -> bool:
    return _version(ip) == 4


def is_ipv6(ip: str) -> bool:
    return _version(ip) == 6


def cidr_to_ipv4_netmask(cidr_bits: int | str) -> str:
    return str(ipaddress.IPv4Network(f"0.0.0.0/{cidr_bits}").netmask)


def get_net_size(mask: str) -> int:
    return ipaddress.IPv4Network(f"0.0.0.0/{mask}").prefixlen


def mac2eui64(mac: str, prefix: str | None = None) -> str | None:
    """The modified EUI-64 of a MAC address (RFC 4291), or with `prefix` the address that it forms there."""
    octets = bytes.fromhex("".join(character for character in mac if character.isalnum()))
    identifier = (bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]).hex()
    if prefix is None:
        return ":".join(identifier[start : start + 4] for start in range(0, 16, 4))
    try:
        network = ipaddress.ip_network(prefix, strict=False)
        return f"{network[int(identifier, 16)]}/{network.prefixlen}"
    except (ValueError, IndexError):
        return None
