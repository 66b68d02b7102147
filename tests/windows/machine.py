"""A Windows host under Wine, beside the Linux host that it runs on."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
WINE = Path("/usr/lib/wine")
PREFIX = Path("/tmp/wine")
DRIVE = PREFIX / "drive_c"
# With a space, as real ones have.
PROGRAM = r"C:\Program Files\brine\brine.exe"
ROOT = r"C:\ProgramData\brine"
LINUX = Path("/tmp/linux")
PATIENCE = 90


def on_linux(path):
    return DRIVE / path[3:].replace("\\", "/")


def wait_until(holds, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.1)
    return found


def write(path, contents):
    """Text as it is, and anything else as JSON, which is YAML too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((contents if isinstance(contents, str) else json.dumps(contents, ensure_ascii=False)).encode())


def same(found, expected):
    assert found == expected, f"found {found!r}, expected {expected!r}"


def mentions(text, *parts):
    assert all(part in str(text) for part in parts), f"{text!r} lacks one of {parts}"


def by_id(results):
    assert isinstance(results, dict), results
    return {result["__id__"]: result for result in results.values()}


def changes(results):
    """The changes of a state run by id, once nothing in it has failed."""
    failed = {name: result["comment"] for name, result in results.items() if result["result"] is False}
    assert not failed, failed
    return {name: result["changes"] for name, result in results.items() if result["changes"]}


def execute(command, env=None):
    # Files, since whatever Wine starts on the way would keep a pipe open.
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": err}
        code = subprocess.run(command, env=env, timeout=2 * PATIENCE, check=False, **streams).returncode
        texts = [stream.seek(0) or stream.read().decode(errors="replace") for stream in (out, err)]
    return subprocess.CompletedProcess(command, code, *texts)


def succeeded(ran):
    assert ran.returncode == 0, f"{ran.args} ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}"
    return ran.stdout


def answer(ran):
    try:
        return json.loads(ran.stdout)
    except ValueError:
        raise AssertionError(f"{ran.args} ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}") from None


class Machine:
    def __init__(self, exe, linux):
        self.linux, self.daemons = linux, []
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": "/root",
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(PREFIX),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
        }
        succeeded(self.wine("wineboot", "-i"))
        gcc, system = "x86_64-w64-mingw32-gcc", DRIVE / "windows/system32"
        succeeded(execute([gcc, "-shared", "-o", system / "bcryptprimitives.dll", HERE / "programs/prng.c"]))
        powershell = system / "WindowsPowerShell/v1.0/powershell.exe"
        succeeded(execute([gcc, "-municode", "-o", powershell, HERE / "programs/powershell.c"]))
        succeeded(execute([gcc, "-o", system / "bytes.exe", HERE / "programs/bytes.c"]))
        on_linux(PROGRAM).parent.mkdir()
        shutil.copy(exe, on_linux(PROGRAM))
        succeeded(self.wine("winecfg", "-v", "win10"))
        # Services start only in a later session than the one that made the prefix, and last only while it does.
        succeeded(execute([WINE / "wineserver", "-w"], self.env))
        succeeded(execute([WINE / "wineserver", "-p"], self.env))
        succeeded(self.wine("wineboot"))

    @contextlib.contextmanager
    def fresh(self):
        """For one test: the default root holds only the tree, and `C:\\work` is empty."""
        shutil.copytree(HERE / "tree", on_linux(ROOT) / "srv/salt")
        (DRIVE / "work").mkdir()
        try:
            yield
        except Exception:
            for log in (log for root in (on_linux(ROOT), LINUX) for log in root.glob("var/log/brine/m*")):
                print(f"--- {log.name}\n{log.read_text()[-3000:]}")
            raise
        finally:
            while self.daemons:
                daemon = self.daemons.pop()
                daemon.kill()
                daemon.wait()
            for folder in (on_linux(ROOT), DRIVE / "work", LINUX):
                shutil.rmtree(folder, ignore_errors=True)

    def wine(self, *words, **env):
        return execute([WINE / "wine64", *words], self.env | env)

    def brine(self, *words, **env):
        return self.wine(PROGRAM, *words, **env)

    def start(self, *command):
        self.daemons.append(
            subprocess.Popen(
                command, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        )
        return self.daemons[-1]

    def start_on_windows(self, *words):
        return self.start(WINE / "wine64", PROGRAM, *words)

    def call(self, *words, **env):
        return answer(self.brine("call", "--local", "--out=json", *words, **env))["local"]

    def refusal(self, *words):
        ran = self.brine("call", "--local", *words)
        assert ran.returncode != 0, f"{words} succeeded: {ran.stdout}"
        return ran.stdout + ran.stderr

    def apply(self, states, *words, **env):
        """`states` has a function and its arguments for each id."""
        sls = {name: {function: [dict([pair]) for pair in args.items()]} for name, (function, args) in states.items()}
        write(on_linux(ROOT) / "srv/salt/trial.sls", "#!yaml\n" + json.dumps(sls, ensure_ascii=False))
        return by_id(self.call("state.apply", "trial", *words, **env))

    def converge(self, states, look):
        """A dry run foresees the changes and leaves `look` as it is, a real one makes them, and another finds none."""
        before = look()
        foreseen = self.apply(states, "test=True")
        same(look(), before)
        made = changes(self.apply(states))
        same({name for name, result in foreseen.items() if result["result"] is None} & set(made), set(made))
        same(changes(self.apply(states)), {})
        return made

    def calls(self, **calls):
        """Several calls in one process, which Wine is slow to start. Each is a function and its named arguments."""
        states = {name: ("module.run", {function: [args]}) for name, (function, args) in calls.items()}
        results = self.apply(states)
        return {name: results[name]["changes"].get(calls[name][0], results[name]["comment"]) for name in calls}
