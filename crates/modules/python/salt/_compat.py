"""Modules that Salt once had to backport."""

import ipaddress

__all__ = ["ipaddress"]
