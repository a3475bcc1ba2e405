"""Subclasses of `TraceGenerator`."""

import numpy as np
import ptxemu
import pytest
from kernels import SPIN, module, sample, saxpy


class Stores(ptxemu.TraceGenerator):
    def __init__(self):
        self.calls, self.events = [], []

    def begin_launch(self, launch):
        self.launch = launch
        self.calls.append(launch.kernel)

    def subscribe(self, instruction):
        return instruction.opcode == "st"

    def begin_block(self, block):
        self.calls.append(block)

    def event(self, event):
        self.calls.append("before")
        self.events.append(event)

    def post_event(self, event):
        self.calls.append("after")

    def end_block(self, block):
        self.calls.append("end of block")

    def end_launch(self):
        self.calls.append("end")


def test_calls_come_in_order_for_what_was_subscribed_to():
    stores = Stores()
    saxpy(34, 1, np.zeros(34, np.float32), np.zeros(34, np.float32), generators=[stores])
    block = ["before", "after", "end of block"]
    assert stores.calls == ["saxpy", (0, 0, 0), *block, (1, 0, 0), *block, "end"]

    last, y = stores.events[-1], stores.launch.buffers["arg3"]
    assert (last.block, last.warp, last.active, last.instruction.source_line) == ((1, 0, 0), 0, 0b11, 5)
    assert last.instruction is stores.launch.instructions[last.instruction.pc]
    touched = [(each.lane, each.kind, each.space, y.index(each.address), each.size) for each in last.accesses]
    assert touched == [(0, "store", "global", 128, 4), (1, "store", "global", 132, 4)]


def test_values_are_those_before_and_after():
    seen = []

    class Adds(ptxemu.TraceGenerator):
        def subscribe(self, instruction):
            return instruction.opcode == "add"

        def operands(self, instruction):
            return [0, 2]

        def event(self, event):
            seen.append((event.values(0), event.values(2)))
            with pytest.raises(LookupError, match="operand 1"):
                event.values(1)

        post_event = event

    add = module(".entry k() { .reg .u32 t; mov.u32 t, %tid.x; add.u32 t, t, 10; }")
    add.launch(grid=1, block=2, generators=[Adds()])
    assert seen == [({0: 0, 1: 1}, {0: 10, 1: 10}), ({0: 10, 1: 11}, {0: 10, 1: 10})]


@pytest.mark.parametrize("method", ["begin_launch", "subscribe", "operands", "begin_block", "event", "post_event"])
def test_an_exception_stops_the_launch_and_reaches_the_caller(method):
    calls = []

    def fail(self, argument):
        calls.append(argument)
        raise ZeroDivisionError("mine")

    spinner = module(SPIN + ".entry done() { ret; }")
    with pytest.raises(ZeroDivisionError, match="mine"):
        spinner.launch("spin", grid=1, block=1, generators=[type("Failing", (ptxemu.TraceGenerator,), {method: fail})()])
    assert len(calls) == 1
    assert spinner.launch("done", grid=1, block=1).launches[0].warp_instructions == 1


def test_every_generator_that_began_is_ended_after_an_exception():
    ended = []

    class Closer(ptxemu.TraceGenerator):
        def end_launch(self):
            ended.append(self)

    class Failing(Closer):
        def begin_launch(self, launch):
            raise ZeroDivisionError

    generators = [Closer(), Failing(), Closer()]
    with pytest.raises(ZeroDivisionError):
        sample("hello").launch(grid=1, block=1, generators=generators)
    assert ended == generators[:2]


def test_warp_paths_watch_one_launch_at_a_time():
    with pytest.raises(ptxemu.InputError, match="this WarpPaths is watching a launch already"):
        sample("hello").launch(grid=1, block=1, generators=[ptxemu.WarpPaths()] * 2)


def test_a_generator_cannot_use_the_module_that_it_watches():
    hello = sample("hello")

    class Meddler(ptxemu.TraceGenerator):
        def end_launch(self):
            hello.launch(grid=1, block=1)

    with pytest.raises(ptxemu.InputError, match="a generator can't use a module while that is running"):
        hello.launch(grid=1, block=1, generators=[Meddler()])


def test_warp_paths_cover_every_launch_under_its_policy():
    paths, branches = ptxemu.WarpPaths(), ptxemu.load("tests/divergence/if_else.ptx")
    for policy in ("frontier", "barrier"):
        branches.launch(grid=1, block=4, generators=[paths], reconverge=policy)
    _, frontier, barrier = str(paths).split("kernel if_else")
    assert "####  DONE  join" in frontier and ".#.#  DONE" in barrier
