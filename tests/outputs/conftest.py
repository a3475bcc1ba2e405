"""Tests of ptxemu's output files in the programs that read them: DuckDB, Chromium and Perfetto.

They run the binary that PTXEMU names, by default target/debug/ptxemu, and fail if a tool is missing.
"""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def ptxemu(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., None]:
    """Runs the command in a fresh folder, which is the current one and has a link to the samples."""
    binary = Path(os.environ.get("PTXEMU", ROOT / "target/debug/ptxemu")).resolve()
    (tmp_path / "samples").symlink_to(ROOT / "ptx-samples")
    monkeypatch.chdir(tmp_path)

    def run(arguments: str, status: int = 0) -> None:
        done = subprocess.run([binary, *arguments.split()], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr

    return run
