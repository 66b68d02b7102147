"""A module of the tree as Salt sees it: the names it answers to, and its public functions."""

from __future__ import annotations

import importlib
import sys
from types import ModuleType
from typing import Any, Callable

PACKAGE = "salt.loaded.ext"

#: The kinds whose modules are being imported, innermost last. A module may import its siblings by bare name.
importing: list[str] = []

#: `__env__` and `__low__` of the state that is running.
state_globals: dict[str, object] = {}

_loaded: dict[tuple[str, str], ModuleType] = {}
_underway: set[tuple[str, str]] = set()


def load(kind: str, stem: str) -> dict[str, object]:
    """Imports a module and asks its `__virtual__`. One that was refused before gets a fresh start."""
    key = (kind, stem)
    if key in _underway:
        return {"refusal": "it is still being loaded"}
    _underway.add(key)
    importing.append(kind)
    try:
        module = importlib.import_module(f"{PACKAGE}.{kind}.{stem}")
        name, refusal = _virtual_name(module, stem)
        if name and callable(vars(module).get("__init__")):
            from brine_helper.tables import opts

            vars(module)["__init__"](opts)
    finally:
        importing.pop()
        _underway.remove(key)
    if not name:
        del sys.modules[module.__name__]
        importlib.invalidate_caches()
        return {"refusal": refusal or "its __virtual__ declined"}
    _loaded[key] = module
    docs = {public: function.__doc__ for public, function in public_functions(module).items()}
    return {"names": [name, *getattr(module, "__virtual_aliases__", ())], "functions": docs}


def module(kind: str, stem: str) -> ModuleType:
    if (kind, stem) not in _loaded:
        refusal = load(kind, stem).get("refusal")
        if refusal:
            raise ImportError(f"_{kind}/{stem} did not load: {refusal}")
    return _loaded[kind, stem]


def function(kind: str, stem: str, name: str) -> Callable[..., Any]:
    return public_functions(module(kind, stem))[name]


def set_state_globals(given: dict[str, object]) -> None:
    """In every state module, since one may call another. Modules that load later get them too."""
    state_globals.update(given)
    for (kind, _), loaded in _loaded.items():
        if kind == "states":
            vars(loaded).update(given)


def public_functions(module: ModuleType) -> dict[str, Callable[..., Any]]:
    """What a module merely imports from elsewhere is not among them."""
    aliases = getattr(module, "__func_alias__", {})
    found = {}
    for name in getattr(module, "__load__", None) or dir(module):
        candidate = getattr(module, name)
        if name.startswith("_") or not callable(candidate) or isinstance(candidate, type):
            continue
        origin = getattr(getattr(candidate, "func", candidate), "__module__", None)
        if isinstance(origin, str) and origin.startswith(PACKAGE) and getattr(candidate, "brine_available", True):
            found[aliases.get(name, name)] = candidate
    return found


def _virtual_name(module: ModuleType, stem: str) -> tuple[str | None, object]:
    if not hasattr(module, "__virtual__"):
        return stem, None
    answer, reason = module.__virtual__(), None
    if isinstance(answer, tuple):
        answer, reason = (*answer, None, None)[:2]
    if not answer:
        return None, reason
    return (answer if isinstance(answer, str) else getattr(module, "__virtualname__", stem)), None
