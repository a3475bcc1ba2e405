"""What launches did, as objects. Their fields have the names that the JSON report gives them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from ptxemu._errors import Fault, InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True)
class Remark:
    """Something that an analyzer thinks could be better."""

    text: str
    advice: str
    cost: int
    ptx_line: int
    source_file: str | None
    source_line: int | None


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """What one analyzer saw in one launch."""

    remarks: list[Remark]
    """The costliest first."""
    tables: Mapping[str, list[dict[str, Any]]] = field(repr=False)
    """`instructions`, `lines` and the analyzer's own listings. Each is a list of rows, as `pandas.DataFrame` takes."""


@dataclass(frozen=True, kw_only=True)
class Launch:
    """One launch. It prints as the command line's summary."""

    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    seconds: float
    warp_instructions: int
    thread_instructions: int
    metrics: Mapping[str, float]
    """The totals of the analyzers that ran."""
    analyses: Mapping[str, Analysis] = field(repr=False)
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A fault, or what a checker found. It prints as the command line's message."""

    kind: str
    message: str
    kernel: str | None = None
    block: tuple[int, int, int] | None = None
    thread: tuple[int, int, int] | None = None
    ptx_lines: list[int]
    source_lines: list[int]
    count: int = 1
    advice: str | None = None
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


@dataclass(frozen=True, kw_only=True, eq=False)
class Report:
    """What `Module.launch` or `run` did."""

    launches: list[Launch]
    findings: list[Finding]
    """The bugs that the checkers found."""
    notes: list[Finding]
    """What else they think worth knowing."""
    printed: str
    """What the kernels printed."""
    outputs: Mapping[str, NDArray[Any]]
    """A launch file's outputs."""

    @property
    def metrics(self) -> Mapping[str, float]:
        """Those of the only launch."""
        return self._only().metrics

    @property
    def analyses(self) -> Mapping[str, Analysis]:
        """Those of the only launch."""
        return self._only().analyses

    def _only(self) -> Launch:
        if len(self.launches) != 1:
            raise InputError(f"there were {len(self.launches)} launches: choose one from `launches`")
        return self.launches[0]

    def __str__(self) -> str:
        return "\n".join(map(str, [*self.launches, *self.findings, *self.notes]))


def read(text: str, outputs: Mapping[str, NDArray[Any]]) -> Report:
    """The report of what the compiled part saw. Raises `Fault` if that includes one."""
    seen = json.loads(text)
    report = Report(
        launches=[_launch(entry, each["text"]) for each in seen["launches"] for entry in each["report"]["launches"]],
        findings=_findings(seen["findings"], "findings"),
        notes=_findings(seen["findings"], "notes"),
        printed="".join(each["printed"] for each in seen["launches"]),
        outputs=outputs,
    )
    if seen["fault"]:
        raise Fault(_findings([seen["fault"]], "findings")[0], report)
    return report


def _launch(entry: dict[str, Any], text: str) -> Launch:
    analyses = {
        name: Analysis(remarks=[Remark(**_known(Remark, each)) for each in tables.pop("remarks")], tables=tables)
        for name, tables in entry.pop("analyses").items()
    }
    return Launch(**_known(Launch, entry), analyses=analyses, _text=text.rstrip())


def _findings(described: list[dict[str, Any]], key: str) -> list[Finding]:
    return [Finding(**_known(Finding, entry), _text=each["text"]) for each in described for entry in each["report"][key]]


def _known(kind: type[Any], entry: dict[str, Any]) -> dict[str, Any]:
    """The items for which a class has fields."""
    names = entry.keys() & {each.name for each in fields(kind)}
    return {name: tuple(entry[name]) if name in ("grid", "block", "thread") else entry[name] for name in names}
