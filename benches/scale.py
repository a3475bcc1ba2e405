#!/usr/bin/env python3
"""Runs jobs of many shapes at a usual size and at ten times that, and prints what each costs.

A cost is the processor time, which other work on the machine hardly changes, and the peak of resident memory.
"""

import argparse
import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SAMPLE = Path(__file__).parent.parent / "ptx-samples" / "matmul_tiled.ptx"
HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
LAUNCH = "[[launch]]\nkernel = 'k'\ngrid = 1\nblock = 32\nargs = ['out']\n"
BUFFER = "[buffers]\nout = { type = 'u32', len = 32 }\n"

# The module, and the launch file.
Job = tuple[str, str]


def each(count: int, text: str) -> str:
    """The text that often, with its number for each `#`, and the next number for each `~`."""
    return "".join(text.replace("#", str(n)).replace("~", str(n + 1)) + "\n" for n in range(count))


def kernel(body: str, name: str = "k") -> str:
    return (
        f".entry {name}(.param .u64 out) {{ .reg .b32 t, v, turn, r<10000000>; .reg .b64 at; .reg .pred p, q;\n"
        "ld.param.u64 at, [out]; mov.u32 t, %tid.x; mad.wide.u32 at, t, 4, at; setp.lt.u32 p, t, 7;\n"
        f"mov.u32 v, 0; mov.u32 turn, 0; setp.gt.u32 q, t, 99;\n{body}\nst.global.u32 [at], v; ret; }}\n"
    )


def one(body: str, before: str = "") -> Job:
    return before + kernel(body), BUFFER + LAUNCH


def twice(body: str) -> str:
    return f"AGAIN: {body} add.u32 turn, turn, 1; setp.lt.u32 q, turn, 2; @q bra AGAIN;"


def module(megabytes: int) -> Job:
    text = SAMPLE.read_text()
    entry = text[text.index(".visible .entry") : text.rindex("}") + 1]
    copies = each(megabytes * 10**6 // len(entry), entry.replace("matmul_tiled", "matmul_#"))
    return one("", f'.file 1 "matmul_tiled.cu"\n{copies}')


def symbols(n: int) -> Job:
    return kernel("") + each(n, ".global .u32 g#;"), f"{BUFFER}{LAUNCH}[expect]\n{each(n, 'g#.values = [0]')}"


def buffers(n: int) -> str:
    return BUFFER + each(n, "b# = { type = 'u32', len = 32 }")


def calls(n: int) -> Job:
    callers = "".join(f".func f{at}() {{ call f{at + 1}; ret; }}\n" for at in reversed(range(n)))
    return one("call f0;", f".func f{n}() {{ ret; }}\n{callers}")


def nested_loops(n: int) -> Job:
    ends = "".join(f"@q bra L{at};\n" for at in reversed(range(n)))
    return one(each(n, "L#: add.u32 v, v, t;") + ends)


def switch(n: int) -> Job:
    return one(f"T: .branchtargets L<{n}>; brx.idx t, T;\n{each(n, 'L#: add.u32 v, v, #; bra END;')}END:")


ADD_UP = "add.u32 v, v, r#;"
MAYBE_MEET = "@q bra L#; bar.sync 0; L#: add.u32 v, v, t;"
# Each has its usual size, and makes a job of any size.
SHAPES: dict[str, tuple[int, Callable[[int], Job]]] = {
    "module-megabytes": (5, module),
    "kernels": (1000, lambda n: (each(n, kernel("", "k#")), BUFFER + each(n, LAUNCH.replace("'k'", "'k#'")))),
    "functions": (2000, lambda n: one(each(n, "call f#;"), each(n, ".func f#() { ret; }"))),
    "call-depth": (400, calls),
    "variables": (5000, lambda n: one(each(n, "ld.global.u32 r#, [g#];" + ADD_UP), each(n, ".global .u32 g#;"))),
    "shared-variables": (2000, lambda n: one(each(n, ".shared .u32 s#; st.shared.u32 [s#], 1;"))),
    "expected-variables": (5000, symbols),
    "initialiser": (10**6, lambda n: one("", f".global .u8 table[] = {{{'123, ' * n}0}};\n")),
    "instructions": (20000, lambda n: one(each(n, "xor.b32 r~, r#, t;") + f"mov.u32 v, r{n};")),
    "live-registers": (5000, lambda n: one(each(n, "add.u32 r#, t, #;") + each(n, "@p bra L#;" + ADD_UP + "L#:"))),
    "guarded-writes": (5000, lambda n: one(twice(each(n, "@p add.u32 r#, t, #;" + ADD_UP)))),
    "labels": (10000, lambda n: one(each(n, "@p bra L#; add.u32 v, v, t; L#:"))),
    "early-exits": (5000, lambda n: one(each(n, "@q bra END; add.u32 v, v, t;") + "END:")),
    "nested-loops": (500, nested_loops),
    "switch-cases": (2000, switch),
    "barriers": (1000, lambda n: one(each(n, "@p bra L#; add.u32 v, v, t; L#: bar.sync 0;"))),
    "barriers-in-a-loop": (1000, lambda n: one(twice(each(n, MAYBE_MEET)))),
    "barriers-in-a-branch": (1000, lambda n: one(f"@q bra END; {each(n, MAYBE_MEET)} END:")),
    "votes-in-a-loop": (1000, lambda n: one(twice(each(n, "@!p bra L#; vote.sync.ballot.b32 v, p, 127; L#:")))),
    "atomics": (1000, lambda n: one(each(n, "atom.global.add.u32 v, [at], 1; setp.eq.u32 q, v, -1; @q ret;"))),
    "launches": (10000, lambda n: (kernel(""), BUFFER + LAUNCH * n)),
    "buffers": (5000, lambda n: (kernel(""), buffers(n) + LAUNCH)),
    "buffers-and-launches": (500, lambda n: (kernel(""), buffers(n) + each(n, LAUNCH.replace("out", "b#")))),
}


def cost(ptxemu: str, job: Job, options: list[str]) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.ptx").write_text(HEADER + job[0])
        Path(folder, "k.toml").write_text("module = 'k.ptx'\n" + job[1])
        # A child's peak counts what its parent held at the fork, so a small process must stand between.
        command = [sys.executable, __file__, "--measure", ptxemu, "run", f"{folder}/k.toml", "--threads=1", *options]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def measure(command: list[str]) -> int:
    """Prints the cost of one command, and gives its status."""
    status = subprocess.call(command, stdout=subprocess.DEVNULL)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.2f} s, {used.ru_maxrss >> 10} MiB")
    return status


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxemu", help="the executable")
    parser.add_argument("shapes", nargs="*", help=f"only these, of {', '.join(SHAPES)}")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for ptxemu, as --flags='--check all'")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide every size by N")
    options = parser.parse_args()
    for name in options.shapes or SHAPES:
        usual, make = SHAPES[name]
        size = usual // options.shrink
        costs = [cost(options.ptxemu, make(times * size), options.flags) for times in (1, 10)]
        print(f"| {name} | {size:,} | {costs[0]} | {costs[1]} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        sys.exit(measure(sys.argv[2:]))
    main()
