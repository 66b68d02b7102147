"""An Ansible callback that leaves a whole run in `report.json`, beside this file.

It has the shape of the output of the `ansible.posix.json` callback, which ansible-core does not include.
"""

from __future__ import annotations

import atexit
import json
import os
from datetime import datetime, timezone
from typing import Any

from ansible.plugins.callback import CallbackBase  # type: ignore[import-not-found, import-untyped, unused-ignore]


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def heading(item: Any) -> dict[str, Any]:
    return {"name": item.get_name(), "id": str(item._uuid), "path": item.get_path(), "duration": {"start": now()}}


def plain(value: Any) -> Any:
    """The value as JSON can hold it, without Ansible's bookkeeping."""
    if hasattr(value, "items"):
        kept = {str(key): plain(item) for key, item in value.items() if not str(key).startswith("_ansible_")}
        # A loop's label often stands in for an item that holds a secret.
        return {**kept, "item_label": plain(value["_ansible_item_label"])} if "_ansible_item_label" in value else kept
    if isinstance(value, (list, tuple, set)):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    if value is None or isinstance(value, (bool, int, float)):
        return value
    return str(value).encode("utf-8", "replace").decode("utf-8")


class CallbackModule(CallbackBase):  # type: ignore[misc, unused-ignore]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "brine_report"

    def __init__(self) -> None:
        super().__init__()
        self.report: dict[str, Any] = {"plays": [], "custom_stats": {}, "global_custom_stats": {}}
        self.started: dict[str, dict[str, Any]] = {}
        self.process = os.getpid()
        # A task may run Ansible itself, and that run must not report here.
        os.environ.pop("ANSIBLE_STDOUT_CALLBACK", None)
        # A run that is cut short has still changed what it has changed.
        atexit.register(self.write)

    def write(self) -> None:
        if os.getpid() == self.process and self.report["plays"]:
            with open(os.path.join(os.path.dirname(__file__), "report.json"), "w", encoding="utf-8") as file:
                json.dump(plain(self.report), file)

    def record(self, result: Any, **marks: bool) -> None:
        # Before ansible-core 2.19 these are private.
        host, task, data = (
            getattr(result, name if hasattr(result, name) else "_" + name) for name in ("host", "task", "result")
        )
        play = self.report["plays"][-1]
        entry = self.started.get(task._uuid)
        # A handler can run more than once.
        if entry is None or host.get_name() in entry["hosts"]:
            entry = self.started[task._uuid] = {"task": heading(task), "hosts": {}}
        if not entry["hosts"]:
            play["tasks"].append(entry)
        # Check mode passes over a command before it looks at `changed_when`.
        clauses = task.changed_when if isinstance(task.changed_when, list) else [task.changed_when]
        if not data.get("changed") and any(str(clause).lower() == "false" for clause in clauses):
            marks["never_changes"] = True
        entry["hosts"][host.get_name()] = {**plain(data), **marks, "action": task.action}
        entry["task"]["duration"]["end"] = play["play"]["duration"]["end"] = now()

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self.report["plays"].append({"play": heading(play), "tasks": []})
        self.started = {}

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool = False) -> None:
        self.started.setdefault(task._uuid, {"task": heading(task), "hosts": {}})

    def v2_playbook_on_no_hosts_matched(self) -> None:
        if self.report["plays"]:
            self.report["plays"][-1]["no_hosts_matched"] = True

    def v2_runner_on_ok(self, result: Any) -> None:
        self.record(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.record(result, skipped=True)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self.record(result, failed=True, ignored=bool(ignore_errors))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.record(result, unreachable=True)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self.report["stats"] = {host: stats.summarize(host) for host in sorted(stats.processed)}
        self.report["custom_stats"] = {host: own for host, own in stats.custom.items() if host != "_run"}
        self.report["global_custom_stats"] = stats.custom.get("_run", {})
