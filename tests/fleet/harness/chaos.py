"""Jobs and faults at random, and the account of every job afterwards."""

import os
import random
import re
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from . import msgpack
from .aids import lines
from .checks import Failure, becomes, eventually
from .nodes import Config, Master, Minion, Node
from .process import Process

JOBS_BETWEEN_FAULTS = 10

Job = dict[str, Any]


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


class Islander(Minion):
    """A minion in a network namespace of its own, joined to the masters' by a pair of interfaces."""

    def __init__(self, masters: Sequence[Master], home: Path, number: int, config: Config) -> None:
        name, network = f"m{number}", f"10.77.{number}"
        ip(f"netns add {name}")
        ip(f"link add {name} type veth peer name eth0 netns {name}")
        ip(f"address add {network}.1/24 dev {name}")
        ip(f"-n {name} address add {network}.2/24 dev eth0")
        ip(f"-n {name} link set lo up")
        ip(f"-n {name} link set eth0 up")
        ip(f"link set {name} up")
        addresses = [f"{network}.1:{master.ret_port}" for master in masters]
        # Faults in a row can cut it off for longer than a running job waits by default, which then fails.
        config = {"master": addresses, "request_channel_timeout": 3600, **config}
        super().__init__(masters[0].commands, home / name, name, config)
        self.runs = self.home / "runs"
        self.loses_workers = number % 4 == 0

    def launch(self, env: Mapping[str, str] | None = None) -> None:
        command: list[str | Path] = [self.commands / "salt-minion", "-c", self.home / "etc"]
        self._daemon = Process(["ip", "netns", "exec", self.name, *command], {"RUNS": str(self.runs)}, log=self.log)


class Chaos:
    fault_weights = (1, 6, 3, 6)
    """Of a master, a minion's daemon, a minion's host, and a link."""

    def __init__(self, masters: Sequence[Master], home: Path, minions: Sequence[Config], seed: int) -> None:
        self.random = random.Random(seed)
        self.masters = masters
        self.minions = [Islander(masters, home, number, config) for number, config in enumerate(minions)]
        self.acknowledged: set[str] = set()
        self.faults: Counter[str] = Counter()
        self._repairs: dict[str, tuple[float, Callable[[], None]]] = {}

    def run(self, jobs: int) -> None:
        self.start_masters()
        for minion in self.minions:
            minion.launch()
        self._roll_call()
        attempts = 0
        while len(self.acknowledged) < jobs or not self.has_had_enough():
            attempts += 1
            self._submit(f"job{attempts}", with_fault=self.random.randrange(JOBS_BETWEEN_FAULTS) == 0)
            self._repair(time.monotonic())
        self._repair(float("inf"))
        self._roll_call()
        for node in (*self.masters, *self.minions):
            node.require_running()

    def start_masters(self) -> None:
        for master in self.masters:
            master.start()

    def has_had_enough(self) -> bool:
        """Whether all the faults have struck that the run must not end without."""
        return True

    def may_refuse(self, master: Master) -> bool:
        return self.is_down(master.home.name)

    def strike_masters(self) -> None:
        (master,) = self.masters
        if master.running:
            self.faults["master"] += 1
            kill_daemon(master)
            self.later(master.home.name, self.random.uniform(0, 0.3), master.start)

    def further_checks(self, jobs: dict[str, Job]) -> list[str]:
        return []

    def _roll_call(self) -> None:
        everyone = {minion.name for minion in self.minions}
        for master in self.masters:
            becomes(partial(master.reached, "*", timeout=5), everyone, f"minions that answer {master.home.name}")

    def _submit(self, word: str, with_fault: bool) -> None:
        """A fault strikes while the command is on its way."""
        targets = ",".join(minion.name for minion in self.random.sample(self.minions, self.random.randint(1, 2)))
        flags = self.random.choice([["--ttl", "1h"]] * 8 + [["--ttl", "2"], ["--ttl", "1h", "-b", "1"]])
        line = f"echo {word} >>$RUNS; sleep {self.random.choice([0, 0, 0.1, 1])}; echo {word}"
        master = self.random.choice([master for master in self.masters if master.running] or self.masters)
        command = master.spawn("salt", "--async", *flags, "-L", targets, "cmd.run", line)
        if with_fault:
            time.sleep(self.random.uniform(0, 0.05))
            self._strike()
        result = command.finish()
        master.children.clear()
        if result.code == 0:
            self.acknowledged.update(re.findall(r"\d{20}", result.out))
        elif not self.may_refuse(master):
            raise Failure(f"a job was refused while the master ran: {result}")

    def _strike(self) -> None:
        minion = self.random.choice(self.minions)
        kind = self.random.choices(["master", "daemon", "host", "partition"], self.fault_weights)[0]
        if kind == "master":
            return self.strike_masters()
        name = f"link of {minion.name}" if kind == "partition" else minion.name
        if self.is_down(name) or (kind == "host" and not minion.loses_workers):
            return
        self.faults[kind] += 1
        if kind == "partition":
            ip(f"link set {minion.name} down")
            self.later(name, self.random.choice([0.5, 3, 8, 40]), partial(ip, f"link set {minion.name} up"))
        else:
            minion.kill() if kind == "host" else kill_daemon(minion)
            self.later(name, self.random.uniform(0, 3), minion.launch)

    def later(self, name: str, seconds: float, repair: Callable[[], None]) -> None:
        self._repairs[name] = (time.monotonic() + seconds, repair)

    def is_down(self, name: str) -> bool:
        return name in self._repairs

    def _repair(self, now: float) -> None:
        for name in [name for name, (due, _) in self._repairs.items() if due <= now]:
            self._repairs.pop(name)[1]()

    def stored(self, function: str = "cmd.run") -> dict[str, Job]:
        """Each job of a function in the store, with its outcomes by minion."""
        path = self.masters[0].home / "export"
        path.unlink(missing_ok=True)
        self.masters[0].runner("jobs.export", str(path))
        jobs: list[Job] = []
        for line in read_values(path.read_bytes()):
            if "job" in line:
                jobs.append({**line["job"], "outcomes": {}})
            elif "outcome" in line:
                jobs[-1]["outcomes"][line["outcome"]["minion"]] = line["outcome"]["outcome"]
        return {job["jid"]: job for job in jobs if job["calls"][0]["function"] == function}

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
        return endings, wrong + self.further_checks(jobs)


def kill_daemon(node: Node) -> None:
    """Its workers are left alone."""
    node.require_running()
    os.kill(node.daemon.pid, signal.SIGKILL)
    eventually(lambda: not node.running, "the daemon's end")


def read_values(data: bytes) -> Iterator[Any]:
    reader = msgpack.Reader(data)
    while reader.offset < len(data):
        yield reader.value()
