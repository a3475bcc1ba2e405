"""Modules that several tests use."""

import ptxemu

HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"
SPIN = ".entry spin() { .reg .u64 n; AGAIN: add.u64 n, n, 1; bra AGAIN; }"


def module(declarations: str) -> ptxemu.Module:
    return ptxemu.parse(HEADER + declarations)


def sample(name: str) -> ptxemu.Module:
    return ptxemu.load(f"ptx-samples/{name}.ptx")


def saxpy(*args: object, **options: object) -> ptxemu.Report:
    return sample("saxpy").launch(grid=2, block=32, args=args, **options)
