"""JSON."""

from __future__ import annotations

from typing import IO, Any

from salt.serializers import DeserializationError, SerializationError
from salt.utils import json

available = True


def serialize(obj: object, **options: Any) -> str:
    try:
        return json.dumps(obj, **options)
    except (TypeError, ValueError) as error:
        raise SerializationError(error) from None


def deserialize(stream_or_string: str | bytes | IO[Any], **options: Any) -> Any:
    try:
        text = stream_or_string if isinstance(stream_or_string, (str, bytes)) else stream_or_string.read()
        return json.loads(text, **options)
    except ValueError as error:
        raise DeserializationError(error) from None
