"""Small stand-ins for the parts of Salt's library that modules in trees import."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Callable


def import_on_use(package: str) -> Callable[[str], ModuleType]:
    """Inside Salt most of its modules are imported already, so trees use them without saying so."""

    def attribute(name: str) -> ModuleType:
        try:
            return importlib.import_module(f"{package}.{name}")
        except ModuleNotFoundError as error:
            raise AttributeError(str(error)) from None

    return attribute


__getattr__ = import_on_use(__name__)
