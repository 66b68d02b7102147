"""`__grains__`, `__pillar__` and `__opts__`. An entry is fetched when it is read, so unread grains cost nothing."""

from __future__ import annotations

import copy
from typing import Any, Iterator, MutableMapping

from brine_helper.channel import brine


class Table(MutableMapping[Any, Any]):
    def __init__(self, name: str) -> None:
        self._name = name
        self._fetched: dict[Any, Any] = {}
        self._whole = False
        self.written: dict[Any, Any] = {}
        self.defaults: dict[Any, Any] = {}

    def forget(self) -> None:
        self._fetched, self._whole = {}, False

    def value(self) -> dict[Any, Any]:
        if not self._whole:
            whole = brine.ask("table", self._name)
            whole.update(self._fetched)
            self._fetched, self._whole = whole, True
        return {**self.defaults, **self._fetched, **self.written}

    def __getitem__(self, key: Any) -> Any:
        if key in self.written:
            return self.written[key]
        if not isinstance(key, str):
            return self.value()[key]
        if key not in self._fetched and not self._whole:
            self._fetched.update(brine.ask("entry", self._name, key))
        return self._fetched[key] if key in self._fetched else self.defaults[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.written[key] = value

    def __delitem__(self, key: Any) -> None:
        self.value()[key]
        for layer in (self.written, self._fetched, self.defaults):
            layer.pop(key, None)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[Any, Any]:
        return copy.deepcopy(self.value(), memo)

    def copy(self) -> dict[Any, Any]:
        return self.value()

    __copy__ = copy


grains = Table("grains")
pillar = Table("pillar")
opts = Table("opts")
context: dict[Any, Any] = {}


def forget_all() -> None:
    for table in (grains, pillar, opts):
        table.forget()
