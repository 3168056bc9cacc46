"""The code in the docstrings and the manual runs."""

import doctest
import re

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
