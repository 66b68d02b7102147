"""Looking into, comparing and converting nested data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from brine_helper.channel import brine


def traverse_dict_and_list(data: object, key: object, default: object = None, delimiter: str = ":") -> Any:
    path = delimiter.join(map(str, key)) if isinstance(key, (list, tuple)) else str(key)
    found = brine.ask("traverse", data, path, delimiter)
    return found[0] if found else default


traverse_dict = traverse_dict_and_list


def _convert(data: object, leaf: Callable[[object], object]) -> Any:
    if isinstance(data, Mapping):
        return {leaf(key): _convert(value, leaf) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [_convert(item, leaf) for item in data]
    return leaf(data)


def decode(data: object, encoding: str | None = None, errors: str = "strict", keep: bool = False) -> Any:
    """Turns all bytes into text. With `keep`, those that are not text stay as they are."""

    def leaf(value: object) -> object:
        try:
            return value.decode(encoding or "utf-8", errors) if isinstance(value, bytes) else value
        except UnicodeDecodeError:
            if keep:
                return value
            raise

    return _convert(data, leaf)


def encode(data: object, encoding: str | None = None, errors: str = "strict") -> Any:
    return _convert(data, lambda value: value.encode(encoding or "utf-8", errors) if isinstance(value, str) else value)


decode_dict = decode_list = decode
encode_dict = encode_list = encode


def compare_dicts(old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    """The `changes` of a state. An absent value shows as an empty string."""
    before, after = old or {}, new or {}
    differing = (
        key for key in {**before, **after} if key not in before or key not in after or before[key] != after[key]
    )
    return {key: {"old": before.get(key, ""), "new": after.get(key, "")} for key in differing}


def compare_lists(old: list[Any] | None = None, new: list[Any] | None = None) -> dict[str, list[Any]]:
    before, after = old or [], new or []
    changes = {
        "new": [item for item in after if item not in before],
        "old": [item for item in before if item not in after],
    }
    return {side: items for side, items in changes.items() if items}


def is_true(value: Any = None) -> bool:
    try:
        return float(value) > 0
    except (TypeError, ValueError):
        return value.lower() == "true" if isinstance(value, str) else bool(value)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def is_dictlist(data: object) -> bool:
    return isinstance(data, list) and all(isinstance(item, dict) and len(item) == 1 for item in data)


def repack_dictlist(data: list[Any]) -> dict[Any, Any]:
    """Joins a list of one-entry mappings. A bare item becomes a key without a value."""
    return {key: value for item in data for key, value in (item if isinstance(item, dict) else {item: None}).items()}


def exactly_one(items: list[object]) -> bool:
    return sum(map(bool, items)) == 1
