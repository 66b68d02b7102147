"""Opening and removing files."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any


def fopen(file: str, mode: str = "r", *args: Any, **options: Any) -> IO[Any]:
    if options.pop("binary", False) and "b" not in mode:
        mode = mode.replace("t", "") + "b"
    if "b" not in mode and len(args) < 2:
        options.setdefault("encoding", "utf-8")
    return open(file, mode, *args, **options)


@contextlib.contextmanager
def flopen(file: str, mode: str = "r", **options: Any) -> Iterator[IO[Any]]:
    """Holds a lock on the file: an exclusive one for writing."""
    with fopen(file, mode, **options) as opened:
        fcntl.flock(opened, fcntl.LOCK_EX if opened.writable() else fcntl.LOCK_SH)
        yield opened


@contextlib.contextmanager
def fpopen(
    file: str, how: str = "r", uid: int = -1, gid: int = -1, mode: int | None = None, **options: Any
) -> Iterator[IO[Any]]:
    with fopen(file, how, **options) as opened:
        os.fchown(opened.fileno(), uid, gid)
        if mode is not None:
            os.fchmod(opened.fileno(), mode)
        yield opened


@contextlib.contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    before = None if mask is None else os.umask(mask)
    try:
        yield
    finally:
        if before is not None:
            os.umask(before)


def mkstemp(*args: Any, close_fd: bool = True, **options: Any) -> str | tuple[int, str]:
    descriptor, path = tempfile.mkstemp(*args, **options)
    if not close_fd:
        return descriptor, str(path)
    os.close(descriptor)
    return str(path)


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


def safe_rm(path: str) -> None:
    with contextlib.suppress(OSError):
        os.remove(path)


def rm_rf(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    else:
        os.remove(path)


def is_empty(filename: str) -> bool:
    return os.path.exists(filename) and os.path.getsize(filename) == 0


def normalize_mode(mode: object) -> str | None:
    return None if mode is None else str(mode).strip("\"'").replace("0o", "").lstrip("0").zfill(4)
