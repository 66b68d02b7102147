"""Running functions: on this host with `Caller`, and from a master on its minions with `LocalClient`."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from brine_helper import functions
from brine_helper.channel import brine

TARGET_FLAGS = {
    "glob": [],
    "pcre": ["-E"],
    "list": ["-L"],
    "grain": ["-G"],
    "grain_pcre": ["-P"],
    "pillar": ["-I"],
    "pillar_pcre": ["-J"],
    "nodegroup": ["-N"],
    "compound": ["-C"],
    "ipcidr": ["-S"],
}


class Caller:
    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        pass

    def cmd(self, fun: str, *args: object, **kwargs: object) -> Any:
        return functions.modules[fun](*args, **kwargs)

    function = cmd


class LocalClient:
    def __init__(self, c_path: str | None = None, mopts: object = None) -> None:
        pass

    def __enter__(self) -> LocalClient:  # noqa: PYI034 (`Self` needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def cmd(
        self,
        tgt: str | Iterable[str],
        fun: str,
        arg: Iterable[object] = (),
        timeout: float | None = None,
        tgt_type: str = "glob",
        kwarg: Mapping[str, object] | None = None,
    ) -> Any:
        """Each targeted minion's return, by its id."""
        flags = ["--static", *TARGET_FLAGS[tgt_type], *(["-t", str(timeout)] if timeout else [])]
        # As in Salt, text is read as if it were typed, so that `key=value` names an argument.
        words = [item if isinstance(item, str) else json.dumps(item) for item in arg]
        words += [f"{key}={json.dumps(value)}" for key, value in (kwarg or {}).items()]
        return brine.ask("exec", [*flags, "--", tgt if isinstance(tgt, str) else ",".join(tgt), fun, *words])


def get_local_client(c_path: str | None = None, mopts: object = None) -> LocalClient:
    return LocalClient(c_path, mopts)
