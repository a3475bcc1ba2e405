"""Modules, launches, launch files and their reports."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import ptxemu
import pytest
from kernels import SPIN, module, sample, saxpy

COUNT = ".global .u32 calls[2] = {5}; .entry count() { red.global.add.u32 [calls], 1; }"


def test_compiled_code_gives_the_kernels_of_all_its_modules():
    images = Path("tests/cli/images")
    both = ptxemu.parse((images / "saxpy.fatbin").read_bytes() + (images / "constant_filter.fatbin").read_bytes())
    assert both.kernels == ["saxpy", "constant_filter"]
    both.write("weights", np.int32([16, 16]))
    out = np.zeros(2, np.int32)
    both.launch("constant_filter", grid=1, block=2, args=[np.arange(6, dtype=np.int32), out])
    assert out.tolist() == [16, 48]
    assert ptxemu.load(images / "saxpy.fatbin").kernels == ["saxpy"]


def test_variables_last_from_launch_to_launch():
    counter = module(COUNT)
    counter.launch(grid=(2, 3), block=np.array([2, 2, 2]), threads=2)
    assert counter.read("calls", np.uint32).tolist() == [53, 0]
    counter.write("calls", b"\1\0\0\0")
    counter.launch(grid=1, block=1)
    assert counter.read("calls", "u4").tolist() == [2, 0]


def test_the_shape_reaches_the_kernel():
    sizes = module(""".entry k(.param .u64 out) { .reg .u64 p; .reg .u32 v; ld.param.u64 p, [out];
        mov.u32 v, %cluster_nctarank; st.u32 [p], v; mov.u32 v, %dynamic_smem_size; st.u32 [p+4], v; }""")
    out = np.zeros(2, np.uint32)
    sizes.launch(grid=4, block=1, cluster=2, shared=96, args=[out])
    assert out.tolist() == [2, 96]
    with pytest.raises(ptxemu.InputError, match="a cooperative launch of 100000 blocks"):
        sizes.launch(grid=100_000, block=1, cooperative=True, args=[out])


def test_options_hold_for_one_launch():
    unwritten = module(""".entry k(.param .u64 out) { .reg .u64 p; .reg .u32 v; .shared .u32 s;
        ld.param.u64 p, [out]; ld.shared.u32 v, [s]; st.u32 [p], v; }""")
    out = np.ones(1, np.int32)
    for poison in (True, False):
        unwritten.launch(grid=1, block=1, args=[out], poison=poison)
        assert out[0] == -poison


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: ptxemu.load("missing.ptx"), "can't read missing.ptx"),
        (lambda: ptxemu.load("ptx-samples/saxpy.cu"), "nvcc -ptx"),
        (lambda: ptxemu.load(".version 8.0\n"), "use `parse`"),
        (lambda: module(".entry k( {"), "<ptx>:4"),
        (lambda: module(COUNT).launch("cuont", grid=1, block=1), "did you mean `count`"),
        (lambda: module(COUNT).launch(grid=0, block=1), "a size of `grid` must be an integer from 1"),
        (lambda: module(COUNT).launch(grid=2.0, block=1), "not 2.0"),
        (lambda: module(COUNT).launch(grid=1, block=(1, 1, 1, 1)), "one to three sizes"),
        (lambda: module(COUNT).launch(grid=1, block=(64, 64)), "over the limit of 1024"),
        (lambda: module(COUNT).read("call", "u4"), "did you mean `calls`"),
        (lambda: module(COUNT).read("calls", "c16"), "no whole number of complex128"),
        (lambda: module(COUNT).write("calls", np.zeros(2)), "has 8 bytes, too few for 16"),
        (lambda: module(COUNT).write("calls", 1), "not int"),
        (lambda: saxpy(0, 0, None, None, analyse="all"), "did you mean `analyze`"),
        (lambda: saxpy(0, 0, None, None, analyze="bank"), "did you mean `banks`"),
        (lambda: saxpy(0, 0, None, None, check=["races"]), "did you mean `race`"),
        (lambda: saxpy(0, 0, None, None, reconverge="ipdon"), "did you mean `ipdom`"),
        (lambda: saxpy(0, 0, None, None, timeout=float("nan")), "`timeout` must be above 0"),
        (lambda: saxpy(0, 0, None, None, generators=[ptxemu.TraceGenerator]), "must be an instance"),
    ],
)
def test_mistakes_are_explained(call, complaint):
    with pytest.raises(ptxemu.InputError, match=complaint):
        call()


def test_analyzers_give_metrics_remarks_and_tables():
    report = ptxemu.run("ptx-samples/transpose.toml", analyze="coalescing, divergence")
    assert list(report.analyses) == ["coalescing", "divergence"]
    coalescing = report.analyses["coalescing"]
    (remark,) = coalescing.remarks
    assert remark.source_file.endswith("transpose.cu") and remark.text in str(report)
    assert len(coalescing.tables["instructions"]) == 2
    assert report.metrics["divergent_branches"] == 0


def test_checkers_give_findings():
    racy = module(".entry k() { .shared .u32 s; .reg .u32 t; mov.u32 t, %tid.x;\nst.shared.u32 [s], t; }")
    assert racy.launch(grid=1, block=1, check="all").findings == []
    assert racy.launch(grid=1, block=64, check=None, analyze="").findings == []
    (race,) = racy.launch(grid=1, block=64, check="race").findings
    assert (race.kind, race.kernel, race.block, race.ptx_lines) == ("race", "k", (0, 0, 0), [5])
    assert "5 | st.shared.u32 [s], t;" in str(race)


def test_a_fault_says_where_and_leaves_what_was_written():
    values = np.zeros(136, np.float32)
    off_by_one = sample("bugs/off_by_one")
    with pytest.raises(ptxemu.Fault, match="out-of-bounds") as caught:
        off_by_one.launch(grid=2, block=128, args=[136, values], threads=1)
    found = pickle.loads(pickle.dumps(caught.value)).finding
    assert (found.kind, found.block, found.thread, found.source_lines) == ("out-of-bounds", (1, 0, 0), (8, 0, 0), [5])
    assert values[:128].all()
    off_by_one.launch(grid=2, block=128, args=[135, values])
    assert values.all()


def test_a_timeout_is_a_fault():
    with pytest.raises(ptxemu.Fault, match="threads 0-31") as caught:
        module(SPIN).launch(grid=1, block=32, timeout=0.05)
    assert caught.value.finding.kind == "timeout"


def test_printed_text_is_returned(capfd):
    assert sample("hello").launch(grid=1, block=1).printed == "Hello from thread 0 of block 0\n"
    assert capfd.readouterr().out == ""


def test_a_launch_file_gives_its_outputs_and_holds_them_to_its_expectations(tmp_path):
    wanted = np.arange(1000, dtype=np.float32) * 2 + 0.5
    np.testing.assert_array_equal(ptxemu.run("ptx-samples/saxpy.toml").outputs["y"], wanted, strict=True)

    shutil.copy("ptx-samples/saxpy.ptx", tmp_path)
    (tmp_path / "a.toml").write_text(Path("ptx-samples/saxpy.toml").read_text().replace("args", "repeat = 2\nargs"))
    with pytest.raises(ptxemu.Mismatch, match="`y` is not as expected") as caught:
        ptxemu.run(tmp_path / "a.toml")
    assert caught.value.report.outputs["y"][1] == 4.5
    with pytest.raises(ptxemu.InputError, match="there were 2 launches"):
        _ = caught.value.report.metrics
    with pytest.raises(ptxemu.Fault, match="deadlock|barrier"):
        ptxemu.run("ptx-samples/bugs/deadlock.toml")


def test_the_public_names_are_those_of_all():
    assert [name for name in dir(ptxemu) if not name.startswith("_")] == ptxemu.__all__
