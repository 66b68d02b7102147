"""What brine may ask of the helper."""

from __future__ import annotations

import faulthandler
import os
import signal
from types import ModuleType
from typing import Any, Callable

from brine_helper import failures, functions, importers, loading, logs, tables
from brine_helper.channel import brine
from salt.exceptions import SaltInvocationError

_GRAIN_ARGUMENTS = {"grains": tables.grains, "proxy": None}

_environment: dict[str, str | None] = {}
_initialised: set[str] = set()


def call(kind: str, stem: str, name: str, args: list[object], kwargs: dict[str, object]) -> object:
    return _invoke(loading.function(kind, stem, name), args, kwargs)


def signature(stem: str, name: str) -> list[str]:
    """The parameters of an execution function, with their stars."""
    import inspect

    stars = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**"}
    parameters = inspect.signature(loading.function("modules", stem, name)).parameters.values()
    return [stars.get(parameter.kind.name, "") + parameter.name for parameter in parameters]


def call_state(stem: str, name: str, low: dict[str, Any], runners: list[str]) -> object:
    """A state gets the arguments that it names, and, if it takes `**kwargs`, all others that are not the runner's."""
    module = loading.module("states", stem)
    function = loading.function("states", stem, name)
    named = _parameters(function)
    outer = dict(loading.state_globals)
    loading.set_state_globals({"__env__": low.get("saltenv") or low.get("__env__", "base"), "__low__": low})
    try:
        if hasattr(module, "mod_init") and stem not in _initialised and module.mod_init(low):
            _initialised.add(stem)
        return _invoke(function, [], {key: value for key, value in low.items() if key in named or key not in runners})
    finally:
        loading.set_state_globals(outer)


def gather_grains(stem: str, earlier: dict[str, object]) -> list[dict[str, object]]:
    """What each function gave, or why it failed. One with a parameter `grains` is shown those known so far."""
    results: list[dict[str, object]] = []
    tables.grains.written.update(earlier)
    if "refusal" in loading.load("grains", stem):
        return results
    for function in loading.public_functions(loading.module("grains", stem)).values():
        wanted = _parameters(function)
        try:
            given = function(**{key: value for key, value in _GRAIN_ARGUMENTS.items() if key in wanted})
        except Exception as error:
            results.append(failures.describe(error))
            continue
        if isinstance(given, dict):
            tables.grains.written.update(given)
            results.append({"grains": given})
    return results


def render(path: str, source: str, variables: dict[str, object]) -> object:
    given = functions.dunders("render")
    module = ModuleType(os.path.basename(path).partition(".")[0])
    given.update(__env__=variables.get("saltenv", "base"), __sls__=variables.get("sls", ""), context=variables)
    given.update({name: given[f"__{name}__"] for name in ("salt", "grains", "pillar", "opts")})
    importers.execute(module, path, source, {**given, **variables})
    if not callable(getattr(module, "run", None)):
        raise SaltInvocationError("a Python template must define run()")
    return module.run()


def _parameters(function: Callable[..., object]) -> list[str]:
    import inspect

    return list(inspect.signature(function).parameters)


def _invoke(function: Callable[..., object], args: list[object], kwargs: dict[str, object]) -> object:
    try:
        return function(*args, **kwargs)
    except TypeError as error:
        # With no frame below this one, the arguments did not fit and the function never ran.
        if error.__traceback__ and error.__traceback__.tb_next is None:
            raise SaltInvocationError(str(error)) from None
        raise


def _in_job(handler: Callable[..., object]) -> Callable[..., object]:
    """Each request may come from another scope, with its own options, pillar, umask and environment."""

    def handle(process: dict[str, Any], *args: object) -> object:
        _follow_environment(process["environment"])
        outer_umask = os.umask(process["umask"])
        outer_options, tables.opts.written = tables.opts.written, {}
        outer_grains = dict(tables.grains.written)
        tables.forget_all()
        try:
            return handler(*args)
        finally:
            os.umask(outer_umask)
            tables.opts.written, tables.grains.written = outer_options, outer_grains
            tables.forget_all()
            if isinstance(tables.context.get("retcode"), int):
                brine.ask("set_retcode", tables.context.pop("retcode"))

    return handle


def _follow_environment(changes: dict[str, str | None]) -> None:
    for name, value in changes.items() - _environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    _environment.update(changes)


def serve() -> None:
    faulthandler.enable()
    # brine sends this signal before it kills a call that has run out of time, to show where it stood.
    faulthandler.register(signal.SIGUSR1)
    importers.install()
    logs.install(int(os.environ.pop("BRINE_LOG_LEVEL")))
    handlers: list[Callable[..., object]] = [loading.load, call, signature, call_state, gather_grains, render]
    brine.handlers = {handler.__name__: _in_job(handler) for handler in handlers}
    try:
        brine.serve()
    finally:
        # The job is over. A thread that tree code left running must not keep this process for ever.
        signal.alarm(5)
