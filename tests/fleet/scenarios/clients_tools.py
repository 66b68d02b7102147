"""Tools that people already use, unmodified: testinfra and ansible-core. Both are installed beside the reference."""

import json
import shutil
import subprocess
from pathlib import Path
from typing import Any

from harness.checks import equal, expect, has_fields
from harness.fleet import Trio
from harness.nodes import write
from harness.process import ENVIRONMENT, Process, Result
from harness.runner import scenario

TESTINFRA = """
import json, sys
import testinfra

host, config = testinfra.get_host("local://"), sys.argv[1]
print(json.dumps([
    host.salt("test.ping", config=config),
    host.salt("grains.item", ["role", "zone"], config=config),
    host.salt("config.get", "app:port", config=config),
    host.salt("test.echo", "two words", local=True, config=config),
    host.salt("cmd.run_all", "echo out", config=config)["stdout"],
    host.salt("grains.get", "id"),
]))
"""

# Ansible would evaluate the first, and read the rest as other types or trip over them.
AWKWARD = ["{{ 6 * 7 }} {% if", "0644", "yes", "1e3", "", "é \U0001f9c2 \x85 '\"\\", "a: b\n  - c\n\n" + "long " * 40]


@scenario("clients/testinfra", needs_reference=True)
def testinfra(fleet: Trio) -> None:
    assert fleet.reference_python
    env = {"PATH": f"{fleet.commands}:{ENVIRONMENT['PATH']}", "SALT_CONFIG_DIR": str(fleet.db1.home / "etc")}
    answers = Process([fleet.reference_python, "-c", TESTINFRA, fleet.web1.home / "etc"], env).finish().ok().json()
    equal(answers, [True, {"role": "web", "zone": "east"}, 8080, "two words", "out", "db1"], "what host.salt() gave")


def spelt(value: object) -> str:
    """For a command line, which is read as YAML: that has no surrogate pairs, and takes U+0085 for a line's end."""
    return json.dumps(value, ensure_ascii=False).replace("\x85", "\\x85")


def attempt(fleet: Trio, *args: str) -> Result:
    """A masterless call with ansible-core on its PATH, and the master's state tree as its own."""
    assert fleet.reference_python
    env = {"PATH": f"{ENVIRONMENT['PATH']}:{fleet.reference_python.parent}"}
    return fleet.web1.attempt("--local", f"--file-root={fleet.master.states}", *args, env=env)


def call(fleet: Trio, *args: str) -> Any:
    return attempt(fleet, *args).ok().json()["local"]


def apply(fleet: Trio, *args: str) -> dict[str, Any]:
    """The results of ansible.sls, by id."""
    results = attempt(fleet, "state.apply", "ansible", *args).json()["local"]
    expect(isinstance(results, dict), f"the states did not compile: {results}")
    return {result["__id__"]: result for result in results.values()}


def verdicts(results: dict[str, Any]) -> dict[str, tuple[object, bool]]:
    return {name: (result["result"], bool(result["changes"])) for name, result in results.items()}


@scenario("clients/ansible-functions", needs_reference=True)
def ansible_functions(fleet: Trio) -> None:
    if not shutil.which("ansible-playbook", path=ENVIRONMENT["PATH"]):
        absent = fleet.web1.attempt("ansible.call", "ping").failed()
        expect("ansible-core is not installed" in absent.out + absent.err, str(absent))
    equal(call(fleet, "ansible.builtin.ping"), {"ping": "pong"}, "a module's result")
    facts = {"texts": AWKWARD, "nested": {"number": 1.5, "none": None, "flag": True}}
    equal(call(fleet, "ansible.call", "set_fact", spelt(facts))["ansible_facts"], facts, "the values that arrived")
    has_fields(call(fleet, "ansible.call", "command", "echo {{x}}"), {"output": "{{x}}", "changed": True}, "a command")

    made = fleet.scratch / "made"
    checked = call(fleet, "ansible.call", "file", f"path={made}", "state=directory", "test=True")
    expect(checked["changed"] and not made.exists(), f"check mode gave {checked}")
    failed = attempt(fleet, "ansible.call", "fail", "msg=refused").failed().json()["local"]
    has_fields(failed, {"failed": True, "Error": "refused"}, "a failure")
    unknown = attempt(fleet, "ansible.call", "no_such_module").failed()
    expect("no_such_module" in unknown.out + unknown.err, str(unknown))

    write(fleet.scratch / "site.yml", "- {hosts: all, gather_facts: false, tasks: [debug: {msg: '{{ said }}'}]}\n")
    hosts = write(fleet.scratch / "hosts", "[web]\nhere ansible_connection=local\n")
    variables = f"extra_vars={spelt({'said': AWKWARD})}"
    report = call(fleet, "ansible.playbooks", "site.yml", f"rundir={fleet.scratch}", "inventory=hosts", variables)
    equal(report["plays"][0]["tasks"][0]["hosts"]["here"]["msg"], AWKWARD, "the variables that arrived")
    equal((report["stats"]["here"]["ok"], report["retcode"]), (1, 0), "the playbook's figures")

    equal(call(fleet, "ansible.targets", str(hosts))["web"], {"hosts": ["here"]}, "the inventory's group")
    found = {"site.yml": {"fullpath": str(fleet.scratch / "site.yml"), "custom_inventory": str(hosts)}}
    equal(call(fleet, "ansible.discover_playbooks", str(fleet.scratch)), {str(fleet.scratch): found}, "the playbooks")
    equal(call(fleet, "ansible.list", "*.ping"), ["builtin.ping"], "the modules")
    expect("data" in call(fleet, "ansible.help", "ping")["options"], "the manual of ping lacks its option")


