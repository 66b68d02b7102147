"""The chaos run with several masters on one PostgreSQL, which are killed in turn, and the database with them."""

import itertools
from functools import partial
from pathlib import Path

from . import witnesses
from .chaos import Chaos, Job, kill_daemon
from .checks import eventually
from .database import Database
from .nodes import Config, Master

DATABASE = "database"
PREFERENCES: list[Config] = [
    {"master_failback": True, "master_failback_interval": 2},
    {"master_type": "distributed", "master_failback": True, "master_failback_interval": 5},
    {"master_type": "distributed", "master_alive_interval": 2},
    {"random_master": True},
]


class ClusterChaos(Chaos):
    fault_weights = (8, 4, 2, 4)

    def __init__(self, commands: Path, home: Path, masters: int, minions: int, seed: int) -> None:
        self.database = Database()
        config = {"interface": "0.0.0.0", "store": self.database.url, **witnesses.REACTOR}
        cluster = [Master(commands, home / f"master{number}", config) for number in range(masters)]
        super().__init__(cluster, home, [PREFERENCES[number % len(PREFERENCES)] for number in range(minions)], seed)
        self._victims = itertools.cycle([*cluster, None])
        self._listeners: list[witnesses.Listener] = []

    def start_masters(self) -> None:
        for master in self.masters:
            witnesses.give_reaction(master)
        super().start_masters()
        self._listeners = [witnesses.Listener(master) for master in self.masters]

    def has_had_enough(self) -> bool:
        return self.faults[DATABASE] > 0

    def may_refuse(self, master: Master) -> bool:
        return super().may_refuse(master) or self.is_down(DATABASE)

    def strike_masters(self) -> None:
        victim = next(self._victims)
        if victim is None and not self.is_down(DATABASE):
            self.faults[DATABASE] += 1
            self.database.kill()
            # After five seconds masters let go of their idle minions.
            self.later(DATABASE, self.random.choice([0, 1, 7]), self._restore_database)
        elif victim and victim.running:
            self.faults["master"] += 1
            kill_daemon(victim)
            self.later(victim.home.name, self.random.choice([0, 1, 3, 6]), partial(self._restore_master, victim))

    def _restore_master(self, master: Master) -> None:
        if self.is_down(DATABASE):
            master.launch()  # It waits for the database by itself.
        else:
            master.start()

    def _restore_database(self) -> None:
        self.database.start()
        for master in self.masters:
            if not self.is_down(master.home.name):
                eventually(partial(has_database, master), f"{master.home.name} to recover")

    def further_checks(self, jobs: dict[str, Job]) -> list[str]:
        # The reactor keeps to the order of events, so it has dealt with all returns once it has answered this one.
        last = self.masters[0].publish("-t", "60", self.minions[0].name, "cmd.run", "true")
        eventually(lambda: last in str(self.stored("test.echo")), "the reactor to catch up")
        self.masters[0].runner("event.send", witnesses.FENCE, "{}")
        streams = {listener.name: listener.up_to_fence() for listener in self._listeners}
        wrong = [fault for name, heard in streams.items() for fault in witnesses.check_stream(name, heard, jobs)]
        first, *others = ([event for event in heard if event.tag != witnesses.GAP] for heard in streams.values())
        if any(other != first for other in others):
            wrong.append(f"the listeners heard different events: {[len(heard) for heard in (first, *others)]}")
        crashes = self.faults["master"] + self.faults[DATABASE]
        reactions, faults = witnesses.check_reactions(self.stored("test.echo"), first, jobs, crashes)
        gaps = [sum(event.tag == witnesses.GAP for event in heard) for heard in streams.values()]
        print(f"{len(first)} events on each of {len(streams)} masters, with gaps {gaps}; reactions {dict(reactions)}")
        return wrong + faults


def has_database(master: Master) -> bool:
    master.require_running()
    return master.cli("salt-run", "jobs.active").code == 0
