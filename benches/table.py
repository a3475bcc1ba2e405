#!/usr/bin/env python3
"""Prints a Markdown table of ptxemu's speed beside scalar C, and beside PoCL where a folder has OpenCL twins.

Everything runs on one thread, in turns, and the best of several runs counts. The twins' results must match
ptxemu's. It needs gcc and NumPy; for PoCL also pyopencl and Debian's pocl-opencl-icd.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

Timer = Callable[[], float]
EMPTY_MODULE = ".version 8.0 .target sm_90 .address_size 64 .entry nothing {}"


def emulate(ptxemu: str, launch_file: Path, folder: Path) -> float:
    """The seconds in the kernels. The outputs are left in the folder."""
    report = folder / "report.json"
    folder.mkdir(exist_ok=True)
    flags = ["--quiet", "--threads", "1", "--out", str(folder), "--report", str(report)]
    subprocess.run([ptxemu, "run", launch_file, *flags], check=True)
    return float(sum(launch["seconds"] for launch in json.loads(report.read_text())["launches"]))


def first_contents(ptxemu: str, launch_file: Path, scratch: Path) -> dict[str, Any]:
    """The buffers before any launch, which ptxemu gives if it runs a kernel that does nothing."""
    buffers = re.search(r"^\[buffers].*?(?=^\[)", launch_file.read_text(), re.MULTILINE | re.DOTALL)
    assert buffers, f"{launch_file} has no [buffers] table before its launch"
    (scratch / "empty.ptx").write_text(EMPTY_MODULE)
    (scratch / "empty.toml").write_text(f'module = "empty.ptx"\nlaunch = [{{ grid = [1], block = [1] }}]\n{buffers[0]}')
    emulate(ptxemu, scratch / "empty.toml", scratch / "first")
    return {name: np.load(scratch / "first" / f"{name}.npy") for name in tomllib.loads(buffers[0])["buffers"]}


def compare(twin: str, data: bytes, launch_file: Path, output: str, scratch: Path) -> None:
    """Holds a twin's output to ptxemu's, in `scratch / "emulated"`, within the launch file's tolerance."""
    emulated, expect = np.load(scratch / "emulated" / f"{output}.npy"), tomllib.loads(launch_file.read_text())["expect"]
    tolerances = {key: expect[output].get(key, 0) for key in ("rtol", "atol")}
    got = np.frombuffer(data, emulated.dtype)
    agrees = np.allclose(got, emulated, **tolerances) if any(tolerances.values()) else np.array_equal(got, emulated)
    assert agrees, f"{twin}'s {output} differs in {launch_file.stem}"


def pocl_timer(ptxemu: str, launch_file: Path, scratch: Path) -> Timer:
    """Times the OpenCL twin, and compares its outputs."""
    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"
    import pyopencl as cl

    case, contents = tomllib.loads(launch_file.read_text()), first_contents(ptxemu, launch_file, scratch)
    (launch,) = case["launch"]
    platform = next(each for each in cl.get_platforms() if "Portable" in each.name)
    context = cl.Context(platform.get_devices()[:1])
    queue, program = cl.CommandQueue(context), cl.Program(context, (launch_file.parent / "twins.cl").read_text()).build()
    kernel, threads = cl.Kernel(program, launch_file.stem), tuple(np.multiply(launch["grid"], launch["block"]).tolist())

    def timer() -> float:
        buffers = {name: cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for name, data in contents.items()}
        numbers = {int: np.uint32, float: np.float32}
        kernel.set_args(*(buffers[arg] if isinstance(arg, str) else numbers[type(arg)](arg) for arg in launch["args"]))
        start = time.perf_counter()
        for _ in range(launch.get("repeat", 1)):
            cl.enqueue_nd_range_kernel(queue, kernel, threads, tuple(launch["block"]))
        queue.finish()
        seconds = time.perf_counter() - start
        for name in case["outputs"]:
            got = np.empty_like(contents[name])
            cl.enqueue_copy(queue, got, buffers[name])
            compare("PoCL", got.tobytes(), launch_file, name, scratch)
        return seconds

    return timer


def measure(options: argparse.Namespace, launch_file: Path, scratch: Path) -> list[float]:
    """The best seconds of C, ptxemu and PoCL. PoCL compiles in its first run, which is never the best."""
    timers: list[Timer] = [
        lambda: float(subprocess.check_output([scratch / "native", launch_file.stem, scratch / "output"]).split()[0]),
        lambda: emulate(options.ptxemu, launch_file, scratch / "emulated"),
    ]
    if options.pocl:
        timers.append(pocl_timer(options.ptxemu, launch_file, scratch))
    runs = [[timer() for timer in timers] for _ in range(options.runs)]
    (output,) = tomllib.loads(launch_file.read_text())["outputs"]
    compare("C", (scratch / "output").read_bytes(), launch_file, output, scratch)
    return [min(times) for times in zip(*runs, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="launch files, with native.c")
    parser.add_argument("kernels", nargs="*", help="only those of these names")
    parser.add_argument("--ptxemu", default="target/release/ptxemu")
    parser.add_argument("--pocl", action="store_true", help="time the folder's twins.cl too")
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args()
    chosen = [options.folder / f"{kernel}.toml" for kernel in options.kernels]
    columns = ["kernel", "scalar C, ms", "ptxemu, ms", "ptxemu / C"] + ["PoCL / C"] * options.pocl
    print(f"| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    with tempfile.TemporaryDirectory() as folder:
        scratch, ratios = Path(folder), []
        flags = ["-O2", "-march=native", "-fno-tree-vectorize", "-lm", "-o", str(scratch / "native")]
        subprocess.run(["gcc", options.folder / "native.c", *flags], check=True)
        for launch_file in chosen or sorted(options.folder.glob("*.toml")):
            native, *others = measure(options, launch_file, scratch)
            ratios.append([seconds / native for seconds in others])
            cells = [f"{native * 1e3:.0f}", f"{others[0] * 1e3:.0f}", *(f"{ratio:.2f}" for ratio in ratios[-1])]
            print(f"| `{launch_file.stem}` | {' | '.join(cells)} |", flush=True)
    print(f"| geomean | | | {' | '.join(f'**{geometric_mean(column):.2f}**' for column in zip(*ratios, strict=True))} |")


if __name__ == "__main__":
    main()
