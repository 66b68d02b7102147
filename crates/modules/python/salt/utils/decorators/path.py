"""Decorators for functions that need a program."""

from __future__ import annotations

import functools
from typing import Any, Callable

from salt.exceptions import CommandNotFoundError
from salt.utils import path
from salt.utils.decorators import Function


def which_bin(exes: list[str]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def checked(*args: object, **kwargs: object) -> Any:
            if not path.which_bin(exes):
                raise CommandNotFoundError("{} is not installed".format(" or ".join(exes)))
            return function(*args, **kwargs)

        return checked

    return decorate


def which(exe: str) -> Callable[[Function], Function]:
    return which_bin([exe])
