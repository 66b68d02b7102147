"""Iterating over text."""

from __future__ import annotations

from collections.abc import Iterator


def split(orig: str, sep: str | None = None) -> Iterator[str]:
    """Like `str.split`, without an empty last piece."""
    pieces = orig.split(sep)
    return iter(pieces if pieces[-1:] != [""] else pieces[:-1])
