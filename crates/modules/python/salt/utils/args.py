"""Handling a function's arguments."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import Any, NoReturn

from salt.exceptions import SaltInvocationError


def clean_kwargs(**kwargs: Any) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if not key.startswith("__")}


def invalid_kwargs(names: Iterable[str]) -> NoReturn:
    raise SaltInvocationError("unknown arguments: " + ", ".join(names))


def shlex_split(s: Any, **options: bool) -> Any:
    return shlex.split(s, **options) if isinstance(s, str) else s


def split_input(val: object) -> list[Any]:
    return val if isinstance(val, list) else [item.strip() for item in str(val).split(",")]
