"""Perfetto's trace processor reads the timeline."""

import re
import shutil
from collections.abc import Callable
from pathlib import Path

from conftest import ROOT
from trace_processor import query

# A start range around two threads' launches, a push range that another domain's crosses, and one that never ends.
PROGRAM = """#include "client.h"
long job;
void *worker(void *_) {
    NVTX(CORE, 14, gettid(), "worker"), cuCtxSetCurrent(context);
    launch("split"), end(job);
    return 0;
}
int main() {
    long io = create_domain("io"), host;
    start_cuda();
    NVTX(CORE, 14, gettid(), "main"), NVTX(CUDA, 5, stream, "queue"), NVTX(CUDA, 1, 0, "card");
    job = start("job"), push("solve"), launch("fill");
    on_a_thread(worker);
    domain_push(io, EVENT("crossing")), launch("test"), pop();
    launch("racy"), domain_pop(io), mark("nearly done");
    push("unfinished"), cuMemcpyDtoH_v2(&host, buffer, 8);
}
"""

IN_RANGES = """select outer_range.name as outer_name, work.name from slice as work, ancestor_slice(work.id) as outer_range
    where work.category in ('kernel', 'copy') order by 1, work.ts"""
ARROWS = """select caller.name as caller, stream.name as stream, work.name from flow
    join slice as call on call.id = slice_out join slice as work on work.id = slice_in
    join thread_track as one on one.id = call.track_id join thread as caller on caller.utid = one.utid
    join thread_track as other on other.id = work.track_id join thread as stream on stream.utid = other.utid
    where work.category = 'kernel' order by work.ts"""
ON_THE_HOST = "select name from slice where category in ('range', 'mark') and dur >= 0 order by ts"


def manuals_query() -> str:
    (only,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/nvtx.md").read_text(), re.DOTALL)
    return str(only)


def test_a_programs_kernels_are_inside_their_ranges(ptxemu: Callable[..., None]) -> None:
    for name in ("client.h", "k.ptx"):
        shutil.copy(ROOT / "tests/cli/nvtx" / name, name)
    Path("app.c").write_text(PROGRAM)
    ptxemu("exec -- cc app.c -o app -lcuda -ldl -lpthread")
    ptxemu("exec --timeline t.json -- ./app")
    processes = "select name from process where name is not null order by pid"
    solve, inside, arrows, host, named = query("t.json", manuals_query(), IN_RANGES, ARROWS, ON_THE_HOST, processes)
    assert solve == [("fill",), ("test",)]
    assert inside == [
        ("crossing", "test"),
        ("crossing", "racy"),
        ("job", "fill"),
        ("job", "split"),
        ("solve", "fill"),
        ("solve", "test"),
        ("unfinished", "copy device to host"),
    ]
    callers = [("main", "fill"), ("worker", "split"), ("main", "test"), ("main", "racy")]
    assert arrows == [(thread, "queue", kernel) for thread, kernel in callers]
    assert host == [("job",), ("solve",), ("crossing",), ("nearly done",), ("unfinished",)]
    assert named == [("./app",), ("card, context 1",)]


def test_every_one_of_many_short_launches_is_inside_its_ranges(ptxemu: Callable[..., None]) -> None:
    launch = "[[launch]]\ngrid = [1]\nblock = [1]\nrepeat = 3\nranges = ['solve', 'step {}']\n"
    Path("k.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }")
    Path("k.toml").write_text("module = 'k.ptx'\n" + "".join(launch.format(step) for step in range(200)))
    ptxemu("k.toml --quiet --timeline t.json")
    depths = "select category, depth, count(*) as count from slice group by 1, 2 order by 1, 2"
    assert query("t.json", depths) == [
        [
            ("call", 2, 600),
            ("kernel", 2, 600),
            ("projected range", 0, 1),
            ("projected range", 1, 200),
            ("range", 0, 1),
            ("range", 1, 200),
        ]
    ]
