"""The difference between two mappings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any


class DictDiffer:
    def __init__(self, current_dict: Mapping[Any, Any], past_dict: Mapping[Any, Any]) -> None:
        self.current_dict, self.past_dict = current_dict, past_dict

    def added(self) -> set[Any]:
        return set(self.current_dict) - set(self.past_dict)

    def removed(self) -> set[Any]:
        return set(self.past_dict) - set(self.current_dict)

    def unchanged(self) -> set[Any]:
        return {key for key, value in self.current_dict.items() if (key, value) in self.past_dict.items()}

    def changed(self) -> set[Any]:
        return set(self.current_dict) - self.added() - self.unchanged()


diff = DictDiffer


def deep_diff(old: Mapping[Any, Any], new: Mapping[Any, Any], ignore: list[Any] | None = None) -> dict[str, Any]:
    """What is only in `old` and what is only in `new`, at any depth. `ignore` names top-level keys."""
    sides = {"old": _only_in(old, new, ignore or []), "new": _only_in(new, old, ignore or [])}
    return {side: rest for side, rest in sides.items() if rest}


def _only_in(one: Mapping[Any, Any], other: Mapping[Any, Any], ignore: list[Any]) -> dict[Any, Any]:
    rest = {}
    for key, value in one.items():
        if key not in ignore and (key, value) not in other.items():
            nested = isinstance(value, Mapping) and isinstance(other.get(key), Mapping)
            rest[key] = _only_in(value, other[key], []) if nested else value
    return rest
