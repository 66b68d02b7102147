"""The demo, services, local sockets, and fleets of both systems."""

import contextlib
import json
import socket
import urllib.error
import urllib.request

from machine import (
    DRIVE,
    HERE,
    LINUX,
    PROGRAM,
    ROOT,
    answer,
    by_id,
    changes,
    execute,
    mentions,
    on_linux,
    same,
    succeeded,
    wait_until,
    write,
)

CONFIG = on_linux(ROOT) / "conf"
MASTER_LOG = on_linux(ROOT) / "var/log/brine/master"
SOCKETS = on_linux(ROOT) / "var/run/brine"


def state_of(machine, service):
    rows = [line.split() for line in machine.wine("sc", "query", service).stdout.splitlines()]
    return next((row[-1] for row in rows if row[:1] == ["STATE"]), None)


def switch(machine, verb, service, state):
    succeeded(machine.wine("sc", verb, service))
    wait_until(lambda: state_of(machine, service) == state, f"{service} to be {state}")


def await_minion(command, minion):
    wait_until(lambda: "true" in command("exec", minion, "test.ping", "--out=json").stdout, f"{minion} to answer")


def test_demo(machine):
    mentions(succeeded(machine.brine("demo")), "Nothing changed", "-An edit made by hand.", "Stopped the fleet")


def test_salt_names(machine):
    for _ in range(2):
        succeeded(machine.brine("links", r"C:\work\bin"))
    ran = machine.wine(r"C:\work\bin\salt-call.exe", "--local", "--out=json", "config.get", "pki_dir")
    same(answer(ran)["local"], r"C:\ProgramData\Salt Project\Salt\conf\pki\minion")


def test_a_windows_minion_as_a_service_of_a_linux_master(machine):
    def master(*words):
        return execute([machine.linux, *words, "-c", LINUX])

    def run(*words):
        return answer(master("exec", "win", "--out=json", "-t", "60", *words))["win"]

    roots = {"file_roots": {"base": [str(HERE / "tree"), str(LINUX / "more")]}}
    roots["pillar_roots"] = {"base": [str(HERE / "pillar")]}
    write(LINUX / "master", {"root_dir": str(LINUX), "interface": "127.0.0.1", **roots})
    write(LINUX / "more/odd/a:b", "")
    write(LINUX / "more/_grains/own.py", "def own():\n    return {'own': 1}\n")
    machine.start(machine.linux, "master", "-c", LINUX)
    wait_until(lambda: master("run", "manage.up").returncode == 0, "the master")
    succeeded(master("check"))

    succeeded(machine.brine("minion", "--install-service"))
    try:
        same(state_of(machine, "brine-minion"), "STOPPED")
        fingerprint = answer(master("key", "-f", "master.pub", "--out=json"))["local"]["master.pub"]
        token = succeeded(master("key", "--gen-token")).split()[0]
        enrolment = ["--master", "127.0.0.1", "--id", "win", "--fingerprint", fingerprint, "--token", token]
        mentions(succeeded(machine.brine("bootstrap", *enrolment)), "started brine-minion")
        same(state_of(machine, "brine-minion"), "RUNNING")
        await_minion(master, "win")
        succeeded(machine.brine("doctor"))

        same(set(changes(by_id(run("state.apply", "mixed")))), {"greeting", "site", "announce", "setting"})
        same((DRIVE / "work/greeting.txt").read_bytes(), b"Hello from Windows\r\n")
        mentions(machine.wine("reg", "query", r"HKLM\SOFTWARE\Mixed").stdout, "from pillar")
        same(changes(by_id(answer(machine.brine("call", "--out=json", "state.apply", "mixed"))["local"])), {})
        mentions(run("state.single", "file.recurse", "C:/work/odd", "source=salt://odd"), "a:b", "not supported")
        succeeded(master("cp", "win", str(HERE / "tree/files/site/index.html"), "C:\\work\\"))
        assert (DRIVE / "work/index.html").is_file()
        same(run("cmd.run", "echo 한글", "windows_codepage=949"), "한글")

        # A job outlives the daemon that it restarts, and one that is killed is accounted for.
        pid = on_linux(ROOT) / "var/run/brine-minion.pid"
        before = pid.read_text()
        same(run("service.restart", "brine-minion"), True)
        assert pid.read_text() != before
        write(DRIVE / "work/spin.bat", "@echo off\r\necho x>C:\\work\\started\r\n:again\r\ngoto again\r\n")
        jid = succeeded(master("exec", "win", "--async", "cmd.run", r"C:\work\spin.bat")).split()[-1]
        wait_until((DRIVE / "work/started").exists, "the job to start")
        same([job["jid"] for job in run("saltutil.running")], [jid])
        run("saltutil.kill_job", jid)
        wait_until(lambda: "killed" in master("run", "jobs.lookup_jid", jid).stdout, "the job to count as killed")

        switch(machine, "stop", "brine-minion", "STOPPED")
        assert not pid.exists()
        switch(machine, "start", "brine-minion", "RUNNING")
        await_minion(master, "win")
    finally:
        succeeded(machine.brine("minion", "--remove-service"))
    same(state_of(machine, "brine-minion"), None)


