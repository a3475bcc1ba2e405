"""Tests of the installed package. They run from the checkout's root, as the manual's examples do."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def in_checkout(monkeypatch: pytest.MonkeyPatch, tmp_path_factory: pytest.TempPathFactory) -> None:
    monkeypatch.chdir(Path(__file__).resolve().parents[2])
    for cache in ("TRITON_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(cache, str(tmp_path_factory.getbasetemp() / cache))
