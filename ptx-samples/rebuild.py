"""Compiles the samples with nvcc, and works out their expectations with NumPy.

    python3 rebuild.py [NAME.cu]...

ptxemu takes no part in it, so the expectations test ptxemu as well as the kernels.
"""

import hashlib
import re
import subprocess
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = {"u8": "u1", "i32": "<i4", "u32": "<u4", "f32": "<f4"}
MOST_VALUES_LISTED = 16


def divergent_branch(rounds: int, values: np.ndarray) -> np.ndarray:
    for _ in range(rounds):
        values[0::2] = values[0::2] * 5 + 1
        values[1::2] ^= values[1::2] << 3
    return values


def collatz_steps(n: int) -> int:
    return 0 if n == 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


# A sample's output from its symbols and arguments, by the first word of its name.
MODELS: dict[str, Callable[..., Any]] = {
    "child": lambda _table, sums: [sum(range(8 * (row + 1))) for row in range(len(sums))],
    "constant": lambda weights, data, _: np.correlate(data, weights),
    "copy": lambda _each, data, _: data,
    "divergent": divergent_branch,
    "histogram": lambda _n, data, bins: np.histogram(data, len(bins), (0, 256))[0],
    "matmul": lambda n, a, b, _: a.reshape(n, n).astype(float) @ b.reshape(n, n),
    "ragged": lambda steps: [collatz_steps(i + 1) for i in range(len(steps))],
    "reduction": lambda data, sums: data.reshape(len(sums), -1).sum(axis=1),
    "saxpy": lambda _n, a, x, y: a * x + y,
    "struct": lambda particles, _: 9.75 * particles[3::4],
    "transpose": lambda rows, columns, data, _: data.reshape(rows, columns).T,
    "warp": lambda values: values.reshape(-1, 32).cumsum(axis=1),
}
# Those whose roundings depend on the order of the additions.
INEXACT = {"matmul_tiled"}


def splitmix64(seed: int, count: int) -> np.ndarray:
    z = np.uint64(seed) + np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        z = (z ^ (z >> np.uint64(shift))) * np.uint64(factor)
    return np.asarray(z ^ (z >> np.uint64(31)))


def contents(buffer: dict[str, Any]) -> np.ndarray:
    """A buffer before the launch, for the kinds of buffer that the samples use."""
    init = buffer.get("init", 0)
    numbers: np.ndarray
    if "values" in buffer:
        numbers = np.array(buffer["values"])
    elif init == "iota":
        numbers = np.arange(buffer["len"])
    elif init != "random":
        numbers = np.full(buffer["len"], init)
    else:
        numbers = splitmix64(buffer.get("seed", 0), buffer["len"])
        if buffer["type"] == "f32":
            numbers = (numbers >> np.uint64(11)) * 2.0**-53
        elif "min" in buffer:
            numbers = (numbers % np.uint64(buffer["max"] - buffer["min"] + 1)).astype(int) + buffer["min"]
    return numbers.astype(DTYPES[buffer["type"]])


def write_expectation(path: Path) -> None:
    text = path.read_text().split("\n[expect.")[0]
    case = tomllib.loads(text)
    if "outputs" not in case:
        return
    [name], [launch] = case["outputs"], case["launch"]
    buffers = {key: contents(buffer) for key, buffer in case["buffers"].items()}
    symbols = map(contents, case.get("symbols", {}).values())
    result = MODELS[path.stem.split("_")[0]](*symbols, *(buffers.get(arg, arg) for arg in launch["args"]))
    result = np.ravel(result).astype(buffers[name].dtype)
    if path.stem in INEXACT:
        np.save(path.with_suffix(f".{name}.npy"), result)
        expectation = f'file = "{path.stem}.{name}.npy"\nrtol = 1e-5'
    elif len(result) <= MOST_VALUES_LISTED:
        expectation = f"values = {result.tolist()}"
    else:
        expectation = f'sha256 = "{hashlib.sha256(result.tobytes()).hexdigest()}"'
    path.write_text(f"{text}\n[expect.{name}]\n{expectation}\n")


def compile_to_ptx(source: Path) -> None:
    separate = ["-rdc=true"] if "<<<" in source.read_text() else []
    command = ["nvcc", "-ptx", "-lineinfo", "-arch=sm_90", *separate, source.name]
    subprocess.run(command, cwd=source.parent, check=True)
    ptx = source.with_suffix(".ptx")
    # nvcc writes absolute paths. With bare names, the source is found beside the PTX wherever that is.
    ptx.write_text(re.sub(r'(\.file\s+\d+ ").*/', r"\1", ptx.read_text()))


if __name__ == "__main__":
    every_sample = sorted(case.with_suffix(".cu") for case in Path(__file__).parent.rglob("*.toml"))
    for sample in [Path(name) for name in sys.argv[1:]] or every_sample:
        compile_to_ptx(sample)
        write_expectation(sample.with_suffix(".toml"))
