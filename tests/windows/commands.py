"""Grains, command lines, scripts and code pages."""

import base64
import json
import os
import time

from machine import DRIVE, ROOT, changes, execute, mentions, on_linux, same, succeeded, write

POWERSHELL = ["-NonInteractive", "-NoProfile", "-ExecutionPolicy", "Bypass"]


def test_grains(machine):
    grains = machine.call("grains.items")
    expected = {
        "os": "Windows",
        "os_family": "Windows",
        "kernel": "Windows",
        "init": "Windows",
        "osrelease": "10",
        "osfinger": "Windows-10",
        "cpuarch": "AMD64",
        "osarch": "AMD64",
        "num_cpus": len(os.sched_getaffinity(0)),
        "shell": r"C:\windows\system32\cmd.exe",
    }
    same({name: grains.get(name) for name in expected}, expected)
    assert grains["mem_total"] > 0 and "127.0.0.1" in grains["ipv4"] and grains["host"].lower() == "box", grains
    lazy = ["osversion", "windowsdomain", "osmanufacturer"]
    same(machine.call("grains.item", *lazy), {name: grains[name] for name in lazy})


def test_cmd(machine):
    work, shell = r"C:\work", {"python_shell": True}
    found = machine.calls(
        quotes=("cmd.run", {"cmd": r'echo "a  b"&echo C:\x', **shell}),
        cwd=("cmd.run", {"cmd": "cd", "cwd": "C:/work", **shell}),
        env=("cmd.run", {"cmd": "echo %COLOUR%", "env": {"colour": "red"}, **shell}),
        path=("cmd.run", {"cmd": "echo %PATH%", "prepend_path": work, **shell}),
        stdin=("cmd.run", {"cmd": 'find "b"', "stdin": "a\r\nb\r\n"}),
        no_shell=("cmd.run", {"cmd": r'powershell C:\a "b c" & d'}),
        words=("cmd.run", {"cmd": ["powershell", 'a "b" & c']}),
        which=("cmd.which", {"cmd": "cmd"}),
        bash=("cmd.run", {"cmd": "true", "shell": "reg"}),
    )
    streams = machine.call("cmd.run_all", r"echo out& type C:\none & exit 3")
    same((streams["retcode"], streams["stdout"]), (3, "out"))
    mentions(streams["stderr"], "none")
    same([found[key] for key in ("quotes", "cwd", "env", "stdin")], ['"a  b"\r\nC:\\x', work, "red", "b"])
    assert found["path"].startswith(work + ";C:"), found
    same(json.loads(found["no_shell"]), [r"C:\a", "b c", "&", "d"])
    same(json.loads(found["words"]), ['a "b" & c'])
    same(found["which"].lower(), r"c:\windows\system32\cmd.exe")
    mentions(found["bash"], "reg.exe is not supported on Windows")


def test_guards_and_scripts(machine):
    write(on_linux(ROOT) / "srv/salt/greet.bat", "@echo off\r\necho %~1+%~2\r\nexit /b %~3\r\n")
    write(on_linux(ROOT) / "srv/salt/greet.py", "")
    results = machine.apply(
        {
            "first": ("cmd.run", {"name": "echo a>made", "cwd": r"C:\work", "creates": r"C:\work\made"}),
            "created": ("cmd.run", {"name": "exit 1", "creates": "C:/work/made"}),
            "unless": ("cmd.run", {"name": "exit 1", "unless": r"type C:\work\made"}),
            "onlyif": ("cmd.run", {"name": "exit 1", "onlyif": "exit 1"}),
            "line": ("cmd.script", {"name": "salt://greet.bat", "args": r'"a b" C:\c 0'}),
            "list": ("cmd.script", {"name": "salt://greet.bat", "args": ["a b", "c", "4"]}),
            "bare": ("cmd.run", {"name": r"C:\work\b.bat a & echo b", "python_shell": False}),
            "python": ("cmd.script", {"name": "salt://greet.py"}),
        }
    )
    mentions(results.pop("python")["comment"], ".py is not supported on Windows")
    mentions(results.pop("bare")["comment"], "is a batch file")
    listed = results.pop("list")
    same((listed["result"], listed["changes"]["retcode"], listed["changes"]["stdout"]), (False, 4, "a b+c"))
    same({name: made["stdout"] for name, made in changes(results).items()}, {"first": "", "line": r"a b+C:\c"})


