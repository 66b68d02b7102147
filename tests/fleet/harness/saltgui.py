"""SaltGUI, served from its own files, in a real browser."""

import argparse
import tempfile
from pathlib import Path

from . import sandbox
from .api import EVERYTHING, PASSWORD, Api, add_account
from .browser import Browser
from .checks import Failure, brief, equal, eventually, poll
from .fleet import EVERYONE, Trio

PAGES = {
    "minions": [*EVERYONE, "accepted", "3008"],
    "keys": [*EVERYONE, "newcomer", "unaccepted"],
    "jobs": ["test.echo", "2 successes"],
    "grains": [*EVERYONE, " grains"],
    "grains-minion?minionid=db1": ["zone", "east"],
    "pillars": [*EVERYONE, " pillars"],
    "pillars-minion?minionid=db1": ["db_password"],
    "schedules": [*EVERYONE, "no schedules"],
    "beacons": [*EVERYONE, "no beacons"],
    "mine": [*EVERYONE],
    "nodegroups": ["eastweb", "web1"],
    "highstate": [*EVERYONE, "state.apply"],
    "orchestrations": ["roll"],
    "reactors": ["fleet/deploy/*"],
    "events": ["missed event"],
    "issues": ["newcomer"],
    "options": ["pat"],
}
"""What each page must come to show."""


def tour(fleet: Trio, checkout: Path, shots: Path | None) -> list[str]:
    """Returns the steps that did not show what they should."""
    add_account(fleet, "pat")
    files = {"app": checkout / "saltgui" / "index.html", "static": checkout / "saltgui" / "static"}
    api = Api(fleet, {"pat": EVERYTHING}, "pat", files, timeout=60, auto_accept=False)
    fleet.state("top.sls", "base: {'*': [greeting]}")
    fleet.state("greeting.sls", "greet: test.succeed_with_changes")
    fleet.state("roll.sls", "ping: {salt.function: [{name: test.ping}, {tgt: '*'}]}")
    fleet.master.salt("*", "state.apply")
    fleet.guest("newcomer").launch()
    eventually(lambda: fleet.master.keys()["minions_pre"], "the newcomer's key")
    browser, complaints = Browser(fleet), []

    def require(name: str, selector: str, words: list[str]) -> None:
        shown = poll(lambda: all(word in browser.text(selector) for word in words), 30)
        # SaltGUI looks for optional files, such as a message of the day.
        errors = [error for error in browser.errors() if "status of 404" not in error]
        if shots:
            browser.photograph(shots / f"{name}.png")
        if errors or not shown:
            complaints.append(name)
            print(f"FAIL {name}: wanted {words} in {brief(browser.text(selector))}; console: {errors}", flush=True)
        else:
            print(f"ok   {name}", flush=True)

    def run(target: str, command: str, words: list[str]) -> None:
        browser.click("#button-manual-run")
        browser.type("#target", target)
        browser.type("#command", command)
        browser.click("#run-command")
        require(f"run-{command.split()[0]}", "#popup-output", words)
        browser.click("#cmd-close-button")

    browser.open(api.url)
    browser.type("#username", "pat")
    browser.type("#password", PASSWORD)
    browser.click("#login-button")
    require("login", "#page-minions", sorted(EVERYONE))
    run("web*", "test.echo from-the-browser", ["web1", "web2", "from-the-browser"])
    run("db1", "state.apply", ["greet", "succeeded"])
    run("", "runners.manage.up", sorted(EVERYONE))
    # SaltGUI 7dfdccb fails in its own sorting when it has several help texts or several SLS files to list.
    run("", "runners.doc.wheel minions", ["minions.connected"])
    for name in ["top.sls", "greeting.sls"]:
        (fleet.master.states / name).unlink()
    for place, words in PAGES.items():
        page, _, query = place.partition("?")
        browser.open(f"{api.url}/?{query}#{page}" if query else f"{api.url}/#{page}")
        if page == "events":
            # It starts paused, and then only counts what arrives.
            poll(lambda: fleet.master.reached("db1") and "missed event" in browser.text("#page-events"), 30)
        require(page, f"#page-{page}", words)
    jid = fleet.master.publish("web1", "test.echo", "looked-up")
    browser.open(f"{api.url}/?id={jid}#job")
    require("job", "#page-job", ["web1", "looked-up"])
    run("newcomer", "wheel.key.accept", ["newcomer"])
    equal(fleet.master.keys()["minions_pre"], [], "pending keys after one was accepted in the browser")
    return complaints


def main() -> int:
    parser = argparse.ArgumentParser(description="Uses SaltGUI in headless Chromium.")
    parser.add_argument("--bin", type=sandbox.directory, required=True, metavar="DIR", help="the commands to test")
    parser.add_argument("--shots", type=sandbox.directory, metavar="DIR", help="keep a screenshot of each step here")
    parser.add_argument("checkout", type=sandbox.directory, help="a checkout of SaltGUI")
    args = parser.parse_args()
    sandbox.enter([args.bin], [args.checkout], [args.shots] if args.shots else [])
    fleet = Trio(args.bin, Path(tempfile.mkdtemp(prefix="fleet-", dir="/tmp")), None)
    try:
        fleet.boot()
        fleet.begin()
        complaints = tour(fleet, args.checkout, args.shots)
    except Failure as failure:
        complaints = [str(failure)]
    finally:
        fleet.end()
        fleet.close()
    print(*complaints, "failed" if complaints else "passed", sep="\n")
    return 1 if complaints else 0
