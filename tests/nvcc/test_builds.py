"""CUDA C++ that nvcc builds under `ptxemu exec`, with the toolkit of requirements.txt.

They run the binary that PTXEMU names, by default target/debug/ptxemu.
"""

import importlib.util
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PTXEMU = Path(os.environ.get("PTXEMU", ROOT / "target/debug/ptxemu")).resolve()
API = ROOT / "tests/nvcc/api"


@pytest.fixture(autouse=True)
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """The current folder is a copy of the sample program's."""
    toolkit = Path(importlib.util.find_spec("nvidia.cu13").submodule_search_locations[0])
    monkeypatch.setenv("PATH", str(toolkit / "bin"), prepend=":")
    monkeypatch.setenv("NVCC_APPEND_FLAGS", f"-L{toolkit / 'lib'}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / "target/tmp"))
    for name in ("reverse.cu", "Makefile"):
        shutil.copy(ROOT / "ptx-samples/program" / name, tmp_path)
    monkeypatch.chdir(tmp_path)


def run(command: str, status: int = 0) -> subprocess.CompletedProcess[str]:
    words = [PTXEMU if word == "ptxemu" else word for word in command.split()]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_make_builds_and_tests_a_project_as_it_is() -> None:
    done = run("ptxemu exec --check all -- make -s test")
    assert (done.stdout, done.stderr) == ("0 wrong\n", "checkers' findings: 0\n")
    assert "ptxemu exec -- PROGRAM" in run("./reverse", 2).stderr


def test_a_planted_race_is_reported_at_its_source_lines() -> None:
    run("ptxemu exec -- make racy")
    stderr = run("ptxemu exec --check all --report report.json -- ./racy", 1).stderr
    source = Path("reverse.cu").read_text().splitlines()
    lines = {number: text.strip() for number, text in enumerate(source, 1) if "tile[" in text and "threadIdx" in text}
    findings = json.loads(Path("report.json").read_text())["findings"]
    assert [sorted(found["source_lines"]) for found in findings if found["kind"] == "race"] == [list(lines)]
    for number, text in lines.items():
        assert f"reverse.cu:{number}" in stderr
        assert f"{number} | {text}" in stderr


@pytest.mark.parametrize("flags", ["-cudart shared", "-G", "-gencode arch=compute_90,code=sm_90"])
def test_a_capture_replays_however_the_program_was_built(flags: str) -> None:
    run(f"ptxemu exec -- nvcc {flags} reverse.cu -o reverse")
    assert run("ptxemu exec --kernel reverse --capture saved -- ./reverse").stdout == "0 wrong\n"
    assert run("ptxemu run saved/0001-reverse/launch.toml").stdout.endswith("expectations met: 1 of 1\n")


def test_a_program_with_nvidias_runtime_inside_is_told_how_to_relink() -> None:
    run("make reverse")
    stderr = run("ptxemu exec -- ./reverse", 2).stderr
    assert stderr.count("has NVIDIA's CUDA runtime inside") == 1
    assert "-cudart shared" in stderr


def test_a_strict_debug_build_can_do_without_line_information() -> None:
    assert run("ptxemu exec --no-lineinfo -- nvcc -G --Werror all-warnings -c reverse.cu").stderr == ""


def test_checkers_see_textures_and_surfaces() -> None:
    shutil.copy(ROOT / "tests/nvcc/surfaces.cu", ".")
    run("ptxemu exec -- nvcc surfaces.cu -o surfaces")
    done = run("ptxemu exec --check all -- ./surfaces")
    assert (done.stdout, done.stderr) == ("31.5\n", "checkers' findings: 0\n")
    run("ptxemu exec --check all --report report.json -- ./surfaces racy", 1)
    assert {found["kind"] for found in json.loads(Path("report.json").read_text())["findings"]} == {"race"}


TWICE = """
#include <stdio.h>
template <class T> __global__ void which(T) { printf("%d", UNIT); }
#if UNIT == 1
void other();
int main() { which<<<1, 1>>>(0), other(); return cudaDeviceSynchronize(); }
#else
void other() { which<<<1, 1>>>(0); }
#endif
"""


def test_of_a_template_in_two_files_the_first_is_launched_as_on_an_h200() -> None:
    """The flag gives the files one stub, as CUDA 12 does by default."""
    Path("twice.cu").write_text(TWICE)
    for unit in "12":
        run(f"ptxemu exec -- nvcc -w -static-global-template-stub=false -DUNIT={unit} -c twice.cu -o {unit}.o")
    for objects, printed in [("1.o 2.o", "11"), ("2.o 1.o", "22")]:
        run(f"ptxemu exec -- nvcc {objects} -o twice")
        assert run("ptxemu exec -- ./twice").stdout == printed


@pytest.mark.parametrize("source", sorted([*API.glob("*.cu"), *API.glob("*.c")]), ids=lambda path: path.stem)
def test_calls_give_what_an_h200_gave(source: Path) -> None:
    """To record a program again, build it on the GPU with `nvcc -arch=sm_90 FILE -lcuda`."""
    Path("api").symlink_to(API)
    run(f"ptxemu exec -- nvcc -w -arch=compute_90 -cudart shared api/{source.name} -o program -lcuda")
    assert run("ptxemu exec -- ./program").stdout.splitlines() == source.with_suffix(".out").read_text().splitlines()


ANNOTATED = """
#include <nvtx3/nvToolsExtCudaRt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <nvtx3/nvToolsExtSync.h>
#include <nvtx3/nvtx3.hpp>

struct app { static constexpr char const *name = "app"; };
struct kept { static constexpr char const *message = "registered"; };
nvtx3::scoped_range whole{"whole program"};

extern "C" __global__ void work() {}

void step(cudaStream_t stream) {
    NVTX3_FUNC_RANGE_IN(app);
    work<<<1, 1, 0, stream>>>();
}

int main() {
    nvtxInitialize(nullptr);
    nvtxNameCudaStreamA(0, "default");
    cudaStream_t stream;
    cudaEvent_t event;
    cudaStreamCreate(&stream), cudaEventCreate(&event);
    nvtxNameCudaDeviceW(0, L"card"), nvtxNameCudaStreamW(stream, L"side"), nvtxNameCudaEventA(event, "done");
    // These extensions do nothing.
    nvtxMarkPayload(nullptr, nullptr, 0), nvtxDomainSyncUserDestroy(nullptr);
    {
        auto &message = nvtx3::registered_string_in<app>::get<kept>();
        nvtx3::unique_range_in<app> range{message, nvtx3::rgb{1, 2, 3}, nvtx3::payload{2.5f}};
        step(stream);
    }
    step(0);
}
"""


def test_the_cpp_header_and_the_runtimes_names_work_unchanged() -> None:
    Path("annotated.cu").write_text(ANNOTATED)
    run("ptxemu exec -- nvcc annotated.cu -o annotated")
    assert run("ptxemu exec --report report.json -- ./annotated").stderr == ""
    report = json.loads(Path("report.json").read_text())
    ranges, names = report["annotations"], report["names"]
    assert [(each["domain"], each["message"], each["grid_ids"]) for each in ranges] == [
        (None, "whole program", [1, 2]),
        ("app", "registered", [1]),
        ("app", "step", [1]),
        ("app", "step", [2]),
    ]
    assert all(each["end"] > each["start"] for each in ranges)
    assert (ranges[1]["color"], ranges[1]["payload"]) == ("0xff010203", {"type": "f32", "value": 2.5})
    assert [each["name"] for each in names] == ["default", "card", "side", "done"]
    assert [each["object_id"] for each in report["launches"]] == [names[2]["object_id"], names[0]["object_id"]]
