"""Values as lines of JSON. What JSON cannot say travels as an object with one key that starts with NUL."""

from __future__ import annotations

import json
from collections import OrderedDict
from collections.abc import Iterator, Mapping, MappingView, Sequence
from collections.abc import Set as AbstractSet
from typing import Any

DEEPEST = 100


def write(value: object) -> bytes:
    return json.dumps(_tagged(value, 0), ensure_ascii=False).encode("utf-8", "replace") + b"\n"


def read(line: bytes) -> Any:
    return json.loads(line, object_hook=_untagged)


def _tagged(value: object, depth: int) -> object:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if value - value == 0 else {"\0float": repr(value)}
    if isinstance(value, (bytes, bytearray)):
        return {"\0bytes": value.hex()}
    if depth > DEEPEST:
        raise ValueError(f"the value contains itself, or is nested more than {DEEPEST} deep")
    if isinstance(value, Mapping):
        return _tagged_mapping(value, depth + 1)
    if isinstance(value, (Sequence, AbstractSet, MappingView, Iterator)):
        return [_tagged(item, depth + 1) for item in value]  # type: ignore[union-attr]
    return str(value)


def _tagged_mapping(mapping: Mapping[object, object], depth: int) -> object:
    ordered = isinstance(mapping, OrderedDict)
    if not ordered and all(isinstance(key, str) and not key.startswith("\0") for key in mapping):
        return {key: _tagged(item, depth) for key, item in mapping.items()}
    flat = [_tagged(part, depth) for pair in mapping.items() for part in pair]
    return {"\0ordered" if ordered else "\0pairs": flat}


def _untagged(mapping: dict[str, Any]) -> object:
    if len(mapping) != 1:
        return mapping
    if "\0bytes" in mapping:
        return bytes.fromhex(mapping["\0bytes"])
    if "\0float" in mapping:
        return float(mapping["\0float"])
    if "\0pairs" in mapping:
        flat = mapping["\0pairs"]
        return dict(zip((tuple(key) if isinstance(key, list) else key for key in flat[::2]), flat[1::2]))
    return mapping
