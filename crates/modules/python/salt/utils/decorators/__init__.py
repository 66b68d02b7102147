"""Decorators for a module's functions."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable

from salt import import_on_use

Function = Callable[..., Any]


def depends(*needs: str | bool, fallback_function: Function | None = None) -> Callable[[Function], Function]:
    """Hides a function unless each need holds: a flag that is true, or a name that its module has imported."""

    def decorate(function: Function) -> Function:
        known = vars(sys.modules[function.__module__])
        if all(need if isinstance(need, bool) else need in known for need in needs):
            return function
        if fallback_function is None:
            vars(function)["brine_available"] = False
            return function
        fallback = fallback_function
        return functools.wraps(function)(lambda *args, **kwargs: fallback(*args, **kwargs))

    return decorate


def memoize(function: Function) -> Function:
    results: dict[str, Any] = {}

    @functools.wraps(function)
    def remembered(*args: object, **kwargs: object) -> Any:
        key = repr((args, sorted(kwargs.items())))
        if key not in results:
            results[key] = function(*args, **kwargs)
        return results[key]

    return remembered


__getattr__ = import_on_use(__name__)
