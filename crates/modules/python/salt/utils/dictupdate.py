"""Merging mappings."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any

from brine_helper.functions import through_brine


def update(
    dest: MutableMapping[Any, Any], upd: Mapping[Any, Any], recursive_update: bool = True, merge_lists: bool = False
) -> MutableMapping[Any, Any]:
    """Changes `dest` in place, which is why this is not left to brine."""
    for key, newer in upd.items():
        older = dest.get(key) if recursive_update else None
        if isinstance(older, MutableMapping) and isinstance(newer, Mapping):
            update(older, newer, merge_lists=merge_lists)
        elif merge_lists and isinstance(older, list) and isinstance(newer, list):
            dest[key] = older + [item for item in newer if item not in older]
        else:
            dest[key] = newer
    return dest


merge = through_brine("modules", "slsutil.merge", "call_built_in")


def merge_recurse(obj_a: Mapping[Any, Any], obj_b: Mapping[Any, Any], merge_lists: bool = False) -> Any:
    return merge(obj_a, obj_b, strategy="recurse", merge_lists=merge_lists)


def set_dict_key_value(in_dict: dict[Any, Any], keys: str, value: object, delimiter: str = ":") -> dict[Any, Any]:
    *parents, last = keys.split(delimiter)
    level = in_dict
    for key in parents:
        if not isinstance(level.get(key), dict):
            level[key] = {}
        level = level[key]
    level[last] = value
    return in_dict
