"""Headless Chromium, driven over the WebDriver protocol."""

import base64
import json
import os
import shutil
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from .checks import PATIENCE, Failure, eventually
from .fleet import Fleet
from .nodes import listening, ports
from .process import Process
from .relay import LOOPBACK

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1500,900",
]


class Browser:
    """It lasts for the present scenario."""

    def __init__(self, fleet: Fleet) -> None:
        port = next(ports)
        fleet.cleanup.callback(Process(["chromedriver", f"--port={port}"]).kill)
        eventually(lambda: listening(port), "chromedriver")
        flags = [*FLAGS, f"--user-data-dir={fleet.scratch / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0)]
        wanted = {
            "acceptInsecureCerts": True,
            "timeouts": {"implicit": PATIENCE * 500},
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "SEVERE"},
        }
        self._url = f"http://{LOOPBACK}:{port}/session"
        self._url += "/" + self._send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]

    def open(self, url: str) -> None:
        self._send("/url", {"url": url})

    def click(self, selector: str) -> None:
        self._send(f"{self._element(selector)}/click", {})

    def type(self, selector: str, text: str) -> None:
        self._send(f"{self._element(selector)}/clear", {})
        self._send(f"{self._element(selector)}/value", {"text": text})

    def text(self, selector: str) -> str:
        """What can be seen of an element."""
        return self._send(f"{self._element(selector)}/text")

    def errors(self) -> list[str]:
        """What the console has had since the last call."""
        return [entry["message"] for entry in self._send("/se/log", {"type": "browser"})]

    def photograph(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self._send("/screenshot")))

    def _element(self, selector: str) -> str:
        (handle,) = self._send("/element", {"using": "css selector", "value": selector}).values()
        return f"/element/{handle}"

    def _send(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        try:
            with urllib.request.urlopen(self._url + path, data, timeout=PATIENCE) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as error:
            raise Failure(f"{path} {body}: {json.load(error)['value']['message']}") from None
