"""NumPy arrays on the device, for the time of one launch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptxemu import _native
from ptxemu._errors import InputError

# NumPy has no bf16, so its bits stand for it.
DTYPES = {f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iu" for bits in (8, 16, 32, 64)}
DTYPES |= {f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)} | {"bf16": np.dtype("u2")}


@dataclass
class Pointer:
    """An array whose address goes into an argument."""

    name: str
    offset: int
    """Where in the argument."""
    data: NDArray[np.uint8]
    dtype: np.dtype[Any]
    address: int = 0
    """Set while it is on the device."""

    @property
    def start(self) -> int:
        return self.data.ctypes.data

    @property
    def alignment(self) -> int:
        """The greatest power of two that divides an element's size."""
        return self.dtype.itemsize & -self.dtype.itemsize or 1


def check_elements(name: str, dtype: np.dtype[Any]) -> None:
    """Refuses elements whose bytes would mean something else to a kernel."""
    if dtype.hasobject or dtype.kind in "UT":
        raise InputError(f"{name} holds {dtype.name}, not numbers")
    # `isnative` overlooks the fields that are arrays.
    if dtype != dtype.newbyteorder("="):
        raise InputError(f"{name} is big-endian: convert it with `astype(array.dtype.newbyteorder('='))`")


def bytes_of(name: str, array: NDArray[Any]) -> NDArray[np.uint8]:
    """A view of an array's memory."""
    check_elements(name, array.dtype)
    if not array.flags.c_contiguous:
        # A copy would suit a kernel that assumes rows, and mislead one that is given the strides.
        raise InputError(
            f"{name} is not contiguous in C order: pass `numpy.ascontiguousarray` of it, "
            "or, if the kernel takes its strides, the array that it is a view of"
        )
    return np.asarray(array).reshape(-1).view(np.uint8)


@contextmanager
def on_device(device: _native.Device, pointers: list[Pointer]) -> Iterator[None]:
    """Gives each its address and contents, and afterwards takes the contents back, even after a fault."""
    with ExitStack() as cleanup:
        for group in _overlapping(pointers):
            start = group[0].start - group[0].start % max(each.alignment for each in group)
            base = device.allocate(group[0].name, max(each.start + each.data.size for each in group) - start)
            cleanup.callback(device.free, base)
            for each in group:
                each.address = base + each.start - start
                device.write(each.address, each.data)
        try:
            yield
        finally:
            for each in pointers:
                if each.data.flags.writeable:
                    device.read(each.address, each.data)
        for each in pointers:
            if not each.data.flags.writeable:
                after = np.empty_like(each.data)
                device.read(each.address, after)
                if not np.array_equal(after, each.data):
                    raise InputError(f"{each.name} is read-only, and the kernel wrote to it")


def _overlapping(pointers: list[Pointer]) -> list[list[Pointer]]:
    """Those that share memory in groups, each from its lowest address. The groups keep the arguments' order."""
    groups: list[list[Pointer]] = []
    end = 0
    for each in sorted(pointers, key=lambda each: each.start):
        if each.start >= end:
            groups.append([])
        groups[-1].append(each)
        end = max(end, each.start + each.data.size)
    position = {id(each): index for index, each in enumerate(pointers)}
    return sorted(groups, key=lambda group: position[id(group[0])])
