"""Every report is one kind of table, which prints well and turns into frames."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pytest

import latentx
from estimators import counts, exam, factored, season
from latentx._core.tables import Table

X, NAMES = factored(100), np.array([*"abcdefgh"])[season(80, 8)[0]]
DAYS = np.datetime64("2020-01-01") + np.arange(80).astype("m8[D]")
REPORTS = {
    "factors": lambda: latentx.FactorAnalysis(2).fit(X).summary(),
    "items": lambda: latentx.Rasch().fit(exam(100)[0]).summary(),
    "leaderboard": lambda: latentx.BradleyTerry().fit(NAMES).leaderboard(),
    "nobody": lambda: latentx.Elo().fit(NAMES).leaderboard(min_games=999),
    "history": lambda: latentx.Elo().fit(NAMES, times=DAYS).history("a"),
    "explain": lambda: latentx.GaussianAnomalyDetector().fit(X).explain(X[:2]),
    "words": lambda: (
        latentx.LatentDirichletAllocation(2, max_iter=1).fit(counts(9)).word_topics(counts(2))
    ),
    "selection": lambda: latentx.select_n_components(latentx.GaussianMixture(), X, [1]).table,
}


@pytest.mark.parametrize("name", REPORTS)
def test_every_report_converts_and_prints_alike(name):
    table = REPORTS[name]()
    frame = table.to_frame()
    assert type(table) is Table
    assert frame.shape == (len(table), len(table.columns))
    pd.testing.assert_frame_equal(pd.DataFrame(table), frame)
    assert pl.DataFrame(table).shape == frame.shape
    assert repr(pickle.loads(pickle.dumps(table))) == repr(table)
    html = ElementTree.fromstring(table._repr_html_()).find("table")
    lines = [line.split() for line in repr(table).splitlines()[1 : 2 + len(table)]]
    assert [[cell.text for cell in row] for row in html.iter("tr")] == lines
    assert lines[0] == list(frame.columns)


def cells(values, **options):
    return [
        line.strip() for line in repr(Table("", {"x": np.array(values)}, **options)).split("\n")[2:]
    ]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.5, -1e-17, np.nan, -np.inf], ["0.500", "0.000", "NaN", "-inf"]),
        ([2e-9, -3.5e-7], ["2.000e-09", "-3.500e-07"]),
        ([0.5, 1e300], ["0.500", "1.000e+300"]),
        ([20240101.0, 3.0], ["20240101", "3"]),
        (np.array(["2020-01-02T03:04"], "M8[ns]"), ["2020-01-02T03:04"]),
        (np.array([0.12345, "a\x1b[0m"], object), ["0.12345", "a\\x1b[0m"]),
    ],
)
def test_cells(values, expected):
    assert cells(values) == expected


def test_a_value_in_small_units_shows_beside_large_ones():
    rows = X[:, :2] * [1e-9, 1]
    table = latentx.GaussianAnomalyDetector().fit(rows).explain([[5e-8, 2.5]])
    assert {"5.000e-08", "2.500"} <= set(repr(table).split())


def test_wide_characters_and_accents_keep_the_columns_straight():
    table = Table("", {"who": np.array(["東京", "e\u0301", "abcde"]), "n": np.arange(3)})
    assert repr(table).split("\n")[1:] == ["who    n", "東京   0", "e\u0301      1", "abcde  2"]


def test_a_long_table_shows_its_ends_and_converts_whole():
    shown = cells(np.arange(1000))
    assert shown[28:33] == ["28", "29", "…", "970", "971"]
    assert len(Table("", {"x": np.arange(1000)}).to_frame()) == 1000


def test_html_holds_text_only():
    label = "<i>$a$ & $b$"
    root = ElementTree.fromstring(Table(label, {label: np.array([label])}, [label])._repr_html_())
    assert list(root.itertext()) == [label] * 4
    assert "tex2jax_ignore" in root.get("class")
