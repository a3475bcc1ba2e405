"""DuckDB reads the traces."""

import json
import re
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pytest

Run = Callable[..., None]
HERE = Path(__file__).resolve().parent


def without_blanks(record: dict[str, Any]) -> dict[str, Any]:
    kept = {key: value for key, value in record.items() if value is not None and value != []}
    if "transfers" in kept:
        kept["transfers"] = [without_blanks(each) for each in kept["transfers"]]
    return kept


def test_the_manuals_queries(ptxemu: Run) -> None:
    ptxemu("samples/transpose.ptx --trace trace.parquet")
    manual = (HERE.parents[1] / "docs/traces.md").read_text()
    lines, sectors, touches = (duckdb.sql(query).fetchall() for query in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL))
    # 8 blocks of 32 warps all run the kernel's instructions, with every lane.
    instructions = len(re.findall(r"^\t[@a-z].*;$", Path("samples/transpose.ptx").read_text(), re.MULTILINE))
    assert sum(count for _, count, _ in lines) == 256 * instructions
    assert {lanes for _, _, lanes in lines} == {32}
    assert sectors == [(8, "st.global.f32", 32), (7, "ld.global.f32", 4)]
    # Element 130 is column 1 of row 2, and a warp is a row.
    assert [row[1:4] for row in touches] == [(0, 2, 8)]


@pytest.mark.parametrize("launch", ["samples/reduction.toml --blocks 1", "copy.ptx --grid 1 --block 2"])
def test_parquet_holds_what_json_lines_holds(ptxemu: Run, launch: str) -> None:
    Path("copy.ptx").symlink_to(HERE / "copy.ptx")
    ptxemu(f"{launch} --trace-values --trace t.parquet")
    ptxemu(f"{launch} --trace-values --trace t.jsonl")
    header, first, *events = (json.loads(line) for line in Path("t.jsonl").read_text().splitlines())
    table = duckdb.sql("FROM 't.parquet'")
    assert [without_blanks(dict(zip(table.columns, row, strict=True), type="event")) for row in table.fetchall()] == events
    assert any("transfers" in event for event in events) == launch.startswith("copy")

    metadata = dict(duckdb.sql("SELECT key, value FROM parquet_kv_metadata('t.parquet')").fetchall())
    assert json.loads(metadata[b"ptxemu.trace"]) | {"type": "trace"} == header
    assert [each | {"type": "launch"} for each in json.loads(metadata[b"ptxemu.launches"])] == [first | {"repeats": 1}]


def test_values_are_the_kernels_results(ptxemu: Run) -> None:
    ptxemu("samples/saxpy.toml --trace t.parquet --trace-values --trace-class float")
    rows = duckdb.sql("SELECT unnest(registers[-1].lanes) FROM 't.parquet'").fetchall()
    assert [struct.unpack("f", struct.pack("I", bits))[0] for (bits,) in rows] == [2 * i + 0.5 for i in range(1000)]


def test_no_event_is_lost_between_row_groups(ptxemu: Run) -> None:
    ptxemu("samples/saxpy.ptx --grid 1000 --block 256 --arg 256000 --arg 2.0 --arg f32[256000] --arg f32[256000] "
           "--trace t.parquet")
    assert duckdb.sql("SELECT num_row_groups FROM parquet_file_metadata('t.parquet')").fetchall() == [(2,)]
    assert duckdb.sql("SELECT count(DISTINCT event), max(event) FROM 't.parquet'").fetchall() == [(160000, 159999)]
    stored = "SELECT unnest(addresses) AS a FROM 't.parquet' WHERE access = 'store'"
    assert duckdb.sql(f"SELECT count(DISTINCT a), max(a) - min(a) FROM ({stored})").fetchall() == [(256000, 4 * 255999)]


def test_a_fault_leaves_a_whole_file(ptxemu: Run) -> None:
    ptxemu("samples/bugs/off_by_one.toml --trace t.parquet", status=1)
    assert duckdb.sql("SELECT space FROM 't.parquet' ORDER BY event DESC LIMIT 1").fetchall() == [("global",)]
