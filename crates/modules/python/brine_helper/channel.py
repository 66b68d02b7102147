"""The line to brine. Either side may ask while it waits for an answer, so requests nest like calls."""

from __future__ import annotations

import os
import sys
import threading
from typing import Any, Callable, NoReturn

from brine_helper import failures, values


class Channel:
    def __init__(self) -> None:
        self.handlers: dict[str, Callable[..., object]] = {}
        self._pid = os.getpid()
        # The socket arrives as standard input. Tree code, and the programs it starts, must not find it there.
        self._reader = os.fdopen(os.dup(0), "rb")
        self._writer = os.fdopen(os.dup(0), "wb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._turn = threading.RLock()
        self._writing = threading.Lock()

    def is_ours(self) -> bool:
        """False in a process that tree code has forked."""
        return os.getpid() == self._pid

    def ask(self, request: str, *args: object) -> Any:
        if not self.is_ours():
            raise RuntimeError("a forked process cannot call back into brine")
        with self._turn:
            self._send(values.write({"request": request, "args": args}))
            message = self._receive()
            while "request" in message:
                self._send(self._answer(message))
                message = self._receive()
        if "error" in message:
            raise failures.exception_for(message)
        return message["value"]

    def notify(self, message: dict[str, object]) -> None:
        if self.is_ours():
            self._send(values.write(message))

    def serve(self) -> NoReturn:
        """Between requests brine does not listen, so other threads get a turn only during one."""
        self._turn.acquire()
        self.notify({"value": None})
        while True:
            message = self._receive()
            self._turn.release()
            answer = self._answer(message)
            self._turn.acquire()
            self._send(answer)

    def _answer(self, message: dict[str, Any]) -> bytes:
        try:
            return values.write({"value": self.handlers[message["request"]](*message["args"])})
        except BaseException as error:
            if not self.is_ours():
                raise
            return values.write(failures.describe(error))

    def _send(self, line: bytes) -> None:
        with self._writing:
            self._writer.write(line)
            self._writer.flush()

    def _receive(self) -> Any:
        line = self._reader.readline()
        if not line:
            sys.exit(0)
        return values.read(line)


brine = Channel()
