"""The repository's Markdown pages, and the examples in them."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).resolve().parents[2]
# A code span is a command if it starts with one of these, or with the path of one of the repository's scripts.
PROGRAMS = {"ptxemu", "cargo", "pip", "maturin", "python", "python3", "pytest", "nvcc", "cc", "gcc", "make", "hyperfine"}


@dataclass
class Example:
    language: str
    """That of a fenced block, or `span` for a command inside a sentence or a table."""
    text: str

    @property
    def first_line(self) -> str:
        return self.text.partition("\n")[0]


@cache
def files() -> list[str]:
    """Those that a checkout has, or will have after the next commit."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    return [name for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0") if (ROOT / name).is_file()]


def pages() -> list[str]:
    return sorted(name for name in files() if name.endswith(".md"))


def tokens(page: str) -> Iterator[Token]:
    """A page's blocks, each followed by its inline parts."""
    for token in MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text()):
        yield token
        yield from token.children or ()


def examples(page: str) -> Iterator[Example]:
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            yield Example(token.info or "text", token.content)
        elif token.type == "code_inline" and is_command(token.content):
            yield Example("span", token.content)


def is_command(span: str) -> bool:
    program, _, arguments = span.partition(" ")
    is_script = program in files() and (ROOT / program).read_bytes().startswith(b"#!")
    return is_script or (program in PROGRAMS and bool(arguments))


def links(page: str) -> list[str]:
    return [str(target) for token in tokens(page) if (target := token.attrs.get("href") or token.attrs.get("src"))]


def anchors(page: str) -> list[str]:
    """Those that GitHub gives the headings."""
    headings = [text.content for opening, text in pairwise(tokens(page)) if opening.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
