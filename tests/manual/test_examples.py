"""Every example in every Markdown page works as it is written.

A page is followed from top to bottom, in a copy of the checkout that also has the files of `reader/`, which the pages take
their reader to have. The binary is the one that PTXEMU names, by default target/debug/ptxemu.

| example | is |
|---|---|
| a command in a sentence or a table | run. One that only names a subcommand or an option is run with `--help` |
| `sh` | run, a command to a line. Its status must be 0, unless its comment says "status N" |
| `console` | the same for each line that starts with `$`; what follows is its output, and its input after `(ptxemu)` |
| `toml` | run as a launch file |
| `rust` | compiled as the body of `main`, and run |
| `python` | run by pytest, after the page's earlier blocks |
| `c` | saved under the name in its first line, which a command must use |
| `lua` | an editor's settings, with which a sample must stop at a breakpoint |
| `text`, or no language | a diagram, or a part of what the page's examples have printed or saved |

In output, `...` stands for any text and a time for any time. `exceptions.py` has the few examples that go another way.
"""

import doctest
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from editor import stop_at
from exceptions import ELSEWHERE, PREAMBLES, QUERIES, STAND_INS
from pages import ROOT, Example, examples, files, pages

PTXEMU = Path(os.environ.get("PTXEMU", ROOT / "target/debug/ptxemu")).resolve()
PROMPT = "(ptxemu) "
ONLY_A_NAME = re.compile(r"ptxemu \w+|python -m ptxemu|nvcc -\S+")


def environment(checkout: Path) -> dict[str, str]:
    """With ptxemu, this Python, and the nvcc of tests/nvcc/requirements.txt."""
    toolkit = Path(importlib.util.find_spec("nvidia.cu13").submodule_search_locations[0])
    path = [checkout / "target/release", checkout, Path(sys.executable).parent, toolkit / "bin", os.environ["PATH"]]
    # A hook's GIT_DIR would turn the cleaning of the copy on the real checkout.
    return {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
        "PATH": ":".join(map(str, path)),
        "NVCC_APPEND_FLAGS": f"-L{toolkit / 'lib'}",
        "REPOSITORY": str(ROOT),
        "XDG_CACHE_HOME": str(ROOT / "target/tmp"),
        "TRITON_CACHE_DIR": str(checkout / "target/triton"),
        "INSTA_UPDATE": "always",
        "INSTA_WORKSPACE_ROOT": str(checkout),
        "NO_COLOR": "1",
    }


@pytest.fixture(scope="session")
def checkout(tmp_path_factory: pytest.TempPathFactory) -> Path:
    checkout = tmp_path_factory.mktemp("checkout")
    for name in files():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, checkout / name)
    (checkout / "target/release").mkdir(parents=True)
    (checkout / "target/release/ptxemu").symlink_to(PTXEMU)
    subprocess.run(["tests/manual/reader/prepare"], cwd=checkout, env=environment(checkout), check=True)
    return checkout


@cache
def rust_libraries() -> str:
    """The flags with which rustc finds ptxemu and insta, as `cargo test` built them."""
    built = subprocess.check_output(["cargo", "build", "--examples", "--message-format=json"], cwd=ROOT, text=True)
    paths = (path for line in built.splitlines() for path in json.loads(line).get("filenames", ()))
    wanted = filter(None, (re.search(r".*/lib(ptxemu|insta)(-\w+)?\.rlib$", path) for path in paths))
    return shlex.join([f"-Ldependency={ROOT}/target/debug/deps", *(f"--extern={it[1]}={it[0]}" for it in wanted)])


def is_like(shown: str, output: str) -> bool:
    """Whether the output is what a page shows."""
    shown = re.sub(r"(?<= in )[\d.]+[nµm]?s\b", "...", shown)
    return doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS)


def commands(example: Example) -> list[str]:
    """The lines that are typed into a shell, with their comments."""
    if example.language == "console":
        return re.findall(r"^\$ (.*)", example.text, re.MULTILINE)
    return example.text.splitlines() if example.language in ("sh", "span") else []


def without_comment(line: str) -> str:
    return line.partition("  #")[0].strip()


