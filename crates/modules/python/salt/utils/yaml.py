"""YAML as brine reads and writes it. This also stands in for PyYAML on a host without it."""

from __future__ import annotations

from typing import IO, Any

from brine_helper.channel import brine
from salt.exceptions import SaltException


class YAMLError(Exception):
    pass


class SafeLoader:
    """Only a name to pass: there is one loader and one dumper, and both are safe."""


Loader = FullLoader = SaltYamlSafeLoader = Dumper = SafeDumper = OrderedDumper = SafeOrderedDumper = SafeLoader


def load(stream: str | bytes | IO[Any], Loader: object = None) -> Any:
    try:
        return brine.ask("read_yaml", stream if isinstance(stream, (str, bytes)) else stream.read())
    except SaltException as error:
        raise YAMLError(str(error)) from None


def dump(data: object, stream: IO[str] | None = None, Dumper: object = None, **options: object) -> str | None:
    text: str = brine.ask("write_yaml", data, options)
    if stream is None:
        return text
    stream.write(text)
    return None


safe_load = full_load = load
safe_dump = dump
