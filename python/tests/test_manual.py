"""The examples in docs/python.md."""

import re
import runpy
import textwrap
from pathlib import Path


def test_the_examples_run(tmp_path):
    page = Path("docs/python.md").read_text()
    *examples, triton = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (tmp_path / "examples.py").write_text("\n".join(examples))
    assert runpy.run_path(str(tmp_path / "examples.py"))["splits"].lines
    picture = page.rsplit("```\n", 2)[1]
    assert textwrap.indent(picture, "  ") in Path("python/tests/__snapshots__/test_triton.ambr").read_text()
    assert triton in Path("python/tests/test_triton.py").read_text()