class Reader:
    """Someone who follows one page. There is a method for each language."""

    def __init__(self, page: str, checkout: Path) -> None:
        self.page, self.checkout = page, checkout
        self.folder = checkout
        """Where the blocks' `cd` commands have led. A command in a sentence is always for the checkout's root."""
        self.seen = ""
        """All that was printed, and the texts that were saved."""
        self.program = ""
        """The blocks of Python so far."""

    def run(self, command: str, folder: Path, status: int = 0, typed: str = "") -> str:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=environment(self.checkout),
            input=typed,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}"
        self.seen += done.stdout
        return done.stdout

    def enter(self, line: str, folder: Path, typed: str = "") -> str:
        command, status = without_comment(line), re.search(r"  #.*\bstatus (\d+)", line)
        if command in ELSEWHERE:
            return ""
        if command.startswith("cd "):
            self.folder = (folder / command.removeprefix("cd ")).resolve(strict=True)
            return ""
        return self.run(STAND_INS.get(command, command), folder, int(status[1]) if status else 0, typed)

    def span(self, text: str) -> None:
        if ONLY_A_NAME.fullmatch(text):
            usage = self.enter(f"{text} --help", self.checkout)
            # To ptxemu, an unknown subcommand is a file's name.
            assert not text.startswith("ptxemu") or f"Usage: {text}" in usage
        else:
            self.enter(text.replace(" [OPTIONS]", ""), self.checkout)

    def sh(self, text: str) -> None:
        for line in text.splitlines():
            self.enter(line, self.folder)

    def console(self, text: str) -> None:
        before, *sessions = re.split(r"^\$ ", text, flags=re.MULTILINE)
        assert not before, "a console block starts with `$ `"
        for line, _, shown in (session.partition("\n") for session in sessions):
            typed = "".join(each.removeprefix(PROMPT) for each in shown.splitlines(True) if each.startswith(PROMPT))
            output = self.enter(line, self.folder, typed)
            assert is_like(shown, output), f"{line} gave:\n{output}"

    def toml(self, text: str) -> None:
        (self.checkout / "example.toml").write_text(text)
        self.run("ptxemu run example.toml", self.checkout)

    def rust(self, text: str) -> None:
        (self.checkout / "example.rs").write_text(f"fn main() -> Result<(), Box<dyn std::error::Error>> {{{text} Ok(()) }}")
        self.run(f"CARGO_MANIFEST_DIR=. rustc --edition=2024 -Dwarnings example.rs {rust_libraries()}", self.checkout)
        self.run("./example", self.checkout)
        self.seen += "".join(each.read_text() for each in self.checkout.glob("snapshots/*"))

    def python(self, text: str) -> None:
        self.program += text
        (self.checkout / "test_example.py").write_text(self.program)
        has_tests = "\ndef test_" in self.program
        self.run("pytest --snapshot-update test_example.py" if has_tests else "python test_example.py", self.checkout)
        for snapshot in self.checkout.glob("__snapshots__/*"):
            self.seen += re.sub(r"^  ", "", snapshot.read_text(), flags=re.MULTILINE)

    def c(self, text: str) -> None:
        name = text.partition("\n")[0].removeprefix("// ")
        assert any(name in line.split() for example in examples(self.page) for line in commands(example)), name
        (self.folder / name).write_text(text)

    def lua(self, text: str) -> None:
        frame = stop_at(text, self.checkout / "ptx-samples/saxpy.cu", 5, environment(self.checkout))
        assert (frame["name"], frame["line"]) == ("saxpy", 5)

    def sql(self, _: str) -> None:
        assert self.page in (ROOT / QUERIES[self.page]).read_text()

    def text(self, text: str) -> None:
        is_a_diagram = "─▶" in text
        assert is_a_diagram or is_like(f"...{text}...", self.seen), f"the page's examples gave:\n{self.seen[-5000:]}"


@pytest.mark.parametrize("page", [page for page in pages() if any(examples(page))])
def test_the_examples_work(page: str, checkout: Path) -> None:
    reader = Reader(page, checkout)
    reader.run("git checkout --quiet . && git clean -qfdx", checkout)
    for example in examples(page):
        if commands(example) or example.first_line not in ELSEWHERE:
            assert hasattr(reader, example.language), f"nothing runs a block of {example.language}"
            preamble = PREAMBLES.get(example.first_line)
            getattr(reader, example.language)(f"{preamble}\n{example.text}" if preamble else example.text)


def test_what_is_left_to_other_files_is_in_them() -> None:
    for example, (file, words) in ELSEWHERE.items():
        assert words in (ROOT / file).read_text(), f"{file} doesn't run {example}"


def test_every_exception_is_still_needed() -> None:
    found = [example for page in pages() for example in examples(page)]
    keys = {example.first_line for example in found} | {without_comment(line) for each in found for line in commands(each)}
    assert {*ELSEWHERE, *STAND_INS, *PREAMBLES} - keys == set()
