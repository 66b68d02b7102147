"""Disks that fill up."""

import subprocess
from contextlib import suppress
from pathlib import Path

from harness.aids import Gate
from harness.checks import becomes, equal, eventually, expect
from harness.fleet import Fleet
from harness.nodes import Master, Minion, Node, address
from harness.runner import scenario

LONG = "; seq 50000"
"""Makes a return that does not fit in what is left of a block."""


def small_disk(fleet: Fleet, node: Node) -> Path:
    """Give a node's state folder a disk of its own; return a name for a file that fills it."""
    disk = node.root / "var/lib/brine"
    disk.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    fleet.cleanup.callback(lambda: subprocess.run(["umount", "--lazy", disk], check=True))
    fleet.cleanup.callback(node.kill)
    return disk / "filler"


def fill(filler: Path) -> None:
    with suppress(OSError):
        filler.write_bytes(bytes(16 << 20))


def pair(fleet: Fleet) -> tuple[Master, Minion, Path, Path]:
    master = Master(fleet.commands, fleet.scratch / "m", {})
    minion = Minion(fleet.commands, fleet.scratch / "n", "web1", address(master))
    fleet.cleanup.callback(master.bus.close)
    fillers = small_disk(fleet, master), small_disk(fleet, minion)
    master.start()
    minion.launch()
    becomes(lambda: master.reached("*"), {"web1"}, "minions that answer")
    return master, minion, *fillers


@scenario("promises/full-disk-on-the-master")
def full_master(fleet: Fleet) -> None:
    master, _, filler, _ = pair(fleet)
    running, refused = Gate(fleet), Gate(fleet)
    refused.open()
    earlier = master.publish("web1", "test.echo", "earlier")
    eventually(lambda: master.runner("jobs.lookup_jid", earlier), "the earlier return")
    jid = master.publish("web1", "cmd.run", running.command + LONG)
    running.wait_in()
    fill(filler)
    running.open()
    master.bus.wait(f"salt/job/{jid}/ret/web1", 0)
    result = master.attempt("web1", "cmd.run", refused.command).failed()
    expect("No space left" in result.err, f"the cause is not named: {result}")

    filler.unlink()
    becomes(lambda: master.reached("*"), {"web1"}, "minions that answer once there is room")
    master.kill()
    master.start()
    returned = eventually(lambda: master.runner("jobs.lookup_jid", jid), "the return that found the disk full")
    expect(returned["web1"].endswith("50000"), "the return is not whole")
    equal(master.runner("jobs.lookup_jid", earlier), {"web1": "earlier"}, "the earlier return")
    running.require_one_run()
    equal(refused.trace(), [], "runs of the refused job")


@scenario("promises/full-disk-on-a-minion")
def full_minion(fleet: Fleet) -> None:
    master, _, _, filler = pair(fleet)
    running, refused = Gate(fleet), Gate(fleet)
    refused.open()
    jid = master.publish("web1", "cmd.run", running.command + LONG)
    running.wait_in()
    fill(filler)
    result = master.attempt("web1", "cmd.run", refused.command).failed()
    expect("No space left" in result.out, f"the cause is not named: {result}")
    equal(refused.trace(), [], "runs of a job that could not be journalled")
    running.open()
    returned = eventually(lambda: master.runner("jobs.lookup_jid", jid), "the return that found the disk full")
    expect(returned["web1"].endswith("50000"), f"the return is not whole: {returned['web1'][:200]}")
