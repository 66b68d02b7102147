"""The keys of a state's low data that are not its own arguments, which modules take out of their `**kwargs`."""

_REQUISITES = ("require", "watch", "onchanges", "onfail", "prereq", "listen", "use")
_RUNNERS = ("state", "fun", "saltenv", "order", "failhard", "parallel", "retry", "fire_event", "runas", "umask")
_GUARDS = ("onlyif", "unless", "creates", "check_cmd")
_OTHERS = ("reload_grains", "reload_modules", "reload_pillar", "__env__", "__sls__", "__id__")

STATE_INTERNAL_KEYWORDS = frozenset(
    [name + form for name in _REQUISITES for form in ("", "_in", "_any", "_all")] + [*_RUNNERS, *_GUARDS, *_OTHERS]
)
