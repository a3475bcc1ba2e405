"""Threads, signals, forks, and the `ptxemu` command."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import ptxemu
import pytest
from kernels import HEADER, SPIN, module, sample

COMMAND = str(Path(sys.executable).with_name("ptxemu"))


@pytest.fixture(autouse=True)
def with_ctrl_c():
    """A shell's background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_python_goes_on_during_a_launch_and_ctrl_c_ends_it():
    started, ended = threading.Event(), threading.Event()

    class Starter(ptxemu.TraceGenerator):
        def begin_block(self, block):
            started.set()

        def end_launch(self):
            ended.set()

    def press() -> None:
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        module(SPIN).launch(grid=1, block=32, generators=[Starter()], timeout=600)
    assert "threads 0-31" in caught.value.__notes__[0]
    assert ended.is_set()


def test_ctrl_c_ends_a_generator_that_is_stuck():
    class Stuck(ptxemu.TraceGenerator):
        def event(self, event):
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                pass

    with pytest.raises(KeyboardInterrupt):
        module(SPIN).launch(grid=1, block=1, generators=[Stuck()])


def test_threads_take_turns_on_one_module():
    saxpy = sample("saxpy")

    def scaled(factor: int) -> float:
        x, y = np.ones(512, np.float32), np.zeros(512, np.float32)
        saxpy.launch(grid=2, block=256, args=[512, factor, x, y])
        return y.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scaled, range(16))) == [512 * factor for factor in range(16)]


def test_no_write_is_lost_when_threads_share_an_array():
    saxpy, x, y = sample("saxpy"), np.ones(512, np.float32), np.zeros(512, np.float32)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: saxpy.launch(grid=2, block=256, args=[512, 1, x, y]), range(64)))
    assert (y == 64).all()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_can_launch():
    saxpy, y = sample("saxpy"), np.ones(1 << 18, np.float32)
    launch = {"grid": 1024, "block": 256, "args": [y.size, 1, y, y], "threads": 2}
    saxpy.launch(**launch)
    if (child := os.fork()) == 0:
        try:
            saxpy.launch(**launch)
        finally:
            os._exit(int(y[-1]))
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "ptxemu"]])
@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("ptx-samples/saxpy.ptx", 0, "expectations met: 1 of 1"),
        ("--version", 0, f"ptxemu {ptxemu.__version__}"),
        ("ptx-samples/bugs/off_by_one.ptx", 1, "out-of-bounds"),
        ("--nonsense", 2, "Usage: ptxemu"),
    ],
)
def test_the_command_is_the_whole_command_line(command, arguments, status, words):
    done = subprocess.run([*command, arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status and words in done.stdout + done.stderr


def test_the_command_answers_ctrl_c_and_a_closed_pipe_without_a_traceback(tmp_path):
    (tmp_path / "spin.ptx").write_text(HEADER + SPIN)
    arguments = [COMMAND, tmp_path / "spin.ptx", "--grid", "1", "--block", "1", "--trace", "-"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1].startswith(b"error: interrupted") and process.returncode == 130
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_exec_has_its_libraries_and_hands_on_no_ignored_signal():
    def ignored(*wrapper: str) -> str:
        return subprocess.check_output([*wrapper, "grep", "SigIgn", "/proc/self/status"], text=True)

    assert ignored(COMMAND, "exec", "--") == ignored()
    program = "import ctypes; print(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    assert subprocess.check_output([COMMAND, "exec", "--", sys.executable, "-c", program], text=True) == "0\n"
