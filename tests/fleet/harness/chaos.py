"""Runs jobs on real daemons while they are killed and cut off at random, then accounts for every one."""

import argparse
import os
import random
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from . import msgpack, sandbox
from .aids import lines
from .checks import Failure, becomes, eventually
from .nodes import Master, Minion, Node, address
from .process import Process

JOBS_BETWEEN_FAULTS = 10


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


class Islander(Minion):
    """A minion in a network namespace of its own, joined to the master's by a pair of interfaces."""

    def __init__(self, master: Master, home: Path, number: int) -> None:
        name, network = f"m{number}", f"10.77.{number}"
        ip(f"netns add {name}")
        ip(f"link add {name} type veth peer name eth0 netns {name}")
        ip(f"address add {network}.1/24 dev {name}")
        ip(f"-n {name} address add {network}.2/24 dev eth0")
        ip(f"-n {name} link set lo up")
        ip(f"-n {name} link set eth0 up")
        ip(f"link set {name} up")
        super().__init__(master.commands, home / name, name, {**address(master), "master": f"{network}.1"})
        self.runs = self.home / "runs"
        self.loses_workers = number % 4 == 0

    def launch(self, env: Mapping[str, str] | None = None) -> None:
        command: list[str | Path] = [self.commands / "salt-minion", "-c", self.home / "etc"]
        self._daemon = Process(["ip", "netns", "exec", self.name, *command], {"RUNS": str(self.runs)}, log=self.log)


