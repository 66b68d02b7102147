"""What listeners and the reactor made of a chaos run, compared with the job store."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .checks import eventually
from .nodes import Master, write
from .process import Process

Jobs = Mapping[str, Mapping[str, Any]]

GAP = "brine/gap"
FENCE = "chaos/fence"
REACTOR = {"reactor": [{"salt/job/*/ret/*": ["salt://react.sls"]}]}
# The reaction is a job, so the store counts it. It names the return that it answers.
REACTION = """
    {% if data['fun'] == 'cmd.run' %}
    answer:
      local.test.echo:
        - tgt: {{ data['id'] }}
        - arg: [{{ tag }}]
    {% endif %}
"""


@dataclass(frozen=True)
class Heard:
    number: int
    tag: str
    data: dict[str, Any]


def give_reaction(master: Master) -> None:
    write(master.states / "react.sls", REACTION)


class Listener:
    """`state.event` on one master, from the oldest event on and across that master's restarts."""

    def __init__(self, master: Master) -> None:
        self.name = f"the listener on {master.home.name}"
        command = [master.commands / "salt-run", "-c", master.home / "etc"]
        self._process = Process([*command, "state.event", "*", "numbers=True", "after=0"])

    def up_to_fence(self) -> list[Heard]:
        eventually(lambda: f"\t{FENCE}\t" in self._process.output().rpartition("\n")[0], f"{self.name} to catch up")
        heard = []
        for line in self._process.output().splitlines():
            number, tag, data = line.split("\t", 2)
            if tag == FENCE:
                break
            heard.append(Heard(int(number), tag, json.loads(data)))
        return heard


def endings(jobs: Jobs) -> list[str]:
    """The tag with which each target's end is announced."""
    return [
        f"salt/job/{jid}/{'expired' if 'expired' in outcome else 'ret'}/{minion}"
        for jid, job in jobs.items()
        for minion, outcome in job["outcomes"].items()
    ]


def check_stream(name: str, heard: list[Heard], jobs: Jobs) -> list[str]:
    """A job's events are stored with it, so not even a gap excuses a missing one."""
    wrong = []
    for earlier, event in zip(heard, heard[1:], strict=False):
        if (event.data["after"] if event.tag == GAP else event.number - 1) != earlier.number:
            wrong.append(f"{name} went from event {earlier.number} to {event.number} without a word")
    counts = Counter(event.tag for event in heard)
    tags = [*(f"salt/job/{jid}/new" for jid in jobs), *endings(jobs)]
    return wrong + [f"{name} heard {tag} {counts[tag]} times" for tag in tags if counts[tag] != 1]


def check_reactions(reactions: Jobs, heard: list[Heard], jobs: Jobs, crashes: int) -> tuple[Counter[str], list[str]]:
    """An event is claimed before it is reacted to, so each crash may cost the one in hand. None fires twice."""
    fired = Counter(job["calls"][0]["args"]["positional"][0] for job in reactions.values())
    failed = {event.data.get("tag") for event in heard if event.tag == "brine/reactor/failed"}
    tally, wrong = Counter[str](), []
    for tag in endings(jobs):
        if "/ret/" in tag:
            tally["fired" if fired[tag] else "failed, and said so" if tag in failed else "died with a master"] += 1
    wrong += [f"the reaction to {tag} fired {count} times" for tag, count in fired.items() if count > 1]
    if tally.total() - tally["fired"] > crashes:
        wrong.append(f"more reactions are missing than {crashes} crashes explain: {dict(tally)}")
    return tally, wrong
