"""Comparing version numbers."""

from __future__ import annotations

import functools
import operator
import re
from typing import Callable

OPERATORS: dict[str, Callable[[int, int], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


@functools.total_ordering
class LooseVersion:
    """Runs of digits compare as numbers, and come after runs of letters."""

    def __init__(self, vstring: object) -> None:
        self.vstring = str(vstring)
        self.version = [int(run) if run.isdigit() else run for run in re.findall(r"[0-9]+|[A-Za-z]+", self.vstring)]

    def _key(self) -> list[tuple[bool, int | str]]:
        return [(isinstance(run, int), run) for run in self.version]

    def __eq__(self, other: object) -> bool:
        return self._key() == type(self)(other)._key()

    def __lt__(self, other: object) -> bool:
        return self._key() < type(self)(other)._key()

    def __hash__(self) -> int:
        return hash(tuple(self.version))

    def __str__(self) -> str:
        return self.vstring


class Version(LooseVersion):
    """Trailing zeros do not count, so that 1.0 equals 1."""

    def __init__(self, vstring: object) -> None:
        super().__init__(vstring)
        while self.version[-1:] == [0]:
            self.version.pop()


parse = Version


def version_cmp(pkg1: object, pkg2: object) -> int:
    return (LooseVersion(pkg1) > pkg2) - (LooseVersion(pkg1) < pkg2)


def compare(
    ver1: str = "", oper: str = "==", ver2: str = "", cmp_func: Callable[[str, str], int] = version_cmp
) -> bool:
    return OPERATORS[oper](cmp_func(ver1, ver2), 0)