def test_a_linux_minion_of_a_windows_master(machine):
    def run(*words):
        return answer(machine.brine("exec", "lin", "--out=json", "-t", "60", *words))["lin"]

    write(CONFIG / "master", {"interface": "127.0.0.1", "pillar_roots": {"base": [f"Z:{HERE}/pillar"]}})
    write(LINUX / "minion", {"root_dir": str(LINUX), "id": "lin", "master": "127.0.0.1", "acceptance_wait_time": 1})
    master = machine.start_on_windows("master")
    machine.start(machine.linux, "minion", "-c", LINUX)
    wait_until(lambda: "lin" in machine.brine("key", "-l", "pre").stdout, "the minion's key")
    succeeded(machine.brine("key", "-y", "-a", "lin"))
    await_minion(machine.brine, "lin")

    same(set(changes(by_id(run("state.apply", "mixed")))), {"greeting", "site", "announce"})
    same((LINUX / "greeting.txt").read_bytes(), b"Hello from Linux\n")
    same((LINUX / "site/index.html").read_text(), "<h1>Shop</h1>\n")
    write(on_linux(ROOT) / "srv/salt/files/greeting.jinja", "{{ pillar['motto'] }}\n")
    same(set(changes(by_id(run("state.apply", "mixed")))), {"greeting", "announce"})
    same((LINUX / "greeting.txt").read_text(), "from pillar\n")
    succeeded(machine.brine("cp", "lin", r"C:\windows\win.ini", "/tmp/linux/"))
    succeeded(machine.brine("cp", "--chunked", "lin", rf"{ROOT}\srv\salt\files", "/tmp/linux"))
    assert (LINUX / "win.ini").is_file() and (LINUX / "files/site/index.html").is_file()
    mentions(succeeded(machine.brine("run", "state.orchestrate", "orchestration")), "Succeeded: 1")
    succeeded(machine.brine("doctor", "master"))

    # Windows would find a file, and so a key, under another spelling of its name.
    same([run("cp.get_file_str", f"salt://{name}") for name in ("FILES/greeting.jinja", "Mixed.sls")], [False, False])
    for name in ("LIN", "lin.", "lin:stream"):
        write(LINUX / "twin/minion", {"root_dir": str(LINUX), "id": name, "master": "127.0.0.1", "auth_timeout": 1})
        assert execute([machine.linux, "call", "-c", LINUX / "twin", "test.ping"]).returncode != 0, name
        wait_until(lambda name=name: f"'{name}' cannot name" in MASTER_LOG.read_text(), f"the refusal of {name}")

    master.kill()
    master.wait()
    machine.start_on_windows("master")
    await_minion(machine.brine, "lin")
    jobs = answer(machine.brine("run", "jobs.list_jobs", "--out=json")).values()
    same([job["Function"] for job in jobs].count("state.apply"), 2)


def test_automation_and_the_api_on_postgresql(machine):
    def post(body):
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request("http://127.0.0.1:8000/run", json.dumps(body).encode(), headers)
        with contextlib.suppress(urllib.error.URLError), urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)["return"]

    postgres = HERE.parent / "tools/postgres"
    url = succeeded(execute([postgres, "start", LINUX / "database"])).strip()
    write(CONFIG / "passwords", "ada:secret\n")
    write(on_linux(ROOT) / "srv/salt/react.sls", "note: {local.file.touch: [{tgt: win}, {arg: [C:/work/reacted]}]}")
    logins = {"^filename": rf"{ROOT}\conf\passwords", "^hashtype": "plaintext", "ada": ["test.*"]}
    settings = {
        "store": url,
        "reactor": [{"shop/tick": ["salt://react.sls"]}],
        "rest_cherrypy": {"host": "127.0.0.1", "port": 8000, "disable_ssl": True},
        "netapi_enable_clients": ["local"],
        "external_auth": {"file": logins},
    }
    write(CONFIG / "master", {"interface": "127.0.0.1", "auto_accept": True, **settings})
    write(CONFIG / "minion", {"id": "win", "master": "127.0.0.1"})
    try:
        for daemon in ("master", "minion", "api"):
            machine.start_on_windows(daemon)
        await_minion(machine.brine, "win")
        command = {"client": "local", "tgt": "win", "fun": "test.echo", "arg": ["한글"]}
        login = {"username": "ada", "password": "secret", "eauth": "file"}
        same(wait_until(lambda: post(command | login), "the API"), [{"win": "한글"}])
        tick = {"function": "event.send", "args": ["shop/tick"], "seconds": 2, "run_on_start": True}
        write(CONFIG / "minion.d/tick.conf", {"schedule": {"tick": tick}})
        wait_until((DRIVE / "work/reacted").exists, "a new schedule to set off a reaction")
        succeeded(machine.brine("call", "schedule.disable"))
    finally:
        execute([postgres, "stop", LINUX / "database"])


