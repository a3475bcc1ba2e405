"""The exceptions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ptxemu._report import Finding, Report


class Error(Exception):
    """The base of ptxemu's exceptions."""


class InputError(Error, ValueError):
    """A file, a name, an argument or an option can't be used."""


class Fault(Error):
    """A kernel faulted, hung, timed out, or reached an instruction that ptxemu can't run."""

    def __init__(self, finding: Finding, report: Report) -> None:
        super().__init__(finding, report)
        self.finding = finding
        """What happened, and where."""
        self.report = report
        """What was printed, measured and found until then."""

    def __str__(self) -> str:
        return str(self.finding)


class Mismatch(Error, AssertionError):
    """A launch file ran to its end, and its results aren't those that it expects."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message, report)
        self.report = report
        """The whole run, with its outputs."""

    def __str__(self) -> str:
        return str(self.args[0])
