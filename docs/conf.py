"""Builds the manual from these pages, the docstrings and examples/."""

import re
from typing import Any

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

import latentx

project = "latentx"
release = latentx.__version__
html_title = f"latentx {release}"
html_theme = "furo"
html_show_copyright = False
smartquotes = False  # Quoted values are there to be copied.

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autosummary", "sphinx_gallery.gen_gallery"]
templates_path = ["_templates"]
exclude_patterns = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3

# The API is what each module's __all__ names.
autosummary_ignore_module_all = False
autodoc_typehints = "none"
numpydoc_show_class_members = False
default_role = "py:obj"
toc_object_entries_show_parents = "hide"

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    # Every example is run, but for those that need a public file.
    "filename_pattern": r"examples[\\/]\w+\.py$",
    "doc_module": "latentx",
    "backreferences_dir": "api/examples",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
}


def link_examples(app: Sphinx, page: str, source: list[str]) -> None:
    """A link to an example's file, which suits a code host, goes to its page in the gallery.

    The pictures of those that are run follow the text.
    """
    drawn = " ".join(dict.fromkeys(re.findall(r"\]\((\.\./examples/\w+\.py)\)", source[0])))
    source[0] = re.sub(r"\]\(\.\./examples/([\w/]+)\.py\)", r"](gallery/\1.rst)", source[0])
    if drawn:
        source[0] += f"\n## In the gallery\n\n```{{eval-rst}}\n.. minigallery:: {drawn}\n```\n"


def link_names(app: Sphinx, tree: nodes.document) -> None:
    """A public name in backticks goes to its page in the API."""
    for code in list(tree.findall(nodes.literal)):
        is_link = isinstance(code.parent, (pending_xref, nodes.reference, nodes.title))
        if code.astext() in latentx.__all__ and not is_link:
            target = {"refdomain": "py", "reftype": "obj", "reftarget": f"latentx.{code.astext()}"}
            code.replace_self(pending_xref("", code.deepcopy(), **target))


def skip_member(app: Sphinx, what: str, name: str, *_: Any) -> bool | None:
    """Leave out scikit-learn's metadata routing, and what the docstring lists as an attribute."""
    return True if re.fullmatch(r"set_\w+_request|get_metadata_routing|\w+_", name) else None


def adapt_docstring(
    app: Sphinx, what: str, name: str, member: Any, _: Any, lines: list[str]
) -> None:
    if lines and getattr(member, "__module__", "").startswith("sklearn"):
        # The rest refers to labels in scikit-learn's own manual.
        lines[:] = [re.sub(r":ref:`(.*?)(?: <.*?>)?`", r"\1", lines[0]), "", "As in scikit-learn."]
    # A fitted name ends in an underscore, which reStructuredText would take for a link.
    marked_or_bare = re.compile(r"^\s*(?:>>>|\.\.).*|\*\*.*?\*\*|`+.*?`+|\b([a-z]\w*_)\b")
    lines[:] = [marked_or_bare.sub(lambda m: f"``{m[1]}``" if m[1] else m[0], s) for s in lines]


def setup(app: Sphinx) -> None:
    app.connect("source-read", link_examples)
    app.connect("doctree-read", link_names)
    app.connect("autodoc-skip-member", skip_member)
    app.connect("autodoc-process-docstring", adapt_docstring, priority=600)  # After numpydoc.
