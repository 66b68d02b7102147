"""The first code to run. brine sends the helper's own files, which are imported from memory."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


class Embedded:
    """Finds `brine_helper` and `salt`. It comes first, so an installed Salt is never imported."""

    def __init__(self, files: dict[str, str]) -> None:
        self.files = files

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for file in (stem + ".py", stem + "/__init__.py"):
            if file in self.files:
                is_package = file.endswith("/__init__.py")
                return ModuleSpec(name, self, origin=file, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = str(module.__spec__ and module.__spec__.origin)
        module.__file__ = "brine://" + file
        linecache.cache[module.__file__] = (0, None, self.files[file].splitlines(True), module.__file__)
        exec(compile(self.files[file], module.__file__, "exec"), vars(module))


def start(files: dict[str, str]) -> None:
    sys.dont_write_bytecode = True
    sys.meta_path.insert(0, Embedded(files))
    from brine_helper.serve import serve

    serve()
