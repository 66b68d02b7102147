"""Sends what tree code logs to brine's own log."""

from __future__ import annotations

import logging
from typing import Any

from brine_helper.channel import brine

EXTRA_LEVELS = {"garbage": 1, "trace": 5, "profile": 15}


class Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            brine.notify({"log": self.format(record), "level": record.levelno})
        except Exception:
            self.handleError(record)


def _add_level(name: str, level: int) -> None:
    def log(self: logging.Logger, message: object, *args: object, **kwargs: Any) -> None:
        self.log(level, message, *args, **kwargs)

    logging.addLevelName(level, name.upper())
    setattr(logging.Logger, name, log)


def install(least: int) -> None:
    for name, level in EXTRA_LEVELS.items():
        _add_level(name, level)
    logging.root.addHandler(Forwarder())
    logging.root.setLevel(least)
