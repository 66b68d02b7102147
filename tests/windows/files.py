"""Files with drive letters and either slash, and what is refused."""

import os
import zipfile

from machine import DRIVE, ROOT, changes, mentions, on_linux, same, write

WORK = DRIVE / "work"


def contents():
    return {str(path.relative_to(WORK)): path.read_bytes() for path in WORK.rglob("*") if path.is_file()}


def test_states_take_either_slash(machine):
    write(WORK / "unix.txt", "one\n")
    write(WORK / "dos.txt", "port=1\r\n")
    write(WORK / "old/deep/file", "")
    with zipfile.ZipFile(on_linux(ROOT) / "srv/salt/pack.zip", "w") as archive:
        archive.writestr("pack/a.txt", "a")
    template = {"source": "salt://files/greeting.jinja", "template": "jinja"}
    states = {
        "inline": ("file.managed", {"name": r"C:\work\new\한글.txt", "contents": "a\nb", "makedirs": True}),
        "template": ("file.managed", {"name": "C:/work/greeting.txt", **template}),
        "local": ("file.managed", {"name": r"c:/work\local.txt", "source": "file:///C:/work/new/한글.txt"}),
        "tree": ("file.recurse", {"name": "C:\\work\\site\\", "source": "salt://files/site"}),
        "unix": ("file.append", {"name": r"C:\work\unix.txt", "text": "two"}),
        "dos": ("file.append", {"name": r"C:\work\dos.txt", "text": "host=a"}),
        "edit": ("file.replace", {"name": "C:/work/dos.txt", "pattern": "port=1", "repl": "port=2", "backup": False}),
        "data": ("file.serialize", {"name": "C:/work/data.json", "dataset": {"a": 1}, "serializer": "json"}),
        "copy": ("file.copy", {"name": "C:/work/copy.txt", "source": r"C:\work\unix.txt"}),
        "folder": ("file.directory", {"name": r"C:\work\a/b", "makedirs": True}),
        "gone": ("file.absent", {"name": "C:\\work\\old\\"}),
        "zip": ("archive.extracted", {"name": r"C:\work\out", "source": "salt://pack.zip"}),
    }
    same(set(machine.converge(states, contents)), set(states))
    expected = {
        "new/한글.txt": b"a\r\nb\r\n",
        "greeting.txt": b"Hello from Windows\r\n",
        "local.txt": b"a\r\nb\r\n",
        "site/index.html": b"<h1>Shop</h1>\n",
        "unix.txt": b"one\ntwo\n",
        "dos.txt": b"port=2\r\nhost=a\r\n",
        "data.json": b'{\r\n  "a": 1\r\n}\r\n',
        "copy.txt": b"one\ntwo\n",
        "out/pack/a.txt": b"a",
    }
    same(contents(), expected)
    assert (WORK / "a/b").is_dir()


def test_case_does_not_make_another_file(machine):
    for name in ("site/INDEX.html", "site/stray.txt", "site/Logs/kept.log", "only.txt"):
        write(WORK / name, "old")
    cleaning = {"name": r"C:\work\site", "source": "salt://files/site", "clean": True, "exclude_pat": "logs/*"}
    results = machine.apply(
        {
            "clean": ("file.recurse", cleaning),
            "itself": ("file.copy", {"name": r"C:\work\ONLY.txt", "source": r"C:\work\only.txt", "force": True}),
        }
    )
    mentions(results["itself"]["comment"], "would destroy the source")
    expected = {"site/index.html": b"<h1>Shop</h1>\n", "site/logs/kept.log": b"old", "only.txt": b"old"}
    same({name.lower(): held for name, held in contents().items()}, expected)


def test_backups_and_checks(machine):
    write(WORK / "app.conf", "old")
    file = {"name": r"C:\work\app.conf", "backup": "minion"}
    results = machine.apply(
        {
            "vetoed": ("file.managed", {**file, "contents": "bad", "check_cmd": "exit 1 & rem"}),
            "passed": ("file.managed", {**file, "contents": "good", "check_cmd": "type"}),
        }
    )
    mentions(results.pop("vetoed")["comment"], "check_cmd rejected")
    same(set(changes(results)), {"passed"})
    [backup] = machine.call("file.list_backups", "C:/work/app.conf").values()
    assert backup["Location"].startswith(ROOT), backup
    same(on_linux(backup["Location"]).read_text(), "old")


