"""The configuration of the running job. No other file is read."""

from __future__ import annotations

import os
from typing import Any

from brine_helper.tables import opts
from salt.exceptions import SaltConfigurationError


def minion_config(path: str | None = None, **_: object) -> dict[str, Any]:
    own = opts.get("conf_file")
    if path and own and os.path.realpath(path) != os.path.realpath(own):
        raise SaltConfigurationError(f"brine gives a module only the configuration it runs under, not {path}")
    return opts.value()


master_config = client_config = minion_config
