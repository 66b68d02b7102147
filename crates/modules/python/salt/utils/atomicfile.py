"""Replacing a file at one stroke."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from salt.utils import files

atomic_rename = os.replace


@contextlib.contextmanager
def atomic_open(filename: str, mode: str = "w") -> Iterator[IO[Any]]:
    if not mode.startswith("w"):
        raise TypeError("an atomic file can only be written anew")
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(filename) or ".")
    try:
        with open(descriptor, mode, encoding=None if "b" in mode else "utf-8") as opened:
            yield opened
        with contextlib.suppress(FileNotFoundError):
            before = os.stat(filename)
            os.chown(draft, before.st_uid, before.st_gid)
            os.chmod(draft, before.st_mode)
        os.replace(draft, filename)
    finally:
        files.remove(draft)
