"""Loading PTX and running it.

NumPy is imported only where it is used, so that the command line starts without it.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack, final

from ptxemu import _native, _report
from ptxemu._errors import InputError, Mismatch
from ptxemu._options import Options, settings, whole

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

Sizes = SupportsIndex | Sequence[SupportsIndex]


@final
class Module:
    """PTX on a device of its own, from `load` or `parse`. Its variables last from one launch to the next."""

    def __init__(self, device: _native.Device) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._signatures: dict[str | None, tuple[str, list[_native.Parameter]]] = {}

    @property
    def kernels(self) -> list[str]:
        """The kernels' names, demangled."""
        return self._device.kernels()

    def launch(
        self,
        kernel: str | None = None,
        *,
        grid: Sizes,
        block: Sizes,
        args: Sequence[object] = (),
        shared: int = 0,
        cluster: Sizes | None = None,
        cooperative: bool = False,
        **options: Unpack[Options],
    ) -> _report.Report:
        """Runs a kernel, whose name may be left out if it is the only one. Arrays in `args` are changed in place.

        Raises `InputError` if it can't start, and `Fault` if it doesn't finish.
        """
        from ptxemu import _arguments, _arrays

        shape: dict[str, object] = {
            "grid": _sizes("grid", grid),
            "block": _sizes("block", block),
            "cluster": None if cluster is None else _sizes("cluster", cluster),
            "shared": whole("`shared`", shared, 0, 2**32 - 1),
            "cooperative": bool(cooperative),
        }
        checked = settings(options, "kernel", "args", *shape)
        if kernel not in self._signatures:
            self._signatures[kernel] = self._device.signature(kernel)
        arguments = _arguments.pack(*self._signatures[kernel], args)
        pointers = [each for argument in arguments for each in argument.pointers]
        with self._turn(), _arrays.on_device(self._device, pointers):
            seen = self._device.launch(kernel, shape, [argument.resolved() for argument in arguments], checked)
            return _report.read(seen, {})

    def read(self, variable: str, dtype: DTypeLike) -> NDArray[Any]:
        """A copy of a `.global` or `.const` variable."""
        import numpy as np

        from ptxemu import _arrays

        (address, size), dtype = self._device.variable(variable), np.dtype(dtype)
        if dtype.itemsize == 0 or size % dtype.itemsize:
            raise InputError(f"`{variable}` has {size} bytes, which is no whole number of {dtype}")
        array = np.empty(size // dtype.itemsize, dtype)
        with self._turn():
            self._device.read(address, _arrays.bytes_of(f"`{variable}`", array))
        return array

    def write(self, variable: str, value: NDArray[Any] | bytes) -> None:
        """Copies an array or bytes to the start of a `.global` or `.const` variable."""
        from ptxemu import _arguments

        (address, size), data = self._device.variable(variable), _arguments.raw(f"`{variable}`", value)
        if data is None:
            raise InputError(f"`{variable}` takes a NumPy array, a NumPy scalar or bytes, not {type(value).__name__}")
        if len(data) > size:
            raise InputError(f"`{variable}` has {size} bytes, too few for {len(data)}")
        with self._turn():
            self._device.write(address, data)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Has the device to itself, so that no other thread's copies come between a launch and its own."""
        if _native.is_in_launch() and self._lock.locked():
            raise InputError("a generator can't use a module while that is running")
        with self._lock:
            yield


def load(path: str | os.PathLike[str]) -> Module:
    """Reads a PTX file, or a fatbin, cubin, program or library that holds PTX."""
    if isinstance(path, str) and "\n" in path:
        raise InputError("`load` takes a path; for the text of PTX, use `parse`")
    return Module(_native.Device(path, None))


def parse(ptx: str | bytes, name: str = "<ptx>") -> Module:
    """Takes the text of PTX, or the bytes of any file that `load` reads. Messages call it `name`."""
    return Module(_native.Device(name, ptx.encode(errors="replace") if isinstance(ptx, str) else bytes(memoryview(ptx))))


def run(path: str | os.PathLike[str], **options: Unpack[Options]) -> _report.Report:
    """Runs a launch file. Raises `InputError`, `Fault`, or `Mismatch` if an expectation isn't met."""
    import numpy as np

    from ptxemu._arrays import DTYPES

    seen, outputs, mismatches = _native.run(path, settings(options))
    report = _report.read(seen, {name: np.frombuffer(data, DTYPES[element]) for name, element, data in outputs})
    if mismatches:
        raise Mismatch("\n".join(mismatches).removeprefix("error: "), report)
    return report


def _sizes(name: str, given: Sizes) -> list[int]:
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not 1 <= len(sizes) <= 3:
        raise InputError(f"`{name}` must have one to three sizes, not {len(sizes)}")
    return [whole(f"a size of `{name}`", size, 1, 2**32 - 1) for size in sizes] + [1] * (3 - len(sizes))
