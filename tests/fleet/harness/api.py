"""The HTTP API of a fleet's master."""

import json
import signal
import ssl
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from .checks import PATIENCE, eventually, expect
from .fleet import Fleet
from .nodes import Config, listening, ports
from .process import Process
from .relay import LOOPBACK

CLIENTS = ["local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"]
EVERYTHING = [".*", "@runner", "@wheel", "@jobs"]
PASSWORD = "pinch-of-5alt"


def add_account(fleet: Fleet, name: str, *options: str) -> None:
    """A real account with PASSWORD, for the present scenario."""
    hashed = Process(["openssl", "passwd", "-6", PASSWORD]).finish().ok().out.strip()
    Process(["useradd", "--no-create-home", "--password", hashed, *options, name]).finish().ok()
    fleet.cleanup.callback(lambda: Process(["userdel", name]).finish())


class Api:
    """`salt-api` with TLS and PAM, for the present scenario. `rights` must let `first_user` log in."""

    def __init__(self, fleet: Fleet, rights: Config, first_user: str, block: Config | None = None, **config: object):
        port, key = next(ports), fleet.scratch / "api.key"
        self.certificate = fleet.scratch / "api.crt"
        self.url = f"https://{LOOPBACK}:{port}"
        kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
        name = ["-subj", "/CN=api", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
        Process(["openssl", "req", "-x509", *kind, *name, "-keyout", key, "-out", self.certificate]).finish().ok()
        rest = {"host": LOOPBACK, "port": port, "ssl_crt": self.certificate, "ssl_key": key, **(block or {})}
        config |= {"rest_cherrypy": rest, "external_auth": {"pam": rights}, "netapi_enable_clients": CLIENTS}
        _reconfigure(fleet, config)
        fleet.cleanup.callback(_reconfigure, fleet, {})
        self.log: Path = fleet.scratch / "api.log"
        daemon = fleet.master.spawn("salt-api", "-l", "info", log=self.log)

        def ready() -> bool:
            expect(daemon.running, f"salt-api exited: {daemon.output()}")
            return listening(port) and self.login(first_user) is not None

        eventually(ready, "a login to the API")

    def post(self, path: str, body: object, token: str = "") -> tuple[int, Any]:
        headers = {"Content-Type": "application/json", "X-Auth-Token": token}
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), headers)
        context = ssl.create_default_context(cafile=self.certificate)
        try:
            with urllib.request.urlopen(request, timeout=PATIENCE, context=context) as answer:
                return answer.status, json.load(answer)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)

    def login(self, user: str, password: str = PASSWORD) -> str | None:
        status, answer = self.post("/login", {"username": user, "password": password, "eauth": "pam"})
        return answer["return"][0]["token"] if status == 200 else None


def _reconfigure(fleet: Fleet, changes: Config) -> None:
    fleet.master.configure(**changes)
    fleet.master.daemon.signal_family(signal.SIGHUP)
