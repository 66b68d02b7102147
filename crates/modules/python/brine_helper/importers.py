"""Imports that brine answers: the tree's own files, and Salt's modules as stand-ins for built-in functions."""

from __future__ import annotations

import importlib
import linecache
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

from brine_helper import functions, loading, tables
from brine_helper.channel import brine

#: Salt's file names that differ from the names its functions go by.
VIRTUAL_NAMES = {
    "aptpkg": "pkg",
    "cmdmod": "cmd",
    "groupadd": "group",
    "linux_sysctl": "sysctl",
    "systemd_service": "service",
    "useradd": "user",
    "yumpkg": "pkg",
}


class Loader:
    def __init__(self, fill: Callable[[ModuleType], None]) -> None:
        self.exec_module = fill

    def create_module(self, spec: ModuleSpec) -> None:
        return None


def _spec(name: str, fill: Callable[[ModuleType], None], is_package: bool = False) -> ModuleSpec:
    return ModuleSpec(name, Loader(fill), is_package=is_package)  # type: ignore[arg-type]


def execute(module: ModuleType, path: str, source: str, given: dict[str, object]) -> None:
    """`given` is there while the file runs, and wins over any placeholders that it defines."""
    module.__file__ = path
    linecache.cache[path] = (len(source), None, source.splitlines(True), path)
    vars(module).update(given)
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    if isinstance(vars(module).get("__opts__"), dict):
        tables.opts.defaults.update(vars(module)["__opts__"])
    vars(module).update(given)


def _tree_spec(name: str, kind: str, dotted: str) -> ModuleSpec | None:
    found = brine.ask("source", kind, dotted)
    if found is None:
        return None
    given = functions.dunders(kind)
    return _spec(name, lambda module: execute(module, found["path"], found["source"], given), found["package"])


def _stand_in(kind: str, file: str) -> Callable[[ModuleType], None]:
    def attribute(name: str) -> Any:
        full_name = f"{VIRTUAL_NAMES.get(file, file)}.{name}"
        if full_name in ("cmd._run_quiet", "cmd._run_all_quiet", "cmd._retcode_quiet"):
            full_name = "cmd." + name[1 : -len("_quiet")]
        if name.startswith("__") or not brine.ask("is_built_in", kind, full_name):
            raise AttributeError(f"brine has no stand-in for salt.{kind}.{file}.{name}")
        return functions.through_brine(kind, full_name, "call_built_in")

    return lambda module: vars(module).update(__getattr__=attribute)


def _stand_in_package(module: ModuleType) -> None:
    def attribute(name: str) -> ModuleType:
        if name.startswith("_"):
            raise AttributeError(name)
        return importlib.import_module(f"{module.__name__}.{name}")

    vars(module).update(__getattr__=attribute)


class SaltFinder:
    """Has the last word on every name under `salt` that is not one of the embedded files."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith("salt."):
            return None
        parts = name.split(".")
        found = None
        if parts[1] == "loaded":
            in_tree = len(parts) > 4
            found = _tree_spec(name, parts[3], ".".join(parts[4:])) if in_tree else _spec(name, lambda _: None, True)
        elif parts[1] in ("modules", "states") and len(parts) == 2:
            found = _spec(name, _stand_in_package, True)
        elif parts[1] in ("modules", "states") and len(parts) == 3:
            found = _spec(name, _stand_in(parts[1], parts[2]))
        if found is None:
            raise ModuleNotFoundError(f"No module named '{name}': brine does not provide it", name=name)
        return found


class LastResort:
    """For names that the host's Python lacks: the tree's `_utils`, a module's siblings, and a small `yaml`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not brine.is_ours():
            return None
        for kind in [*loading.importing[-1:], "utils"]:
            found = _tree_spec(name, kind, name)
            if found:
                return found
        if name == "yaml":
            return _spec(name, lambda module: vars(module).update(vars(importlib.import_module("salt.utils.yaml"))))
        return None


def install() -> None:
    sys.meta_path.insert(1, SaltFinder())
    sys.meta_path.append(LastResort())
