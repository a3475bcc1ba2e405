"""Run, trace, profile and check CUDA kernels on a CPU, with no GPU."""

from ptxemu import _native
from ptxemu._errors import Error, Fault, InputError, Mismatch
from ptxemu._generator import TraceGenerator
from ptxemu._module import Module, load, parse, run
from ptxemu._native import Access, Event, Instruction, LaunchInfo, WarpPaths
from ptxemu._options import Options
from ptxemu._report import Analysis, Finding, Launch, Remark, Report

__version__: str = _native.VERSION

__all__ = [
    "Access",
    "Analysis",
    "Error",
    "Event",
    "Fault",
    "Finding",
    "InputError",
    "Instruction",
    "Launch",
    "LaunchInfo",
    "Mismatch",
    "Module",
    "Options",
    "Remark",
    "Report",
    "TraceGenerator",
    "WarpPaths",
    "load",
    "parse",
    "run",
]

# Tracebacks and pickles then name them as users do.
for _class in (Analysis, Error, Fault, Finding, InputError, Launch, Mismatch, Remark, Report):
    _class.__module__ = __name__
