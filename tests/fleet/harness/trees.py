"""Workloads whose weight is in the state tree: a real formula, and a folder of many files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .aids import changed
from .checks import equal, expect
from .nodes import Minion, write
from .workloads import STATES_PER_GROUP, Figures, Measure, call, masterless, timing

FORMULA = "saltstack-formulas+php-formula"
FORMULA_SLS = "php.fpm,php.modules,php.cli,php.composer"
FEWEST_FORMULA_STATES = 30
RECURSED_FILES = 5000


@contextmanager
def formula(corpus: Path, cold: bool, commands: Path, _minions: int) -> Iterator[Measure]:
    """Compiles the formula with its own example pillar."""

    def measure() -> Figures:
        if cold:
            shutil.rmtree(minion.cachedir)
        result = call(minion, "state.show_sls", FORMULA_SLS)
        equal(list(result.json()["local"]), list(first), "the formula's states")
        return timing(result)

    minion, site = masterless(commands, STATES_PER_GROUP)
    shutil.copytree(corpus / FORMULA / "php", site.states / "php")
    shutil.copy(corpus / FORMULA / "pillar.example", site.pillar / "app.sls")
    first = call(minion, "state.show_sls", FORMULA_SLS).json()["local"]
    expect(isinstance(first, dict) and len(first) >= FEWEST_FORMULA_STATES, f"the formula did not compile: {first}")
    yield measure


@contextmanager
def recurse(commands: Path, _minions: int) -> Iterator[Measure]:
    """One `file.recurse` over files of 1 KB, of which one has drifted and kept its size."""

    def measure() -> Figures:
        drifted = site.out / names[-1]
        drifted.write_text(drifted.read_text().upper())
        figures = _apply_changing(minion, "many")
        for name in names:
            equal((site.out / name).read_text(), contents(name), name)
        return figures

    def contents(name: str) -> str:
        return name.ljust(31) * 33

    minion, site = masterless(commands, STATES_PER_GROUP)
    names = [f"d{number // 100}/f{number}" for number in range(RECURSED_FILES)]
    for name in names:
        write(site.states / "many" / "files" / name, contents(name))
    write(site.states / "many" / "init.sls", f"many:\n  file.recurse: [name: {site.out}, source: 'salt://many/files']\n")
    _apply_changing(minion, "many")
    yield measure


def _apply_changing(minion: Minion, state: str) -> Figures:
    result = call(minion, "state.apply", state)
    equal(changed(result.json()["local"]), {state}, "states with changes")
    return timing(result)
