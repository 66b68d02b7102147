"""The registry and the environment. `reg.exe` is the witness."""

from machine import ROOT, changes, mentions, on_linux, same, succeeded, write

KEY = r"HKLM\SOFTWARE\Shop"
MACHINE = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"


def values(machine, key, *flags):
    lines = machine.wine("reg", "query", key, *flags).stdout.splitlines()
    rows = [line.strip().split("    ", 2) for line in lines if line.startswith("    ")]
    return {name: tuple(rest) for name, *rest in rows}


def test_registry_states(machine):
    def value(vname, vdata, vtype="REG_SZ", **more):
        return "reg.present", {"name": KEY, "vname": vname, "vdata": vdata, "vtype": vtype, **more}

    succeeded(machine.wine("reg", "add", KEY, "/v", "Path", "/d", "%TEMP%"))
    states = {
        "text": value("Name", 12),
        "default": value(None, "shop"),
        "retyped": value("Path", "%TEMP%", "REG_EXPAND_SZ"),
        "word": value("Most", 0xFFFFFFFF, "REG_DWORD"),
        "long": value("Long", 1 << 40, "REG_QWORD"),
        "lines": value("Hosts", ["a", "b"], "REG_MULTI_SZ"),
        "bytes": value("Blob", "AB", "REG_BINARY"),
        "narrow": value("Bits", "32", use_32bit_registry=True),
        "deep": ("reg.present", {"name": KEY + r"\Deep\a/b"}),
    }
    made = machine.converge(states, lambda: values(machine, KEY))
    same(set(made), set(states))
    rights = {"Owner": None, "Perms": {"Grant": None, "Deny": None}, "Inheritance": True}
    same(made["text"], {"reg": {"Added": {"Key": KEY, "Entry": "Name", "Value": "12", **rights}}})
    found = values(machine, KEY)
    same(found.pop("Long")[0], "REG_QWORD")
    expected = {
        "Name": ("REG_SZ", "12"),
        "(Default)": ("REG_SZ", "shop"),
        "Path": ("REG_EXPAND_SZ", "%TEMP%"),
        "Most": ("REG_DWORD", "0xffffffff"),
        "Hosts": ("REG_MULTI_SZ", r"a\0b"),
        "Blob": ("REG_BINARY", "4142"),
    }
    same(found, expected)
    same(values(machine, r"HKLM\SOFTWARE\Wow6432Node\Shop")["Bits"], ("REG_SZ", "32"))

    states = {"value": ("reg.absent", {"name": KEY, "vname": "Name"}), "key": ("reg.key_absent", {"name": KEY})}
    made = machine.converge(states, lambda: values(machine, KEY))
    same(made["value"], {"reg": {"Removed": {"Key": KEY, "Entry": "Name"}}})
    same(made["key"], {"reg": {"Removed": {"Key": KEY}}})
    assert machine.wine("reg", "query", KEY).returncode != 0
    refused = machine.apply({"all": ("reg.key_absent", {"name": "HKCU\\Software\\"})})
    mentions(refused["all"]["comment"], "too near the top")


def test_registry_functions(machine):
    place = {"hive": "HKEY_CURRENT_USER", "key": r"Software\Trial"}
    text = 'REGEDIT4\r\n\r\n[HKEY_CURRENT_USER\\Software\\Trial\\Imported]\r\n"A"="b"\r\n'
    write(on_linux(ROOT) / "srv/salt/trial.reg", text)
    found = machine.calls(
        set=("reg.set_value", {**place, "vname": "이름", "vdata": "값"}),
        imported=("reg.import_file", {"source": "salt://trial.reg"}),
        read=("reg.read_value", {**place, "vname": "이름"}),
        unset=("reg.read_value", place),
        missing=("reg.read_value", {**place, "vname": "None such"}),
        keys=("reg.list_keys", place),
        values=("reg.list_values", place),
        exists=("reg.value_exists", {**place, "vname": "이름"}),
        wrong=("reg.set_value", {**place, "vdata": "many", "vtype": "REG_DWORD"}),
        top=("reg.delete_key_recursive", {"hive": "HKLM", "key": "SOFTWARE\\"}),
        deleted=("reg.delete_key_recursive", place),
    )
    read = {**place, "vname": "이름", "vdata": "값", "vtype": "REG_SZ", "success": True}
    same(
        [found[name] for name in ("set", "read", "values", "keys", "exists")], [True, read, [read], ["Imported"], True]
    )
    same((found["unset"]["vdata"], found["missing"]["success"]), ("(value not set)", False))
    mentions(found["wrong"], "vdata, as REG_DWORD")
    mentions(found["top"], "too near the top")
    key = r"HKEY_CURRENT_USER\Software\Trial"
    same(found["deleted"], {"Deleted": [key + r"\Imported", key], "Failed": []})


def test_environment(machine):
    def variable(name, value, **more):
        return "environ.setenv", {"name": name, "value": value, **more}

    def stored():
        return values(machine, r"HKCU\Environment").get("OWN"), values(machine, MACHINE).get("SHARED")

    results = machine.apply({"set": variable("Colour", "red"), "use": ("cmd.run", {"name": "echo %COLOUR%"})})
    same((changes(results)["set"], results["use"]["changes"]["stdout"]), ({"Colour": "red"}, "red"))
    states = {"own": variable("OWN", "a", permanent=True), "shared": variable("SHARED", r"%TEMP%\b", permanent="HKLM")}
    same(machine.converge(states, stored), {"own": {"OWN": "a"}, "shared": {"SHARED": r"%TEMP%\b"}})
    same(stored(), (("REG_SZ", "a"), ("REG_EXPAND_SZ", r"%TEMP%\b")))
    states["use"] = ("cmd.run", {"name": "echo %SHARED%& echo %TEMP%"})
    shared, temporary = machine.apply(states)["use"]["changes"]["stdout"].splitlines()
    same(shared, temporary + r"\b")
    removal = {"own": variable("OWN", False, false_unsets=True, permanent=True)}
    same(changes(machine.apply(removal)), {"own": {"OWN": None}})
    same(stored()[0], None)
