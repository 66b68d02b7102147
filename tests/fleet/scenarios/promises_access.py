"""Other users of the master's host, and other programs on its local socket."""

import json
import signal
import subprocess
from pathlib import Path

from harness.aids import lines
from harness.checks import equal, eventually, expect, has_fields
from harness.fleet import Trio
from harness.process import Process, Result
from harness.runner import scenario

RULES = {
    "ann": ["test.ping", {"web*": ["test.echo", {"cmd.run": {"args": ["echo \\w+"]}}]}, {"@runner": ["jobs.active"]}],
    "deploy%": [{"G@role:db": ["grains.*"]}],
}

ZEROMQ_CLIENT = """
import json, sys
import msgpack, zmq

def ask(request):
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.connect(f"ipc://{sys.argv[1]}/master_bus.ipc")
    socket.send_multipart([b"brine/1", msgpack.packb(request)])
    while True:
        yield msgpack.unpackb(socket.recv())

events = ask({"op": "listen", "tags": ["salt/job/*/ret/web1"]})
assert next(events)["type"] == "listening"
run = ask({"op": "publish", "job": {"target": {"tgt": "web1"}, "calls": [{"fun": "test.echo", "arg": ["hi"]}]}})
print(json.dumps([next(run), next(run), next(run), next(events)]))
"""


def as_user(fleet: Trio, user: str, command: str, *words: str) -> Result:
    """The false SUDO_USER must count for nothing."""
    become = ["setpriv", "--reuid", user, "--regid", "nogroup", "--clear-groups"]
    program: list[str | Path] = [fleet.commands / command, "-c", fleet.master.home / "etc", "--out=json"]
    return Process([*become, *program, *words], {"SUDO_USER": "root"}).finish()


def reconfigure(fleet: Trio, **changes: object) -> None:
    fleet.master.configure(**changes)
    fleet.master.daemon.signal_family(signal.SIGHUP)


@scenario("promises/publisher-acl", disruptive=True)
def publisher_acl(fleet: Trio) -> None:
    def allowed(user: str, *words: str) -> bool:
        result = as_user(fleet, user, *words)
        expect(result.code == 0 or "may " in result.err, f"neither run nor refused: {result}")
        return result.code == 0

    for line in ["groupadd deploy", "useradd ann", "useradd -G deploy bob", "useradd eve"]:
        subprocess.run(line.split(), check=True)
    for folder in [fleet.home, *fleet.home.parents, fleet.commands, *fleet.commands.parents]:
        folder.chmod(folder.stat().st_mode | 0o011)
    as_user(fleet, "ann", "salt", "*", "test.ping").failed()
    fleet.cleanup.callback(reconfigure, fleet)
    reconfigure(fleet, publisher_acl=RULES)
    since = fleet.bus.mark()
    eventually(lambda: as_user(fleet, "ann", "salt", "*", "test.ping").code == 0, "the rules to hold")
    jid = fleet.bus.wait("salt/job/*/new", since, user="ann").data["jid"]
    others = fleet.master.publish("web1", "test.ping")

    for wanted, user, *words in [
        (True, "ann", "salt", "-G", "role:web", "test.echo", "x"),
        (False, "ann", "salt", "-G", "zone:east", "test.echo", "x"),
        (False, "ann", "salt", "-L", "web1,web9", "test.echo", "x"),
        (False, "ann", "salt", "web9", "test.echo", "x"),
        (False, "ann", "salt", "db1", "test.ping,test.echo", ",", "x"),
        (False, "ann", "salt", "-I", "db_password:d*", "test.ping"),
        (True, "ann", "salt", "web1", "cmd.run", "echo x"),
        (False, "ann", "salt", "web1", "cmd.run", "echo x; id"),
        (False, "ann", "salt", "web1", "cmd.run", "cmd=id"),
        (False, "ann", "salt", "web1", "cmd.run_all", "echo x"),
        (True, "ann", "salt-run", "jobs.active"),
        (True, "ann", "salt-run", "jobs.attach", jid),
        (False, "ann", "salt-run", "jobs.attach", others),
        (False, "ann", "salt-run", "jobs.list_jobs"),
        (False, "ann", "salt-run", "state.event"),
        (True, "bob", "salt", "db1", "grains.get", "role"),
        (False, "bob", "salt", "*", "grains.get", "role"),
        (False, "eve", "salt", "*", "test.ping"),
    ]:
        equal(allowed(str(user), *map(str, words)), wanted, f"whether {user} may {words}")
    subprocess.run(["gpasswd", "-d", "bob", "deploy"], check=True, capture_output=True)
    expect(not allowed("bob", "salt", "db1", "grains.get", "role"), "bob keeps the rights of a group that he has left")

    records = [json.loads(line) for line in lines(fleet.master.root / "var/log/salt/audit")]
    has_fields(next(record for record in records if record.get("jid") == jid), {"user": "ann", "minions": 3}, "audit")
    expect(any((record["user"], record["event"]) == ("eve", "refused") for record in records), "eve is not on record")


@scenario("promises/zeromq-client", needs_reference=True)
def zeromq_client(fleet: Trio) -> None:
    assert fleet.reference_python
    client = Process([fleet.reference_python, "-c", ZEROMQ_CLIENT, fleet.master.sock_dir])
    published, update, done, event = client.finish().ok().json()
    has_fields(published, {"type": "published", "minions": ["web1"]}, "the first reply")
    has_fields(update["update"]["ended"]["outcome"]["returned"], {"value": "hi", "retcode": 0}, "the return")
    equal(done, {"type": "done"}, "the last reply")
    has_fields(event["data"], {"jid": published["jid"], "return": "hi"}, "the event")
