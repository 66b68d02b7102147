"""Running functions: on this host with `Caller`, and from a master on its minions with `LocalClient`."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable, Mapping
from typing import Any

from brine_helper import functions
from brine_helper.channel import brine
from salt.exceptions import SaltClientError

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
        return run_command("exec", flags, [tgt if isinstance(tgt, str) else ",".join(tgt), fun], arg, kwarg)


def get_local_client(c_path: str | None = None, mopts: object = None) -> LocalClient:
    return LocalClient(c_path, mopts)


def run_command(
    command: str, flags: list[str], operands: list[str], args: Iterable[object], kwargs: Mapping[str, object] | None
) -> Any:
    """Runs one of the master's commands. Like Salt's clients, it reads `key=value` in a positional argument."""
    master = brine.ask("master")
    words = [arg if isinstance(arg, str) else json.dumps(arg) for arg in args]
    words += [f"{key}={json.dumps(value)}" for key, value in (kwargs or {}).items()]
    line = [*master["commands"][command], "-c", master["config_dir"], "--out=json", *flags, "--", *operands, *words]
    finished = subprocess.run(line, executable=master["program"], capture_output=True, text=True, check=False)
    try:
        return json.loads(finished.stdout)
    except ValueError:
        raise SaltClientError(finished.stderr.strip() or finished.stdout.strip()) from None
