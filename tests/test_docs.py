"""The code in the docstrings, the manual and the examples runs."""

import doctest
import re
import runpy
import sys

import pytest

import latentx
from support import ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("name", latentx.__all__)
def test_docstring(name):
    public = getattr(latentx, name)
    test = doctest.DocTestParser().get_doctest(public.__doc__, {}, name, None, 0)
    assert test.examples or not isinstance(public, type)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    assert blocks
    exec(compile("\n".join(blocks), page.name, "exec"), {})


def test_demo(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["demo.py", str(tmp_path / "demo.png")])
    runpy.run_path(ROOT / "examples/demo.py", run_name="__main__")
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")
    shown = capsys.readouterr().out
    assert "the same component for 100.00% of the pixels" in shown
    assert all(side in shown for side in ["latentx", "NumPy reference", "scikit-learn"])
