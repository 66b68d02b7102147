"""Hands out the running job's own functions and grains, whatever options are passed."""

from __future__ import annotations

from typing import Any

from brine_helper import functions, tables


def minion_mods(*_: object, **__: object) -> functions.Functions:
    return functions.modules


def states(*_: object, **__: object) -> functions.Functions:
    return functions.states


def utils(*_: object, **__: object) -> functions.Functions:
    return functions.utils


def runner(*_: object, **__: object) -> functions.Functions:
    return functions.runners


def grains(*_: object, **__: object) -> dict[str, Any]:
    return tables.grains.value()
