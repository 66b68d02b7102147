"""YAML, without the final newline."""

from __future__ import annotations

from typing import IO, Any

from salt.serializers import DeserializationError
from salt.utils import yaml

available = True


def serialize(obj: object, **options: Any) -> str:
    text = yaml.dump(obj, **{"default_flow_style": None, **options}) or ""
    return text[: -len("\n...\n")] if text.endswith("\n...\n") else text[:-1]


def deserialize(stream_or_string: str | bytes | IO[Any]) -> Any:
    try:
        return yaml.load(stream_or_string)
    except yaml.YAMLError as error:
        raise DeserializationError(error) from None
