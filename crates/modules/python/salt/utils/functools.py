"""Giving a function a second name or a second home."""

from __future__ import annotations

import functools
from typing import Any, Callable


def namespaced_function(function: Callable[..., Any], global_dict: dict[str, Any]) -> Callable[..., Any]:
    """Makes `function` one of the module's own. Stand-ins for Salt's functions need no globals of the module."""
    moved = alias_function(function, function.__name__)
    moved.__module__ = global_dict["__name__"]
    return moved


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Callable[..., Any]:
    @functools.wraps(fun)
    def alias(*args: object, **kwargs: object) -> Any:
        return fun(*args, **kwargs)

    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias
