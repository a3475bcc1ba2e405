"""The keyword arguments that `Module.launch` and `run` share."""

import operator
from collections.abc import Iterable
from typing import Literal, SupportsIndex, TypedDict

from ptxemu import _native
from ptxemu._errors import InputError
from ptxemu._generator import TraceGenerator, hooks


class Options(TypedDict, total=False):
    """How to run, and what watches. Each is as the command line's option of that name."""

    analyze: str | Iterable[str] | None
    check: str | Iterable[str] | None
    generators: Iterable[TraceGenerator | _native.WarpPaths] | None
    threads: int | None
    timeout: float | None
    reconverge: Literal["frontier", "ipdom", "barrier"] | None
    schedule: int | None
    poison: bool


def settings(options: Options, *own: str) -> dict[str, object]:
    """The options, checked and completed. `own` has the caller's other keywords, which an unknown one may stand for."""
    for name in options:
        _native.check_name("option", name, [*own, *Options.__annotations__])
    threads, timeout, schedule = options.get("threads"), options.get("timeout"), options.get("schedule")
    if timeout is not None and not 0 < timeout <= 1e9:
        raise InputError(f"`timeout` must be above 0 and at most 1e9 seconds, not {timeout}")
    generators = list(options.get("generators") or ())
    for generator in generators:
        if not isinstance(generator, TraceGenerator | _native.WarpPaths):
            raise InputError(f"a generator must be an instance of TraceGenerator or WarpPaths, not {generator!r}")
    return {
        "threads": 0 if threads is None else whole("`threads`", threads, 1, 1024),
        "timeout": timeout,
        "reconverge": options.get("reconverge") or "frontier",
        "schedule": None if schedule is None else whole("`schedule`", schedule, 0, 2**64 - 1),
        "poison": bool(options.get("poison")),
        "analyze": _names(options.get("analyze")),
        "check": _names(options.get("check")),
        "hooks": [hooks(each) for each in generators if isinstance(each, TraceGenerator)],
        "paths": [each for each in generators if isinstance(each, _native.WarpPaths)],
    }


def whole(what: str, value: object, least: int, most: int) -> int:
    """The value, if it is an integer in that range."""
    if isinstance(value, SupportsIndex) and least <= operator.index(value) <= most:
        return operator.index(value)
    raise InputError(f"{what} must be an integer from {least} to {most}, not {value!r}")


def _names(given: str | Iterable[str] | None) -> list[str]:
    if not given:
        return []
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)
