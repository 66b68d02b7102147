"""Calling runners from a master."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from brine_helper.functions import modules


class RunnerClient:
    def __init__(self, opts: object = None) -> None:
        pass

    def cmd(
        self, fun: str, arg: Iterable[object] = (), kwarg: Mapping[str, object] | None = None, print_event: bool = True
    ) -> Any:
        return modules["saltutil.runner"](fun, list(arg), kwarg)
