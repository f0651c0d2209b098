"""Runs the Python in the README and the manual, and the benchmark in brief."""

import re
from pathlib import Path

import pytest

from support import ROOT, finish, start_python


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_a_pages_code_prints_what_it_shows(page: str, tmp_path: Path) -> None:
    """Its blocks are one program. A block of text right after one is what that part prints."""
    text = (ROOT / page).read_text()
    (tmp_path / "tasks.fbs").write_text(re.findall(r"```fbs\n(.*?)```", text, re.DOTALL)[0])
    blocks = re.findall(r"```python\n(.*?)```(?:\n\n```text\n(.*?)```)?", text, re.DOTALL)
    assert blocks
    program, printed = ("".join(part) for part in zip(*blocks, strict=True))
    assert finish(start_python("-c", program, directory=tmp_path)) == (0, printed, "")


def test_the_benchmark_runs_and_checks_its_results(tmp_path: Path) -> None:
    options = ["--directory", ".", "--commits", "3", "--rounds", "1"]
    code, out, err = finish(
        start_python(ROOT / "tools/python/bench/against_sqlite.py", *options, directory=tmp_path)
    )
    assert (code, err, len(out.splitlines())) == (0, "", 4)
