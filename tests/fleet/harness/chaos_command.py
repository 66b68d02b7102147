"""Runs jobs on real daemons while they are killed and cut off at random, then accounts for every one."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from . import database, sandbox
from .chaos import Chaos
from .checks import Failure
from .cluster_chaos import ClusterChaos
from .nodes import Master


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=sandbox.directory, required=True, metavar="DIR")
    parser.add_argument("--masters", type=int, default=1, help="more than one share a PostgreSQL server")
    parser.add_argument("--minions", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.masters < 1 or options.minions < 2:
        parser.error("it takes a master and two minions")
    sandbox.enter([options.bin], reads=[database.TOOL.parent])
    started, home = time.monotonic(), Path(tempfile.mkdtemp(prefix="chaos-"))
    if options.masters == 1:
        master = Master(options.bin, home / "master", {"interface": "0.0.0.0"})
        chaos = Chaos([master], home, [{}] * options.minions, options.seed)
    else:
        chaos = ClusterChaos(options.bin, home, options.masters, options.minions, options.seed)
    try:
        chaos.run(options.jobs)
        endings, wrong = chaos.account()
    except Failure as failure:
        endings, wrong = Counter(), [str(failure)]
    print(f"{len(chaos.acknowledged)} jobs in {time.monotonic() - started:.0f} s; faults {dict(chaos.faults)}")
    print(f"targets {dict(endings)}")
    for log in sorted(home.glob("master*/daemon.log")) if wrong else []:
        print(f"the log of {log.parent.name} ends: {log.read_text()[-2000:]}")
    print(*wrong[:20], f"{len(wrong)} lost, doubled or wrong", sep="\n")
    return 1 if wrong else 0
