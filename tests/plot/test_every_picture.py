"""What all the functions of latentx.plot promise: the ax, labels as text, and clear errors."""

import inspect
import io
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import latentx
from estimators import exam, season
from latentx import plot
from support import factor_rows, run_python

#: Mathematics that would parse, and that would not; markup; and what a legend would hide.
NAMES = ["_$x^2$", r"$\no{$ <b>&", r"a\$b$", "_d"]
FRAME = pd.DataFrame(factor_rows(100, 4, 1), columns=NAMES)
NAMED = ["anomaly_contours", "cliques", "density", "ellipses", "explanation", "item_curves"]
NAMED += ["leaderboard", "loadings", "person_item_map", "profiles", "skills", "topic_words"]


@pytest.fixture(scope="module")
def arguments():
    pairs, y, *_ = season(60, 4)
    mixture, factors = latentx.GaussianMixture().fit(FRAME), latentx.PPCA(1).fit(FRAME)
    detector, elo = latentx.GaussianAnomalyDetector().fit(FRAME), latentx.Elo()
    elo.fit(np.array(NAMES)[pairs], y)
    items = latentx.Rasch().fit(pd.DataFrame(exam(90, 4)[0], columns=NAMES))
    return {
        **dict.fromkeys(["ellipses", "density"], (mixture, FRAME)),
        **dict.fromkeys(["profiles", "components", "convergence"], (mixture,)),
        **dict.fromkeys(["anomaly_contours", "explanation"], (detector, FRAME)),
        **dict.fromkeys(["item_curves", "person_item_map"], (items,)),
        **dict.fromkeys(["leaderboard", "skills"], (elo,)),
        **dict.fromkeys(["loadings", "scree"], (factors,)),
        "sources": (factors, FRAME),
        "selection": (latentx.select_n_components(mixture, FRAME, [1]),),
        "cliques": (latentx.CliqueDecomposition().fit(edges=[NAMES[:2], NAMES[2:]]),),
        "topic_words": (latentx.LatentDirichletAllocation(2, max_iter=1).fit(FRAME.abs()),),
    }


@pytest.mark.parametrize("name", NAMED)
def test_labels_are_drawn_as_they_were_given(name, arguments, ax):
    with plt.rc_context({"svg.fonttype": "none"}):
        getattr(plot, name)(*arguments[name], ax=ax).figure.savefig(
            file := io.BytesIO(), format="svg"
        )
    drawn = {node.text for node in ElementTree.fromstring(file.getvalue()).iterfind(".//{*}text")}
    assert set(NAMES[: 2 if name in ("anomaly_contours", "density", "ellipses") else 4]) <= drawn


@pytest.mark.parametrize("name", plot.__all__)
def test_it_draws_on_the_given_ax_or_refuses_before_it_opens_a_figure(name, arguments, ax):
    draw, (model, *others) = getattr(plot, name), arguments[name]
    assert draw(model, *others, ax=ax) is ax
    assert ax.has_data()
    with pytest.raises(ValueError, match=r"This picture is of .* Pass its last step"):
        draw(make_pipeline(latentx.KMeans()), *others)
    if name != "selection":
        with pytest.raises(NotFittedError):
            draw(clone(model), *others)
    assert not plt.get_fignums()
    assert all(parameter in draw.__doc__ for parameter in inspect.signature(draw).parameters)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("ellipses", {"columns": [0, 1, 2]}, "must give two columns, not 3"),
        ("ellipses", {"columns": ["_d", "e"]}, "columns has 'e'"),
        ("components", {"shape": (3, 2)}, "a product of 4"),
        ("convergence", {"ax": [None]}, "one matplotlib Axes"),
        ("selection", {"criterion": "held-out"}, "criterion must be 'bic' or"),
        ("loadings", {"view": "y"}, "view must be 'x', not"),
        ("sources", {"times": [1, 2]}, "X has 100 rows"),
        ("topic_words", {"topics": [2]}, "topics has 2"),
        ("cliques", {"positions": {}}, "no place for the node"),
        ("cliques", {"graph": np.zeros((3, 3))}, "graph has 3 nodes"),
        ("item_curves", {"items": []}, "items is empty"),
        ("skills", {"players": "nobody"}, "players has 'nobody'"),
        ("leaderboard", {"confidence": 95}, "confidence must be"),
        ("explanation", {"row": 100}, "row must be a number from 0 to 99"),
    ],
)
def test_a_bad_argument_is_named(name, options, message, arguments):
    with pytest.raises(ValueError, match=message):
        getattr(plot, name)(*arguments[name], **options)
    assert not plt.get_fignums()


def test_matplotlib_is_needed_only_for_plots():
    run_python("""
        import sys, latentx
        assert "matplotlib" not in sys.modules
        sys.modules["matplotlib"] = None
        try:
            latentx.plot
        except ImportError as error:
            assert "pip install 'latentx[plot]'" in str(error)
        else:
            raise AssertionError
    """)
