"""Exceptions on their way to and from brine."""

from __future__ import annotations

import importlib
import traceback
from typing import Any

from salt.exceptions import CommandExecutionError, SaltException, SaltInvocationError

OWN_FRAMES = ("brine://", "<frozen importlib", "<string>", str(importlib.__file__))


def exception_for(message: dict[str, Any]) -> SaltException:
    error = (SaltInvocationError if message["kind"] == "Usage" else CommandExecutionError)(message["error"])
    error.brine_kind = message["kind"]
    return error


def describe(error: BaseException) -> dict[str, object]:
    """A module raises Salt's exceptions on purpose, and they speak for themselves. Others need their traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(OWN_FRAMES)]
    if isinstance(error, SaltException):
        return {"error": str(error) or type(error).__name__, "kind": error.brine_kind}
    lines = traceback.format_exception_only(type(error), error)
    if frames:
        lines = [lines[-1], "Traceback (most recent call last):\n", *traceback.format_list(frames), *lines]
    return {"error": "".join(lines).strip(), "kind": "Failed"}
