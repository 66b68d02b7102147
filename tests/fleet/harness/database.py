"""A PostgreSQL server, by way of tools/postgres."""

import tempfile
from pathlib import Path

from . import sandbox
from .process import Process

TOOL = sandbox.HOME.parent / "tools" / "postgres"


class Database:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self.url = ""
        self.start()

    def start(self) -> None:
        self.url = Process([TOOL, "start", self.folder]).finish().ok().out.strip()

    def kill(self) -> None:
        Process([TOOL, "kill", self.folder]).finish().ok()
