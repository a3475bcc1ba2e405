"""A Triton kernel, compiled and tested with no GPU."""

import numpy as np
import ptxemu
import pytest
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.language.extra import libdevice


@triton.jit
def tanh(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, libdevice.tanh(tl.load(x + at, mask=at < n, other=0.0)), mask=at < n)


def launch_tanh(x, y, **options):
    source = triton.compiler.ASTSource(tanh, {"x": "*fp32", "y": "*fp32", "n": "i32", "BLOCK": "constexpr"}, {"BLOCK": 64})
    compiled = triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 2})
    return ptxemu.parse(compiled.asm["ptx"]).launch(
        grid=triton.cdiv(x.size, 64),
        block=32 * compiled.metadata.num_warps,
        shared=compiled.metadata.shared,
        args=[x, y, x.size, None, None],  # Triton adds two pointers to scratch memory.
        **options,
    )


def test_values():
    x, y = np.linspace(-5, 5, 1000, dtype=np.float32), np.zeros(1000, np.float32)
    assert not launch_tanh(x, y, check="all").findings
    np.testing.assert_allclose(y, np.tanh(x), rtol=1e-6)


def test_divergence(snapshot):
    x, paths = np.linspace(0, 2, 64, dtype=np.float32), ptxemu.WarpPaths()
    launch_tanh(x, x, generators=[paths])
    assert str(paths) == snapshot


def test_a_short_output_faults_on_its_line():
    with pytest.raises(ptxemu.Fault, match="just past the end of `arg1`") as caught:
        launch_tanh(np.ones(100, np.float32), np.ones(99, np.float32))
    assert caught.value.finding.source_lines == [tanh.fn.__code__.co_firstlineno + 3]