def test_functions(machine):
    write(WORK / "a.txt", "text")
    found = machine.calls(
        base=("file.basename", {"path": r"C:/a\b.txt"}),
        folder=("file.dirname", {"path": r"C:\b.txt"}),
        normal=("file.normpath", {"path": "C:/a/../b/./c"}),
        read=("file.read", {"path": "C:/work/a.txt"}),
        glob=("file.path_exists_glob", {"path": r"C:\work\*.txt"}),
        find=("file.find", {"path": r"C:\work", "name": "*.txt"}),
        stats=("file.stats", {"path": r"C:\work\a.txt"}),
        cached=("cp.cache_local_file", {"path": r"C:\work\a.txt"}),
    )
    stats, cached = found.pop("stats"), found.pop("cached")
    same((stats["size"], stats["type"], "user" in stats), (4, "file", False))
    assert cached.startswith(ROOT) and on_linux(cached).read_text() == "text", cached
    expected = {"base": "b.txt", "folder": "C:\\", "normal": r"C:\b\c", "read": "text", "glob": True}
    same(found, {**expected, "find": [r"C:\work\a.txt"]})


def test_what_is_unsupported_says_so_and_changes_nothing(machine):
    file, folder = {"name": r"C:\work\a.txt", "contents": "a"}, {"name": r"C:\work\a"}
    refused = {
        "'mode'": ("file.managed", {**file, "mode": "0600"}),
        "'dir_mode'": ("file.directory", {**folder, "dir_mode": "0700"}),
        "'file_mode'": ("file.recurse", {**folder, "source": "salt://files/site", "file_mode": "keep"}),
        "'user'": ("file.managed", {**file, "user": "root"}),
        "'group'": ("file.directory", {**folder, "group": "Users"}),
        "'attrs'": ("file.managed", {**file, "attrs": "i"}),
        "'selinux'": ("file.managed", {**file, "selinux": {"setype": "etc_t"}}),
        "'win_owner'": ("file.managed", {**file, "win_owner": "Administrators"}),
        "'win_perms'": ("file.directory", {**folder, "win_perms": {"Users": {"perms": "read"}}}),
        "'win_inheritance'": ("file.managed", {**file, "win_inheritance": False}),
        "'win_deny_perms'": ("reg.present", {"name": r"HKCU\Software\Refused", "win_deny_perms": {"Users": {}}}),
        "'preserve'": ("file.copy", {**folder, "source": r"C:\windows\win.ini", "preserve": True}),
        "runas": ("cmd.run", {"name": r"echo a >C:\work\a.txt", "runas": "Guest"}),
        "umask": ("cmd.run", {"name": r"echo a >C:\work\a.txt", "umask": "077"}),
        "'sig'": ("service.running", {"name": "Spooler", "sig": "spool"}),
        "'service.masked'": ("service.masked", {"name": "Spooler"}),
        "'pkg.installed'": ("pkg.installed", {"name": "vim"}),
        "'user.present'": ("user.present", {"name": "ada"}),
        "'file.chown'": ("module.run", {"file.chown": [r"C:\work", "a", "b"]}),
    }
    for name, result in machine.apply(refused).items():
        same((name, result["result"]), (name, False))
        mentions(result["comment"], name, "not supported on Windows")
    with zipfile.ZipFile(on_linux(ROOT) / "srv/salt/escape.zip", "w") as archive:
        archive.writestr(r"..\escaped.txt", "")
    results = machine.apply(
        {
            "driveless": ("file.managed", {"name": "/etc/motd"}),
            "archive": ("archive.extracted", {"name": r"C:\work\out", "source": "salt://escape.zip"}),
        }
    )
    mentions(results["driveless"]["comment"], "not an absolute path")
    mentions(results["archive"]["comment"], "outside the target")
    same(os.listdir(WORK), [])
