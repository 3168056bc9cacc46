"""`partial_fit`: exact for the linear models, and stepwise EM for the mixtures."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

from estimators import binary, codes, factored, mixed, other_view, outputs
from latentx import (
    CCA,
    PPCA,
    BayesianGaussianMixture,
    BernoulliMixture,
    CategoricalMixture,
    FactorAnalysis,
    GaussianAnomalyDetector,
    GaussianMixture,
    KMeans,
    MixedTypeMixture,
)
from support import COVARIANCE_TYPES, assert_identical, blobs, may_not_converge, with_holes

EXACT = [
    FactorAnalysis(2),
    PPCA(2),
    CCA(),
    GaussianAnomalyDetector(),
    GaussianAnomalyDetector("full"),
]
X, Y = factored(400) + 1e6, other_view(range(400))


@pytest.mark.parametrize("model", EXACT, ids=str)
@given(
    st.lists(st.integers(150, 399), max_size=4, unique=True),
    st.booleans(),
    st.sampled_from(["fit", "partial_fit"]),
)
@example([176], True, "partial_fit")  # Exactly 100 rows a column, but for rounding.
def test_any_batches_give_the_fit_to_all(model, cuts, is_weighted, first):
    weights, streamed = np.arange(400) % 4 + 0.5 if is_weighted else np.ones(400), clone(model)
    for number, rows in enumerate(np.split(np.arange(400), sorted(cuts))):
        getattr(streamed, "partial_fit" if number else first)(
            X[rows], Y[rows], sample_weight=weights[rows]
        )
        streamed = pickle.loads(pickle.dumps(streamed))
    whole = clone(model).fit(X, Y, sample_weight=weights)
    if first == "fit" and hasattr(whole, "threshold_"):
        streamed.threshold_ = whole.threshold_  # A fit keeps no rows to set it from.
    for ours, theirs in zip(outputs(streamed, X), outputs(whole, X), strict=True):
        assert_allclose(ours, theirs, rtol=1e-7, atol=1e-7)


def test_a_long_stream_keeps_the_false_alarm_rate():
    rows, model = (
        blobs(300_000, 5, 1) @ np.triu(np.ones((5, 5))),
        GaussianAnomalyDetector(false_alarm_rate=0.02),
    )
    for batch in np.array_split(rows, 7):
        model.partial_fit(batch)
    assert (model.predict(rows) < 0).mean() == pytest.approx(0.02, abs=0.002)
    assert len(pickle.dumps(model)) < rows.nbytes / 3


@pytest.mark.parametrize("size", [1, 30, 2000])
def test_a_batch_after_a_fit_counts_in_the_threshold_by_its_share(rng, size):
    rows = rng.standard_t(3, (50_000, 4))
    model = GaussianAnomalyDetector().fit(rows).partial_fit(rows[:size])
    assert (model.predict(rows) < 0).mean() == pytest.approx(0.01, abs=0.001)


def test_dependent_columns_are_no_pairs_in_a_stream():
    with pytest.warns(UserWarning, match="X has rank 2"):
        assert (
            CCA(3)
            .partial_fit(factored(400)[:, :2] @ [[1, 0, 0.3], [0, 1, 0.7]], Y)
            .correlations_[2]
            == 0
        )


def test_a_fit_that_kept_no_covariance_says_so():
    with pytest.raises(ValueError, match="kept no covariance"):
        PPCA(2).fit(with_holes(X, 0.1)).partial_fit(X)
    assert not hasattr(GaussianAnomalyDetector(robust=True), "partial_fit")


def gaussian(n):
    return blobs(n, 4, 3, spread=2)


STEPWISE = [
    *(
        (GaussianMixture(3, covariance_type=kind, tol=1e-6, random_state=0), gaussian)
        for kind in COVARIANCE_TYPES
    ),
    (
        GaussianMixture(3, covariance_prior="auto", tol=1e-6, random_state=0),
        lambda n: with_holes(gaussian(n), 0.1),
    ),
    (BayesianGaussianMixture(3, random_state=0), gaussian),
    (BernoulliMixture(2, random_state=0), lambda n: with_holes(binary(n), 0.1)),
    (CategoricalMixture(2, categories=[range(5)] * 4, random_state=0), codes),
    (MixedTypeMixture(2, random_state=0), mixed),
    (KMeans(3, random_state=0), gaussian),
]


@may_not_converge
@pytest.mark.parametrize(("model", "data"), STEPWISE, ids=lambda value: type(value).__name__)
def test_one_pass_comes_near_the_batch_fit(model, data):
    rows = data(60_000)
    streamed, per_row = (
        clone(model).partial_fit(rows[:100]),
        60_000 if isinstance(model, KMeans) else 1,
    )
    first = streamed.score(rows) / per_row
    for batch in np.split(rows[100:], [1, 2, *range(100, 40_000, 700)]):
        streamed.partial_fit(batch)
    best = clone(model).fit(rows).score(rows) / per_row
    assert first + 0.01 < best < streamed.score(rows) / per_row + 0.003


def test_single_rows_are_as_good_as_batches():
    rows = blobs(4000, 10, 4, spread=2)
    model = GaussianMixture(4, random_state=0).partial_fit(rows[:1000])
    for row in rows[1000:]:
        model.partial_fit(row[None])
    assert model.score(rows) > clone(model).fit(rows).score(rows) - 0.03
    with pytest.raises(ValueError, match="partial_fit needs the n_components, the covariance_type"):
        model.set_params(covariance_type="diag").partial_fit(rows)


@pytest.mark.parametrize("kind", [GaussianMixture, KMeans])
def test_a_decay_of_one_gives_a_lone_component_the_exact_mean(kind):
    weights, model = np.arange(400) % 3, kind(1)
    for rows in np.array_split(np.arange(400), [50, 51, 300]):
        model.partial_fit(X[rows], sample_weight=weights[rows], decay=1)
    whole = kind(1).fit(X, sample_weight=weights)
    assert model.score(X) == pytest.approx(whole.score(X), rel=1e-10)


def test_a_stream_keeps_what_is_fixed_and_the_floor_of_a_constant_column():
    rows = np.c_[gaussian(3000), np.ones(3000)] * 1e-4
    with pytest.warns(UserWarning, match="collapsed"):
        model = GaussianMixture(
            2, weights_init=[0.3, 0.7], fixed="weights", random_state=0
        ).partial_fit(rows[:500])
    floor = model.covariances_[0, 4, 4]
    for row in rows[500:600]:
        model.partial_fit(row[None])
    assert_allclose([*model.weights_, model.covariances_[0, 4, 4]], [0.3, 0.7, floor])


@may_not_converge
@pytest.mark.parametrize(
    ("model", "data"),
    [*STEPWISE[4:], *((model, factored) for model in EXACT)],
    ids=lambda value: type(value).__name__,
)
def test_a_bad_batch_is_named_and_loses_nothing(model, data):
    frame = pd.DataFrame(data(20_000)).add_prefix("x")
    model = clone(model).partial_fit(frame[:400], Y)
    before, frame.iloc[19_001, 1] = copy.deepcopy(model), np.inf
    with pytest.raises(ValueError, match="infinity in row 19001, column"):
        model.partial_fit(frame, np.tile(Y, (50, 1)))
    with pytest.raises(ValueError, match="feature names should match"):
        model.partial_fit(frame.iloc[:400, ::-1], Y)
    assert_identical(model, before)
