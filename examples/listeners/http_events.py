#!/usr/bin/env python3
"""Prints a master's events over HTTP, and carries on where it was after any break.

BRINE_USER=ann BRINE_PASSWORD=... ./http_events.py https://master:8000 'salt/job/*/ret/*'
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen


def log_in(url: str) -> str:
    form = {
        "username": os.environ["BRINE_USER"],
        "password": os.environ["BRINE_PASSWORD"],
        "eauth": os.environ.get("BRINE_EAUTH", "pam"),
    }
    with urlopen(f"{url}/login", urlencode(form).encode(), timeout=60) as answer:
        return str(answer.headers["X-Auth-Token"])


def messages(url: str, tags: list[str], last: str) -> Iterator[dict[str, str]]:
    headers = {"X-Auth-Token": log_in(url), "Last-Event-ID": last}
    with urlopen(Request(f"{url}/events?{urlencode({'tag': tags}, True)}", headers=headers), timeout=90) as stream:
        fields: dict[str, str] = {}
        for line in stream:
            name, _, value = line.decode().rstrip("\n").partition(": ")
            fields[name] = value
            if line == b"\n":
                yield fields
                fields = {}


def main(url: str, *tags: str) -> None:
    last = ""
    while True:
        try:
            for message in messages(url, list(tags or ["*"]), last):
                last = message["id"]
                if "data" in message:
                    event = json.loads(message["data"])
                    # The tag brine/gap says that events may have been missed.
                    print(last, event["tag"], json.dumps(event["data"]), sep="\t", flush=True)
        except (OSError, HTTPException) as error:
            if isinstance(error, HTTPError) and error.code in (400, 401, 403):
                sys.exit(str(error))
            print(error, file=sys.stderr)
        time.sleep(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
