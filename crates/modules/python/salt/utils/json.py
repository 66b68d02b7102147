"""JSON that keeps accents, and takes `__pillar__` and its like for dictionaries."""

from __future__ import annotations

import json
from collections.abc import Mapping
from json import load, loads
from typing import IO, Any

__all__ = ["dump", "dumps", "find_json", "load", "loads"]


def dumps(obj: object, **options: Any) -> str:
    options.setdefault("ensure_ascii", False)
    return json.dumps(dict(obj) if isinstance(obj, Mapping) else obj, **options)


def dump(obj: object, fp: IO[str], **options: Any) -> None:
    fp.write(dumps(obj, **options))


def find_json(raw: str) -> Any:
    """The first object or array that starts a line of a program's output."""
    offset = 0
    for line in raw.splitlines(True):
        if line.lstrip().startswith(("{", "[")):
            try:
                return json.JSONDecoder().raw_decode(raw[offset:].lstrip())[0]
            except ValueError:
                pass
        offset += len(line)
    raise ValueError("the text holds no JSON")
