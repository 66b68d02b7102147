"""Finding programs and joining paths."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

STANDARD_FOLDERS = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin:/usr/local/bin"

islink = os.path.islink
readlink = os.readlink
os_walk = os.walk


def which(exe: str | None = None) -> str | None:
    folders = ":".join(filter(None, [os.environ.get("PATH"), STANDARD_FOLDERS]))
    return shutil.which(exe, path=folders) if exe else None


def which_bin(exes: Iterable[str]) -> str | None:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str) -> str:
    """Unlike `os.path.join`, a later part that starts with a slash does not start over."""
    return os.path.normpath(os.path.join(parts[0], *(part.lstrip("/") for part in parts[1:]))) if parts else ""