def commit(repository: Path) -> None:
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Add a playbook"]):
        subprocess.run(["git", "-C", repository, *words], check=True, capture_output=True)


@scenario("clients/ansible-states", needs_reference=True)
def ansible_states(fleet: Trio) -> None:
    out = fleet.scratch / "out"
    out.mkdir()
    playbook = """
        - name: site
          hosts: localhost
          gather_facts: false
          tasks:
            - {name: folders, file: {path: '{{ out }}/{{ item }}', state: directory}, loop: [a, b, c]}
            - {name: folders, file: {path: '{{ out }}/d', state: directory}}
            - {name: never, command: 'false', when: false}
            - {name: look, command: 'true', changed_when: false}
            - {block: [fail: {}], rescue: [debug: {}]}
            - {name: forgiven, fail: {}, ignore_errors: true}
        """
    write(fleet.scratch / "repository" / "site.yml", playbook)
    commit(fleet.scratch / "repository")
    states = """
        modules:
          ansible.call:
            - copy: [dest: OUT/text, content: hello]
            - file:link: {path: OUT/link, src: /dev/null, state: link, follow: false}
        playbook:
          ansible.playbooks:
            - name: site.yml
            - git_repo: SCRATCH/repository
            - rundir: SCRATCH/checkout
            - ansible_kwargs: {extra_vars: {out: OUT}}
        """
    fleet.state("ansible.sls", states.replace("OUT", str(out)).replace("SCRATCH", str(fleet.scratch)))

    equal(verdicts(apply(fleet, "test=True")), {"modules": (None, True), "playbook": (None, True)}, "a dry run")
    expect(not any(out.iterdir()) and not (fleet.scratch / "checkout").exists(), "a dry run wrote")
    results = apply(fleet)
    equal(verdicts(results), {"modules": (True, True), "playbook": (True, True)}, "the first run")
    equal(list(results["modules"]["changes"]), ["copy", "file:link"], "the modules that changed something")
    tasks = results["playbook"]["changes"]["site"]
    equal(list(tasks), ["folders", "folders #2"], "the tasks that changed something")
    equal([entry["item"] for entry in tasks["folders"]["localhost"]], ["a", "b", "c"], "the loop's items")
    equal(verdicts(apply(fleet)), {"modules": (True, False), "playbook": (True, False)}, "the second run")

    (out / "b").rmdir()
    results = apply(fleet, "test=True")
    equal(verdicts(results), {"modules": (True, False), "playbook": (None, True)}, "a dry run after drift")
    equal([entry["item"] for entry in results["playbook"]["changes"]["site"]["folders"]["localhost"]], ["b"], "drift")
    expect(not (out / "b").exists(), "check mode wrote")


@scenario("clients/ansible-failures", needs_reference=True)
def ansible_failures(fleet: Trio) -> None:
    playbook = """
        - hosts: localhost
          gather_facts: false
          tasks:
            - {name: first, command: touch SCRATCH/first}
            - {name: each, command: 'test {{ item }} = good', loop: [bad, good, worse]}
        """
    write(fleet.scratch / "failing.yml", playbook.replace("SCRATCH", str(fleet.scratch)))
    write(fleet.scratch / "broken.yml", "- hosts: [")
    states = """
        failing: {ansible.playbooks: [name: SCRATCH/failing.yml]}
        broken: {ansible.playbooks: [name: SCRATCH/broken.yml]}
        modules: {ansible.call: [{command: ['false']}, {shell: [touch SCRATCH/after]}]}
        """
    fleet.state("ansible.sls", states.replace("SCRATCH", str(fleet.scratch)))

    dry = verdicts(apply(fleet, "test=True"))
    equal((dry["failing"], dry["modules"]), ((None, True), (None, True)), "commands in check mode")
    expect(not (fleet.scratch / "first").exists(), "a command ran in check mode")
    results = apply(fleet)
    equal(verdicts(results), {"failing": (False, True), "broken": (False, False), "modules": (False, True)}, "the run")
    said = results["failing"]["comment"]
    expect("bad:" in said and "worse:" in said and "good:" not in said, f"not each failed item is named: {said}")
    expect("broken.yml" in results["broken"]["comment"], "the broken playbook is not named")
    expect((fleet.scratch / "after").exists(), "a failed module kept the next from running")