def test_a_timeout_ends_the_whole_tree(machine):
    write(DRIVE / "work/spin.bat", "@echo off\r\n:again\r\necho x>>C:\\work\\beats\r\ngoto again\r\n")
    ran = machine.call("cmd.run_all", r"cmd /c C:\work\spin.bat", "timeout=3")
    mentions(ran["stdout"], "Timed out")
    beats = (DRIVE / "work/beats").stat().st_size
    time.sleep(0.5)
    same((DRIVE / "work/beats").stat().st_size, beats)


def test_powershell_gets_the_line_whole(machine):
    line = 'Write-Output "a  한" \'b\' C:\\ | % { $_ }\n"c\\"'
    write(on_linux(ROOT) / "srv/salt/setup.ps1", "")
    found = machine.calls(
        run=("cmd.run", {"cmd": line, "shell": "powershell"}),
        words=("cmd.run", {"cmd": ["Remove-Item", "-Force", r"C:\it's; $(a)"], "shell": "powershell"}),
        encoded=("cmd.run", {"cmd": "YQA=", "shell": "powershell", "encoded_cmd": True}),
        script=("cmd.script", {"source": "salt://setup.ps1", "args": '-Name "a b"'}),
        data=("cmd.powershell", {"cmd": line, "depth": 4}),
        all=("cmd.powershell_all", {"cmd": line, "encode_cmd": True}),
    )
    same(json.loads(found["run"]), [*POWERSHELL, "-Command", line])
    same(json.loads(found["words"])[-1], r"& Remove-Item -Force 'C:\it''s; $(a)'")
    same(json.loads(found["encoded"]), [*POWERSHELL, "-EncodedCommand", "YQA="])
    *flags, script, name, value = json.loads(found["script"]["stdout"])
    same((flags, script[-4:], name, value), ([*POWERSHELL, "-File"], ".ps1", "-Name", "a b"))
    same(found["data"], [*POWERSHELL, "-Command", f"{line} | ConvertTo-Json -Depth 4"])
    mentions(base64.b64decode(found["all"]["result"][-1]).decode("utf-16-le"), f"{line} | ConvertTo-Json")


def test_output_in_the_code_page_of_the_console(machine):
    succeeded(execute(["localedef", "-i", "ko_KR", "-f", "UTF-8", "ko_KR.UTF-8"]))
    korean = {"LC_ALL": "ko_KR.UTF-8"}
    # In 949 the second word's bytes happen to be valid UTF-8 too.
    texts = {"cp949": "안녕하세요 똠", "cp949 ": "치킨", "utf-8": "안녕하세요", "utf-16": "안녕"}
    states = {"echo": ("cmd.run", {"name": "chcp & echo 한글"})}
    for number, (encoding, text) in enumerate(texts.items()):
        (DRIVE / f"work/{number}.txt").write_bytes(text.encode(encoding))
        states[encoding] = ("cmd.run", {"name": rf"bytes C:\work\{number}.txt"})
    printed = {name: made["stdout"] for name, made in changes(machine.apply(states, **korean)).items()}
    mentions(printed.pop("echo"), "949", "한글")
    same(printed, texts)

    (DRIVE / "work/western.txt").write_bytes("Grüße".encode("cp437"))
    found = machine.calls(
        western=("cmd.run", {"cmd": r"bytes C:\work\western.txt"}),
        named=("cmd.run", {"cmd": r"bytes C:\work\0.txt", "output_encoding": "cp949"}),
    )
    same(found, {"western": "Grüße", "named": texts["cp949"]})
