"""One file of 1 GB from the master to one minion, beside a plain TCP copy of it to a file."""

import filecmp
import os
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .aids import changed
from .checks import equal, eventually, expect
from .nodes import Master, Minion, Node, address, write
from .relay import LOOPBACK

MEGABYTE = 1 << 20
SIZE = 1024 * MEGABYTE
TIMEOUT = 3600


def _plain_copy(source: Path, copy: Path) -> float:
    """Seconds for sendfile at one end, and reads and writes of 1 MB at the other. Nothing is encrypted or checked."""

    def send(listener: socket.socket) -> None:
        with listener.accept()[0] as connection, source.open("rb") as file:
            connection.sendfile(file)

    with socket.create_server((LOOPBACK, 0)) as listener:
        sender = threading.Thread(target=send, args=[listener])
        started = time.monotonic()
        sender.start()
        with socket.create_connection(listener.getsockname()) as connection, copy.open("wb") as file:
            buffer = memoryview(bytearray(MEGABYTE))
            while count := connection.recv_into(buffer):
                file.write(buffer[:count])
        sender.join()
    return time.monotonic() - started


def _peak_kilobytes(pid: int) -> int:
    """The highest resident memory so far of a process, plus that of each descendant that is alive."""
    total = 0
    with suppress(OSError):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        total += sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))
        for task in Path(f"/proc/{pid}/task").iterdir():
            total += sum(_peak_kilobytes(int(child)) for child in (task / "children").read_text().split())
    return total


@contextmanager
def _watching(nodes: list[Node]) -> Iterator[dict[str, float]]:
    def watch() -> None:
        while not over.wait(0.1):
            for node in nodes:
                unit = f"{node.role} MB"
                peaks[unit] = max(peaks[unit], _peak_kilobytes(node.daemon.pid) / 1024)

    peaks, over = {f"{node.role} MB": 0.0 for node in nodes}, threading.Event()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        over.set()
        watcher.join()


@contextmanager
def large_file(commands: Path, _minions: int) -> Iterator[Callable[[], dict[str, float]]]:
    """Each run starts without the file and with an empty cache on the minion. The master has served it before."""

    def discard_copy() -> None:
        expect(filecmp.cmp(source, copy, shallow=False), "the copy differs from its source")
        copy.unlink()
        filecmp.clear_cache()

    def measure() -> dict[str, float]:
        plain = _plain_copy(source, copy)
        discard_copy()
        for cached in [*minion.cachedir.glob("files"), *minion.cachedir.glob("brine-*/blobs")]:
            shutil.rmtree(cached)
        with _watching([master, minion]) as peaks:
            command = master.spawn("salt", "--out=json", "-t", str(TIMEOUT), "*", "state.apply", "large")
            result = command.finish(TIMEOUT).ok()
        equal(len(changed(result.merged()[minion.name])), 1, "changed states")
        discard_copy()
        return {"wall s": result.wall, "plain s": plain, "/ plain": result.wall / plain, **peaks}

    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="race-", dir="/tmp")))
        master = Master(commands, home / "master", {})
        minion = Minion(commands, home / "node", "node", address(master))
        source, copy = master.states / "large.bin", home / "large.bin"
        with source.open("wb") as file:
            file.writelines(os.urandom(MEGABYTE) for _ in range(SIZE // MEGABYTE))
            os.fsync(file.fileno())  # so that writing it back disturbs no run
        write(master.states / "large.sls", f"{copy}:\n  file.managed:\n    - source: salt://large.bin\n")
        for node in (master, minion):
            stack.callback(node.kill)
        master.start()
        minion.launch()
        eventually(lambda: master.reached("*", timeout=10) == {minion.name}, "the minion to answer")
        master.bus.close()
        measure()
        yield measure
