"""Whether systemd runs the host."""

from __future__ import annotations

from brine_helper.tables import grains


def booted(context: object = None) -> bool:
    return bool(grains["init"] == "systemd")


def version(context: object = None) -> int | None:
    digits = grains.get("systemd", {}).get("version", "")
    return int(digits) if digits.isdigit() else None
