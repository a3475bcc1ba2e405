"""The debugger's prompt on a terminal: editing, history, Ctrl-C and Ctrl-D."""

import os
from pathlib import Path

import pexpect

ROOT = Path(__file__).resolve().parents[2]
UP, LEFT = "\x1b[A", "\x1b[D"


def test_keys() -> None:
    binary = Path(os.environ.get("PTXEMU", ROOT / "target/debug/ptxemu")).resolve()
    arguments = ["debug", "tests/debugger/cases/endless.toml"]
    child = pexpect.spawn(str(binary), arguments, cwd=ROOT, env={"TERM": "xterm"}, timeout=60)

    def press(keys: str, answer: str) -> None:
        child.expect_exact("(ptxemu) ")
        child.send(keys)
        child.expect_exact(answer)

    press("set notify event\r", "\n")
    press("run\r", "launched")
    child.sendintr()
    child.expect_exact("Interrupted")
    press("print 20 + 3\r", "= 23")
    press(f"{UP}{LEFT}1\r", "20 + 13 = 33")
    press("nonsense\x03", "\n")
    press("print %ntid.x\r", "= 40")
    child.expect_exact("(ptxemu) ")
    child.sendeof()
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0
