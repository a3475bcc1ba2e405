"""Kernel arguments, from Python's values to the bytes of parameters."""

from __future__ import annotations

import ctypes
import struct
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptxemu import _native
from ptxemu._arrays import DTYPES, Pointer, bytes_of, check_elements
from ptxemu._errors import InputError
from ptxemu._options import whole

_ADDRESS_BYTES = 8
_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}
# Above anything that a device takes. It only keeps a wild declaration from being allocated.
_MOST_BYTES = 1 << 20


@dataclass
class Argument:
    """One that lacks only the addresses of its arrays."""

    data: bytearray = field(default_factory=bytearray)
    pointers: list[Pointer] = field(default_factory=list)

    def resolved(self) -> bytes:
        for each in self.pointers:
            struct.pack_into("<Q", self.data, each.offset, each.address)
        return bytes(self.data)

    def push(self, data: bytes, alignment: int = 1) -> int:
        """Appends a field, and gives its offset."""
        self.data += bytes(-len(self.data) % alignment) + data
        return len(self.data) - len(data)

    def push_array(self, name: str, array: NDArray[Any]) -> None:
        offset = self.push(bytes(_ADDRESS_BYTES), _ADDRESS_BYTES)
        self.pointers.append(Pointer(name, offset, bytes_of(name, array), array.dtype))


def pack(kernel: str, parameters: list[_native.Parameter], values: Sequence[object]) -> list[Argument]:
    if len(values) != len(parameters):
        declared = ", ".join(parameter.declared for parameter in parameters)
        raise InputError(f"`{kernel}` takes {len(parameters)} arguments ({declared}), not {len(values)}")
    # Before Python 3.12 a comprehension has a frame, which would spoil the `stacklevel` of `_check_pointee`.
    arguments = []
    for position, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
        arguments.append(_argument(f"arg{position}", parameter, value))
    return arguments


def raw(name: str, value: object) -> bytes | None:
    """The bytes of a value that has a layout of its own."""
    if isinstance(value, np.ndarray | np.generic):
        check_elements(name, value.dtype)
        return value.tobytes()
    if isinstance(value, bytes | bytearray | memoryview | ctypes.Structure):
        return bytes(value)
    return None


def _argument(name: str, parameter: _native.Parameter, value: object) -> Argument:
    declared, size = parameter.declared, parameter.size
    if size > _MOST_BYTES:
        raise InputError(f"{name} is {declared}, which is too large to pass")
    argument = Argument()
    if isinstance(value, np.ndarray):
        if size != _ADDRESS_BYTES or parameter.used_as:
            raise InputError(f"{name} is an array, and its parameter is {declared}, not a pointer")
        argument.push_array(name, value)
    elif isinstance(value, tuple):
        _push_fields(argument, name, value, size)
    elif value is None and size == _ADDRESS_BYTES:
        argument.push(bytes(size))
    elif isinstance(value, int | float | np.integer | np.floating | np.bool_):
        argument.push(_number(f"{name} ({declared})", parameter, value))
    elif (data := raw(name, value)) is not None:
        argument.push(data)
    else:
        raise InputError(f"{name} ({declared}) takes a NumPy array, a number, bytes or a tuple, not {type(value).__name__}")
    if len(argument.data) != size:
        raise InputError(f"{name} has {len(argument.data)} bytes, and its parameter ({declared}) has {size}")
    for pointer in argument.pointers:
        if pointer.offset in parameter.pointees:
            _check_pointee(pointer, *parameter.pointees[pointer.offset])
    return argument


def _push_fields(argument: Argument, name: str, values: tuple[object, ...], size: int) -> None:
    """Lays them out as C does a struct's."""
    widest = 1
    for index, value in enumerate(values):
        if isinstance(value, np.ndarray):
            argument.push_array(f"{name}_{index}", value)
            widest = max(widest, _ADDRESS_BYTES)
        elif (data := raw(f"{name}_{index}", value)) is not None:
            alignment = value.dtype.alignment if isinstance(value, np.generic) else 1
            alignment = ctypes.alignment(value) if isinstance(value, ctypes.Structure) else alignment
            argument.push(data, alignment)
            widest = max(widest, alignment)
        else:
            raise InputError(f"field {index} of {name} has no size: write a number as `numpy.int32(5)`")
    if len(argument.data) < size:
        argument.push(b"", widest)


def _number(name: str, parameter: _native.Parameter, value: Any) -> bytes:
    declared, size, used_as = parameter.declared, parameter.size, parameter.used_as
    is_float = isinstance(value, float | np.floating)
    # LLVM declares floats as plain bits, which leaves their use to tell, or else the value.
    if not (used_as or declared.startswith(".f") or (is_float and declared.startswith(".b"))):
        bits = 8 * size
        # Compilers declare signed parameters as unsigned, so either range is taken.
        number = whole(name, bool(value) if isinstance(value, np.bool_) else value, -(1 << bits) // 2, (1 << bits) - 1)
        return (number % (1 << bits)).to_bytes(size, "little")
    try:
        if used_as == "bf16":
            return _bf16(value)
        return struct.pack(_FLOAT_FORMATS[size], value)
    except (KeyError, OverflowError, struct.error):
        raise InputError(f"{name} can't hold {value}") from None


def _bf16(value: Any) -> bytes:
    """The high half of its `f32`, rounded to nearest even. Like `struct.pack`, it refuses to round to an infinity."""
    if np.isnan(float(value)):
        return struct.pack("<H", 0x7FFF)
    (single,) = struct.unpack("<I", struct.pack("<f", value))
    half = (single + 0x7FFF + (single >> 16 & 1)) >> 16
    if half & 0x7FFF == 0x7F80 and not np.isinf(float(value)):
        raise OverflowError
    return struct.pack("<H", half)


def _check_pointee(pointer: Pointer, pointee: str, mistakes: list[str]) -> None:
    """PTX states no element types, so `pointee` is inferred."""
    if all(pointer.dtype != DTYPES[each] for each in mistakes):
        return
    message = (
        f"{pointer.name} holds {pointer.dtype}, and the kernel takes its elements for {pointee}: "
        "convert it with `astype`, or, if that is meant, pass `view(numpy.uint8)` of it"
    )
    if pointee[0] in "fb":
        raise InputError(message)
    # A compiler may load only the low half of a wide integer.
    warnings.warn(message, stacklevel=5)
