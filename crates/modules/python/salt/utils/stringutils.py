"""Text and bytes."""

from __future__ import annotations

import fnmatch
import re


def to_bytes(s: object, encoding: str | None = None, errors: str = "strict") -> bytes:
    if isinstance(s, str):
        return s.encode(encoding or "utf-8", errors)
    if isinstance(s, (bytes, bytearray)):
        return bytes(s)
    raise TypeError(f"expected text or bytes, not {type(s).__name__}")


def to_str(s: object, encoding: str | None = None, errors: str = "strict") -> str:
    return s if isinstance(s, str) else to_bytes(s).decode(encoding or "utf-8", errors)


to_unicode = to_str


def to_num(text: str) -> int | float | str:
    for convert in (int, float):
        try:
            return convert(text)
        except ValueError:
            pass
    return text


def to_none(text: object) -> object:
    return text if str(text).strip() else None


def is_quoted(value: object) -> str:
    """The quote that encloses `value`, or an empty string."""
    return value[0] if isinstance(value, str) and value[:1] in ("'", '"') and value[0] == value[-1] else ""


def dequote(value: str) -> str:
    return value[1:-1] if is_quoted(value) else value


def is_hex(value: str) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"(0x)?[0-9a-f]+", value, re.IGNORECASE))


def contains_whitespace(text: str) -> bool:
    return any(character.isspace() for character in text)


def expr_match(line: str, expr: str) -> bool:
    """Whether `expr`, as a glob or else as a regular expression, matches all of `line`."""
    try:
        return fnmatch.fnmatch(line, expr) or bool(re.fullmatch(expr, line))
    except re.error:
        return False