class Chaos:
    def __init__(self, commands: Path, home: Path, minions: int, seed: int) -> None:
        self.random = random.Random(seed)
        self.master = Master(commands, home / "master", {"interface": "0.0.0.0"})
        self.minions = [Islander(self.master, home, number) for number in range(minions)]
        self.acknowledged: set[str] = set()
        self.faults: Counter[str] = Counter()
        self._repairs: dict[str, tuple[float, Callable[[], None]]] = {}

    def run(self, jobs: int) -> None:
        self.master.start()
        for minion in self.minions:
            minion.launch()
        self._roll_call()
        attempts = 0
        while len(self.acknowledged) < jobs:
            attempts += 1
            self._submit(f"job{attempts}", with_fault=self.random.randrange(JOBS_BETWEEN_FAULTS) == 0)
            self._repair(time.monotonic())
        self._repair(float("inf"))
        self._roll_call()
        for minion in self.minions:
            minion.require_running()

    def _roll_call(self) -> None:
        everyone = {minion.name for minion in self.minions}
        becomes(lambda: self.master.reached("*", timeout=5), everyone, "minions that answer")

    def _submit(self, word: str, with_fault: bool) -> None:
        """A fault strikes while the command is on its way."""
        targets = ",".join(minion.name for minion in self.random.sample(self.minions, self.random.randint(1, 2)))
        flags = self.random.choice([["--ttl", "1h"]] * 8 + [["--ttl", "2"], ["--ttl", "1h", "-b", "1"]])
        line = f"echo {word} >>$RUNS; sleep {self.random.choice([0, 0, 0.1, 1])}; echo {word}"
        command = self.master.spawn("salt", "--async", *flags, "-L", targets, "cmd.run", line)
        if with_fault:
            time.sleep(self.random.uniform(0, 0.05))
            self._strike()
        result = command.finish()
        self.master.children.clear()
        if result.code == 0:
            self.acknowledged.update(re.findall(r"\d{20}", result.out))
        elif "master" not in self._repairs:
            raise Failure(f"a job was refused while the master ran: {result}")

    def _strike(self) -> None:
        minion = self.random.choice(self.minions)
        kind = self.random.choices(["master", "daemon", "host", "partition"], [1, 6, 3, 6])[0]
        name = {"master": "master", "partition": f"link of {minion.name}"}.get(kind, minion.name)
        if name in self._repairs or (kind == "host" and not minion.loses_workers):
            return
        self.faults[kind] += 1
        if kind == "partition":
            ip(f"link set {minion.name} down")
            self._later(name, self.random.choice([0.5, 3, 8, 40]), partial(ip, f"link set {minion.name} up"))
        elif kind == "master":
            kill_daemon(self.master)
            self._later(name, self.random.uniform(0, 0.3), self.master.start)
        else:
            minion.kill() if kind == "host" else kill_daemon(minion)
            self._later(name, self.random.uniform(0, 3), minion.launch)

    def _later(self, name: str, seconds: float, repair: Callable[[], None]) -> None:
        self._repairs[name] = (time.monotonic() + seconds, repair)

    def _repair(self, now: float) -> None:
        for name in [name for name, (due, _) in self._repairs.items() if due <= now]:
            self._repairs.pop(name)[1]()

    def stored(self) -> dict[str, dict[str, Any]]:
        """Each job in the store, with its outcomes by minion."""
        path = self.master.home / "export"
        path.unlink(missing_ok=True)
        self.master.runner("jobs.export", str(path))
        jobs: list[dict[str, Any]] = []
        for line in read_values(path.read_bytes()):
            if "job" in line:
                jobs.append({**line["job"], "outcomes": {}})
            elif "outcome" in line:
                jobs[-1]["outcomes"][line["outcome"]["minion"]] = line["outcome"]["outcome"]
        return {job["jid"]: job for job in jobs if job["calls"][0]["function"] == "cmd.run"}

    def account(self) -> tuple[Counter[str], list[str]]:
        """How the jobs ended, and all that is wrong."""

        def still_open() -> list[str]:
            time.sleep(1)
            return [jid for jid, job in self.stored().items() if len(job["outcomes"]) < len(job["minions"])]

        becomes(still_open, [], "jobs that are still open", 300)
        jobs, endings = self.stored(), Counter[str]()
        wrong = [f"{jid} was acknowledged and is not in the store" for jid in self.acknowledged - set(jobs)]
        for minion in self.minions:
            runs = Counter(lines(minion.runs))
            for jid, job in jobs.items():
                for ending, details in job["outcomes"].get(minion.name, {}).items():
                    word = job["calls"][0]["args"]["positional"][0].split()[1]
                    count = runs.pop(word, 0)
                    endings[ending] += 1
                    allowed = {"returned": [1], "expired": [0], "interrupted": [0, 1] if minion.loses_workers else [0]}
                    if count not in allowed[ending] or details.get("value", word) != word:
                        wrong.append(f"{jid} ran {count} times on {minion.name} and {ending}: {details}")
            wrong += [f"{word} ran on {minion.name} and is not in the store" for word in runs]
        return endings, wrong


def kill_daemon(node: Node) -> None:
    """Its workers are left alone."""
    node.require_running()
    os.kill(node.daemon.pid, signal.SIGKILL)
    eventually(lambda: not node.running, "the daemon's end")


def read_values(data: bytes) -> Iterator[Any]:
    reader = msgpack.Reader(data)
    while reader.offset < len(data):
        yield reader.value()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=sandbox.directory, required=True, metavar="DIR")
    parser.add_argument("--minions", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sandbox.enter([options.bin])
    started = time.monotonic()
    chaos = Chaos(options.bin, Path(tempfile.mkdtemp(prefix="chaos-")), options.minions, options.seed)
    try:
        chaos.run(options.jobs)
        endings, wrong = chaos.account()
    except Failure as failure:
        endings, wrong = Counter(), [str(failure), f"the master's log ends: {chaos.master.daemon.output()[-2000:]}"]
    print(f"{len(chaos.acknowledged)} jobs in {time.monotonic() - started:.0f} s; faults {dict(chaos.faults)}")
    print(f"targets {dict(endings)}")
    print(*wrong[:20], f"{len(wrong)} lost, doubled or wrong", sep="\n")
    return 1 if wrong else 0
