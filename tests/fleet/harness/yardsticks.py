"""Other programs doing the work of `call-apply`. Each is timed in the reference's place."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .checks import equal
from .nodes import write
from .process import Process
from .workloads import TIMEOUT, Figures, Measure, Site, checked_apply, masterless, timing

ANSIBLE_TEMPLATE = """
    # solo {{ group }} {{ instance }}
    {% for key, value in app.settings | dictsort %}
    {{ key | upper }} = {{ value + instance }}
    {% endfor %}
    port = {{ app.port }}
    """


def _converged(commands: Path) -> Site:
    minion, site = masterless(commands, 500)
    checked_apply(minion, site, changes=site.size)
    return site


@contextmanager
def floor(program: Path, commands: Path, _minions: int) -> Iterator[Measure]:
    """Reads the managed entries and a copy of them, and compares the two. It renders and repairs nothing."""

    def measure() -> Figures:
        result = Process([program, wanted, site.out / "solo"]).finish().ok()
        equal(result.out.split(), [str(site.size + len(site.groups)), "1"], "entries seen, and entries that differ")
        return timing(result)

    site = _converged(commands)
    wanted = shutil.copytree(site.out / "solo", site.out / "wanted", symlinks=True)
    site.spoil("solo")
    yield measure


@contextmanager
def ansible(folder: Path, commands: Path, _minions: int) -> Iterator[Measure]:
    """The same entries as a playbook of 500 tasks, on a local connection, pipelined and without facts."""

    def measure() -> Figures:
        site.spoil("solo")
        words: list[str | Path] = [folder / "ansible-playbook", "-i", "localhost,", "-c", "local", playbook]
        settings = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_PYTHON_INTERPRETER": str(folder / "python")}
        result = Process(words, settings).finish(TIMEOUT).ok()
        equal(re.findall(r"ok=(\d+) +changed=(\d+)", result.out), [(str(site.size), "1")], "tasks and changes")
        site.verify_files("solo")
        return timing(result)

    site = _converged(commands)
    template = write(site.states / "ansible.j2", ANSIBLE_TEMPLATE)
    app = {"token": "s3cr3t", "port": 8080, "settings": {f"key{n:02}": n for n in range(20)}}
    tasks = [task for group in site.groups for n in range(10) for task in _tasks(site, template, group, n)]
    play = {"hosts": "all", "gather_facts": False, "vars": {"app": app}, "tasks": tasks}
    playbook = write(site.states / "playbook.yml", json.dumps([play]))
    yield measure


def _tasks(site: Site, template: Path, group: str, instance: int) -> list[dict[str, object]]:
    home = site.out / "solo" / group / str(instance)
    return [
        {"file": {"path": str(home), "state": "directory", "mode": "0755"}},
        {"copy": {"dest": f"{home}/static", "src": f"{site.states}/{group}/static{instance}", "mode": "0644"}},
        {
            "template": {"dest": f"{home}/conf", "src": str(template), "owner": "root", "mode": "0640"},
            "vars": {"group": group, "instance": instance},
        },
        {"copy": {"dest": f"{home}/token", "content": "{{ app.token }}\n", "mode": "0600"}},
        {"file": {"path": f"{home}/current", "state": "link", "src": f"{home}/conf"}},
    ]