def test_local_sockets_want_their_token(machine):
    def greeted(port, token):
        with socket.create_connection(("127.0.0.1", int(port)), timeout=30) as caller:
            caller.sendall(token.encode())
            return caller.makefile("rb").read(64).decode()

    write(CONFIG / "master", {"interface": "127.0.0.1", "auto_accept": True})
    write(CONFIG / "minion", {"id": "win", "master": "127.0.0.1"})
    master = machine.start_on_windows("master")
    machine.start_on_windows("minion")
    await_minion(machine.brine, "win")
    endpoints = {path: path.read_text().split()[1:] for path in SOCKETS.glob("*/*.ipc")}
    same({path.parent.name for path in endpoints}, {"master", "minion"})
    for path, (port, token, proof) in endpoints.items():
        same((greeted(port, "0" * 64), greeted(port, proof), greeted(port, token)), ("", "", proof))
        # Wine turns an access list into a mode.
        same(path.stat().st_mode & 0o007, 0)

    # Whoever takes the port of a master that has died cannot pose as it.
    master.kill()
    master.wait()
    write(CONFIG / "master.d/others.conf", {"publisher_acl": {"ada": ["test.ping"]}})
    mentions(machine.brine("master").stderr, "publisher_acl", "not supported on Windows")
    with socket.create_server(("127.0.0.1", 0)) as impostor:
        for path, (_, token, proof) in endpoints.items():
            if path.parent.name == "master":
                write(path, f"brine-socket-1 {impostor.getsockname()[1]} {token} {proof}\n")
        command = machine.start_on_windows("exec", "win", "test.ping")
        impostor.settimeout(60)
        with impostor.accept()[0] as caller:
            heard = caller.makefile("rb")
            heard.read(64)
            caller.sendall(b"0" * 64)
            same(heard.read(), b"")
        assert command.wait() != 0


def test_service_states(machine):
    def service(function, **more):
        return {"it": (f"service.{function}", {"name": "trial", **more})}

    def start_type():
        query = machine.wine("reg", "query", r"HKLM\SYSTEM\CurrentControlSet\Services\trial", "/v", "Start")
        return {"0x2": "auto", "0x3": "manual", "0x4": "disabled"}[query.stdout.split()[-1]]

    def look():
        return state_of(machine, "trial"), start_type()

    write(CONFIG / "minion", {"id": "win", "master": "127.0.0.1"})
    made = machine.call("service.create", "trial", PROGRAM, "minion --service", "display_name=A trial")
    try:
        same(
            (made["BinaryPath"], made["StartType"], made["Status"]),
            (f'"{PROGRAM}" minion --service', "Manual", "Stopped"),
        )
        same(machine.converge(service("running", enable=True), look), {"it": {"trial": True}})
        same(look(), ("RUNNING", "auto"))
        pid = on_linux(ROOT) / "var/run/brine-minion.pid"
        before = pid.read_text()
        watching = service("running", watch=[{"test": "edit"}], timeout=60)
        same(changes(machine.apply({"edit": ("test.succeed_with_changes", {}), **watching}))["it"], {"trial": True})
        assert pid.read_text() != before
        same(set(changes(machine.apply(service("dead", enable=False)))), {"it"})
        same(look(), ("STOPPED", "disabled"))
        mentions(machine.apply(service("running"))["it"]["comment"], "is disabled")

        write(DRIVE / "work/minion", "id: [")
        broken = {"bin_path": PROGRAM, "exe_args": r"minion --service -c C:\work", "start_type": "manual"}
        found = machine.calls(
            modified=("service.modify", {"name": "trial", **broken}),
            names=("service.get_service_name", {}),
            all=("service.get_all", {}),
            started=("service.start", {"name": "trial"}),
        )
        same((found["modified"]["StartType"], found["names"]["A trial"]), ("Manual", "trial"))
        assert "trial" in found["all"]
        mentions(found["started"], "trial", "code 1")
        same(set(changes(machine.apply(service("disabled")))), {"it"})
        same(look(), ("STOPPED", "disabled"))
    finally:
        machine.wine("sc", "stop", "trial")
        same(machine.call("service.delete", "trial"), True)
    same(state_of(machine, "trial"), None)
