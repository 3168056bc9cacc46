"""The code in the docstrings and the manual runs."""

import doctest
import re

import matplotlib.pyplot as plt
import pytest

import latentx
from support import ROOT

PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("name", latentx.__all__)
def test_docstring(name):
    public = getattr(latentx, name)
    test = doctest.DocTestParser().get_doctest(public.__doc__, {}, name, None, 0)
    assert test.examples or not isinstance(public, type)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert blocks
    plt.switch_backend("agg")
    try:
        exec(compile("\n".join(blocks), page.name, "exec"), {})
    finally:
        plt.close("all")


def test_every_estimator_can_be_found_by_its_problem():
    chooser = (ROOT / "docs/index.md").read_text("utf-8")
    assert [
        name for name in latentx.__all__ if name[0].isupper() and f"`{name}`" not in chooser
    ] == []


def test_links_between_files_lead_somewhere():
    """Sphinx checks the built manual. These are the links that a code host follows."""
    links = [
        page.parent / target
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|py|png))[#)]", page.read_text("utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
