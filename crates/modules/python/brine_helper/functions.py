"""`__salt__`, `__states__` and `__utils__`: functions by their dotted names."""

from __future__ import annotations

import importlib
from typing import Any, Callable, Iterator, MutableMapping

from brine_helper import loading, tables
from brine_helper.channel import brine

Function = Callable[..., Any]

#: After a call into one of these, grains and pillar may have changed.
REFRESHING = ("grains.", "saltutil.", "state.", "module.")


class Functions(MutableMapping[str, Function]):
    """The tree's own Python is called directly, so that objects and exceptions pass as they are."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._found: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Function:
        provider = brine.ask("resolve", self._kind, name) if isinstance(name, str) else None
        if provider is None:
            raise KeyError(name)
        if provider is True:
            return through_brine(self._kind, name)
        return loading.function(self._kind, provider, name.partition(".")[2])

    def __getattr__(self, module: str) -> Module:
        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)

    def __setitem__(self, name: str, function: Function) -> None:
        self._found[name] = function

    def __delitem__(self, name: str) -> None:
        del self._found[name]

    def __iter__(self) -> Iterator[str]:
        names: list[str] = brine.ask("names", self._kind)
        return iter(names)

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __bool__(self) -> bool:
        return True


class Utilities(Functions):
    """The tree's `_utils`, and then `salt.utils`."""

    def _find(self, name: str) -> Function:
        try:
            return super()._find(name)
        except KeyError:
            module, _, function = name.partition(".")
        try:
            found: Function = getattr(importlib.import_module("salt.utils." + module), function)
        except (ImportError, AttributeError):
            raise KeyError(name) from None
        return found


class Runners(Functions):
    """The tree's `_runners`, and then the master's own, which say only when called whether they exist."""

    def _find(self, name: str) -> Function:
        try:
            return super()._find(name)
        except KeyError:
            return lambda *args, **kwargs: modules["saltutil.runner"](name, args, kwargs)


class Module:
    """The middle of `salt.cmd.run`."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Function:
        try:
            return self._functions[f"{self._name}.{function}"]
        except KeyError:
            raise AttributeError(f"there is no function '{self._name}.{function}'") from None


def through_brine(kind: str, name: str, request: str = "call") -> Function:
    def call(*args: object, **kwargs: object) -> Any:
        try:
            return brine.ask(request, kind, name, args, kwargs, tables.opts.written)
        finally:
            if name.startswith(REFRESHING):
                tables.forget_all()

    call.__name__ = name.partition(".")[2]
    return call


modules = Functions("modules")
states = Functions("states")
runners = Runners("runners")
utils = Utilities("utils")
runners["salt.cmd"] = lambda fun, *args, **kwargs: modules[fun](*args, **kwargs)


def dunders(kind: str) -> dict[str, object]:
    """The globals that a module of this kind is given."""
    given: dict[str, object] = {
        "__salt__": runners if kind == "runners" else modules,
        "__grains__": tables.grains,
        "__pillar__": tables.pillar,
        "__opts__": tables.opts,
        "__context__": tables.context,
        "__utils__": utils,
    }
    return {**given, **loading.state_globals, "__states__": states} if kind == "states" else given
