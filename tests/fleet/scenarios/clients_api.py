"""The HTTP API, with TLS and real accounts, as pepper and the example listener use it."""

import json
import sys
from pathlib import Path
from typing import Any

from harness.api import EVERYTHING, PASSWORD, Api, add_account
from harness.checks import becomes, equal, eventually, expect, has_fields
from harness.fleet import EVERYONE, Trio
from harness.process import Process
from harness.runner import scenario

# With Salt importable, as it is here, pepper would print through Salt's outputters and not as JSON.
PEPPER = """
import sys
sys.modules["salt"] = None
from pepper.script import Pepper
sys.exit(Pepper()())
"""

PEPPER_LIBRARY = """
import json, os, pepper
api = pepper.Pepper(os.environ["SALTAPI_URL"])
api.login(os.environ["SALTAPI_USER"], os.environ["SALTAPI_PASS"], "pam")
stream = api.req_stream("/events")
jid = api.local_async("web1", "test.echo", ["heard"])["return"][0]["jid"]
events = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith(b"data: "))
event = next(event for event in events if event["tag"] == f"salt/job/{jid}/ret/web1")
print(json.dumps([event["data"]["return"], api.lookup_jid(jid)["return"], api.req_get("/keys")["return"]["minions"]]))
"""


class Pepper:
    def __init__(self, fleet: Trio) -> None:
        add_account(fleet, "pat")
        api = Api(fleet, {"pat": EVERYTHING}, "pat", timeout=60)
        assert fleet.reference_python
        self.python = fleet.reference_python
        self.env = {"SALTAPI_URL": api.url, "SALTAPI_USER": "pat", "SALTAPI_PASS": PASSWORD, "SALTAPI_EAUTH": "pam"}
        self.env |= dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], str(api.certificate))

    def start(self, *words: str) -> Process:
        return Process([self.python, "-c", PEPPER, *words], self.env)

    def __call__(self, *words: str) -> Any:
        return self.start(*words).finish().ok().json()["return"]


@scenario("clients/pepper-commands", needs_reference=True)
def pepper_commands(fleet: Trio) -> None:
    pepper = Pepper(fleet)
    pinged = pepper("*", "test.ping")[0]
    equal({minion: full["ret"] for minion, full in pinged.items()}, dict.fromkeys(EVERYONE, True), "local")
    given = pepper("--run-uri", "-G", "role:db", "test.arg", "one", "size=2")[0]["db1"]["ret"]
    equal((given["args"], given["kwargs"]["size"]), (["one"], 2), "arguments, by way of /token and /run")
    shown = Process([pepper.python.with_name("pepper"), "--fail-any", "db1", "cmd.run", "echo no; exit 3"], pepper.env)
    equal((shown.finish().code, shown.output().split()), (3, ["db1:", "no"]), "--fail-any, with Salt's outputter")
    equal(pepper("--batch", "1", "web*", "test.ping"), [{"web1": True}, {"web2": True}], "local_batch")

    job = pepper("--client=local_async", "web1", "test.echo", "later")[0]
    equal(job["minions"], ["web1"], "the targets of local_async")
    lookup = ["--client=runner", "jobs.lookup_jid", f"jid={job['jid']}"]
    becomes(lambda: pepper(*lookup)[0]["data"]["return"], {"web1": "later"}, "the return, from a runner")
    polled = pepper.start("--fail-if-incomplete", "web1", "test.echo", "polled").finish().ok()
    equal(polled.json(), [{"web1": "polled"}], "a job that pepper polls for")

    since = fleet.bus.mark()
    for client, function in [("runner_async", "manage.present"), ("wheel_async", "minions.connected")]:
        tag = pepper(f"--client={client}", function)[0]["tag"]
        fleet.bus.wait(f"{tag}/ret", since, user="pat", **{"return": sorted(EVERYONE)})
    keys = pepper("--client=wheel", "key.list", "match=accepted")[0]["data"]
    has_fields(keys, {"success": True, "return": {"minions": sorted(EVERYONE)}}, "wheel")

    pepper.env["SALTAPI_PASS"] = "wrong"
    expect("Authentication denied" in pepper.start("*", "test.ping").finish().failed().err, "no refusal was shown")


@scenario("clients/pepper-events", needs_reference=True)
def pepper_events(fleet: Trio) -> None:
    pepper = Pepper(fleet)
    heard = Process([pepper.python, "-c", PEPPER_LIBRARY], pepper.env).finish().ok().json()
    equal(heard, ["heard", [{"web1": "heard"}], sorted(EVERYONE)], "the event, the stored return and the keys")


@scenario("clients/api-pam")
def pam_accounts(fleet: Trio) -> None:
    Process(["groupadd", "-f", "oncall"]).finish().ok()
    add_account(fleet, "kim", "--groups", "oncall")
    add_account(fleet, "lee")
    api = Api(fleet, {"oncall%": [{"G@role:web": ["test.*"]}]}, "kim", timeout=60)

    def status(token: str | None, target: str = "web1") -> int:
        return api.post("/", {"client": "local", "tgt": target, "fun": "test.ping"}, token or "")[0]

    token = api.login("kim")
    equal((status(token, "web*"), status(token, "*")), (200, 401), "inside and outside the group's rights")
    equal((api.login("kim", "wrong"), api.login("lee")), (None, None), "a wrong password, and a user without rights")
    for change, undo in [
        (["--expiredate", "1"], ["--expiredate", ""]),
        (["--lock"], ["--unlock"]),
        (["--groups", ""], ["--groups", "oncall"]),
    ]:
        Process(["usermod", *change, "kim"]).finish().ok()
        equal((status(token), api.login("kim")), (401, None), f"the old token and a new login after {change}")
        Process(["usermod", *undo, "kim"]).finish().ok()
        equal(status(token), 200, f"the token after {undo}")


@scenario("clients/http-listener-example")
def example_listener(fleet: Trio) -> None:
    add_account(fleet, "pat")
    api = Api(fleet, {"pat": ["@events"]}, "pat")
    example = Path(__file__).parents[3] / "examples" / "listeners" / "http_events.py"
    env = {"BRINE_USER": "pat", "BRINE_PASSWORD": PASSWORD, "SSL_CERT_FILE": str(api.certificate)}
    listener = Process([sys.executable, example, api.url, "shop/*"], env)
    eventually(lambda: "GET /events 200" in api.log.read_text(), "the listener to connect")
    fleet.master.runner("event.send", "shop/open", "{door: 1}")
    _number, tag, data = eventually(listener.output, "the event").split("\t")
    listener.kill()
    equal((tag, json.loads(data)["door"]), ("shop/open", 1), "what the listener printed")
