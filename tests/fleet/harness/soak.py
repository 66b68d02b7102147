"""Keeps a fleet busy with mixed work, and fails if a daemon's memory or descriptors grow."""

import argparse
import itertools
import socket
import statistics
import tempfile
import time
from pathlib import Path

from . import bus, sandbox
from .checks import Failure
from .fleet import Trio
from .nodes import Config, Node
from .relay import LOOPBACK

SPARE_MEGABYTES, SPARE_SHARE, SPARE_DESCRIPTORS = 1.0, 0.1, 2


class SoakedFleet(Trio):
    def _master_config(self) -> Config:
        """Records must come and go within the run."""
        return {"keep_jobs_seconds": 30}

    def round(self, number: int) -> None:
        self.state("soak.sls", f"{self.scratch}/{{{{ grains.id }}}}:\n  file.managed:\n    - contents: r{number}\n")
        self.pillar("live.sls", f"release: r{number}\n")
        self.master.salt("*", "test.ping")
        self.master.salt("-I", f"release:r{number}", "state.apply", "soak")
        self.master.salt("-b", "2", "*", "cmd.run", f"seq {[10, 10_000, 300_000][number % 3]}")
        self.web1.call("event.send", bus.BALLAST)
        self.master.runner("jobs.list_jobs")
        bus.connect(self.bus.pub_path).close()
        socket.create_connection((LOOPBACK, self.master.ret_port)).close()
        self.master.spawn("salt-run", "state.event")
        if number % 10 == 0:
            self.db1_link.cut()
            self.db1_link.mend()
        self.master.salt("db1", "test.ping")
        self.end()


def measure(node: Node) -> tuple[float, int]:
    """Private memory in MB, and open descriptors."""
    process = Path(f"/proc/{node.daemon.pid}")
    fields = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) / 1024, len(list((process / "fd").iterdir()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=sandbox.directory, required=True, metavar="DIR")
    parser.add_argument("--minutes", type=float, default=15)
    options = parser.parse_args()
    sandbox.enter([options.bin])
    fleet = SoakedFleet(options.bin, Path(tempfile.mkdtemp(prefix="soak-")), None)
    samples: dict[str, list[tuple[float, int]]] = {node.home.name: [] for node in fleet.nodes}
    end = time.monotonic() + 60 * options.minutes
    try:
        fleet.boot()
        fleet.begin()
        for number in itertools.takewhile(lambda number: number < 4 or time.monotonic() < end, itertools.count()):
            fleet.round(number)
            for node in fleet.nodes:
                samples[node.home.name].append(measure(node))
    except Failure as failure:
        print(failure)
        return 1

    print(f"{len(samples['master'])} rounds; medians of each quarter, the first of which is for warming up")
    growing = []
    for name, series in samples.items():
        quarters = [series[len(series) * index // 4 : len(series) * (index + 1) // 4] for index in range(4)]
        memory = [statistics.median(megabytes for megabytes, _ in quarter) for quarter in quarters]
        descriptors = [statistics.median_low(count for _, count in quarter) for quarter in quarters]
        print(f"{name:8}MB {' '.join(f'{megabytes:6.1f}' for megabytes in memory)}   descriptors {descriptors}")
        swelling = memory[3] > memory[1] * (1 + SPARE_SHARE) + SPARE_MEGABYTES
        if swelling or descriptors[3] > descriptors[1] + SPARE_DESCRIPTORS:
            growing.append(name)
    print(f"growing: {', '.join(growing)}" if growing else "flat")
    return 1 if growing else 0
