"""Latent Dirichlet allocation: as a drop-in, on planted topics, and on awkward counts."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import gammaln
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import latentx
from latentx import LatentDirichletAllocation as LDA
from latentx.membership import lda
from support import assert_identical, topic_rows

X, TOPICS, PROPORTIONS = topic_rows(400, 60, 4, 60)


@pytest.fixture(params=["batch", "online", "cvb0", "stochastic", "gibbs"])
def make(request, monkeypatch):
    if request.param == "stochastic":
        monkeypatch.setattr(lda, "_MOST_SHARES", (-1, -1))
    method = request.param.replace("stochastic", "cvb0")
    return lambda k=4, **options: LDA(
        k, **{"learning_method": method, "random_state": 0, **options}
    )


def matched(model, topics=TOPICS):
    """Which fitted topic is each planted one, and the greatest total variation between them."""
    found = model.components_ / model.components_.sum(axis=1, keepdims=True)
    distances = np.abs(topics[:, None] - found).sum(axis=2) / 2
    pairs = linear_sum_assignment(distances)
    return pairs[1], distances[pairs].max()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"learning_method": "online", "batch_size": 70},
        {"learning_method": "online", "learning_decay": 0},
        {"max_iter": 0},
        {"doc_topic_prior": 0.9, "topic_word_prior": 0.2, "max_doc_update_iter": 3},
        {"evaluate_every": 2, "max_iter": 50},
    ],
    ids=str,
)
def test_results_are_scikit_learns(options):
    ours, theirs = (
        kind(4, random_state=0, **options).fit(X[:150])
        for kind in (LDA, decomposition.LatentDirichletAllocation)
    )
    for name in [
        "components_",
        "exp_dirichlet_component_",
        "bound_",
        "n_batch_iter_",
        "doc_topic_prior_",
    ]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-5, err_msg=name)
    assert ours.n_iter_ == len(ours.history_) == theirs.n_iter_ + ("evaluate_every" in options)
    assert_allclose(
        ours.transform(X, normalize=False), theirs.transform(X, normalize=False), rtol=1e-5
    )
    assert ours.score(X) == pytest.approx(theirs.score(X), rel=1e-8)
    assert ours.random_state_.rand() == theirs.random_state_.rand()


def test_partial_fit_is_scikit_learns_across_a_pickle():
    ours, theirs = (
        LDA(4, random_state=0),
        decomposition.LatentDirichletAllocation(4, random_state=0),
    )
    for part in np.array_split(X, 2):
        ours = pickle.loads(pickle.dumps(ours.partial_fit(part)))
        theirs.partial_fit(part)
    assert_allclose(ours.components_, theirs.components_, rtol=1e-5)


def test_the_defaults_are_scikit_learns():
    theirs = decomposition.LatentDirichletAllocation().get_params()
    assert LDA().get_params().items() >= theirs.items()
    assert list(inspect.signature(LDA).parameters)[: len(theirs)] == list(
        inspect.signature(decomposition.LatentDirichletAllocation).parameters
    )


def test_planted_topics_are_recovered(make):
    model = make(max_iter=40).fit(X)
    order, distance = matched(model)
    assert distance < 0.05
    assert np.abs(model.transform(X)[:, order] - PROPORTIONS).mean() < 0.03


def test_an_asymmetric_prior_is_recovered(make):
    alpha = np.array([0.8, 0.4, 0.1])
    counts, topics, _ = topic_rows(1500, 60, 3, 80, alpha=alpha)
    model = make(3, learn_doc_topic_prior=True, topic_word_prior=1, max_iter=60).fit(counts)
    assert_allclose(model.doc_topic_prior_[matched(model, topics)[0]], alpha, rtol=0.25)


def test_seed_words_place_the_topics(make):
    words, leaders = [f"w{j}" for j in range(60)], np.argsort(-TOPICS)[:, :2]
    seeds = {0: [words[j] for j in leaders[3]], 2: list(leaders[0]), 3: [words[leaders[2, 0]]]}
    model = make(seed_words=seeds, vocabulary=words, max_iter=30).fit(X)
    assert matched(model)[0].tolist() == [2, 1, 3, 0]


def test_threads_and_containers_change_nothing(make):
    counts = np.random.default_rng(0).poisson(0.5, (200, 50))
    counts = np.tile(counts, (8, 5))
    fits = []
    for n, form in [(1, np.array), (2, sparse.csc_array), (4, sparse.coo_matrix)]:
        with threadpool_limits(n, "latentx"):
            fits.append(make(burn_in=2, max_iter=2).fit(form(counts)))
    assert_identical(fits[0], fits[1])
    assert_identical(fits[0], fits[2])


def test_empty_documents_and_unused_words(make):
    counts = np.pad(X[:31], [(0, 0), (0, 3)])
    counts[15], alpha = 0, np.array([0.1, 0.2, 0.3, 0.4])
    model = make(doc_topic_prior=alpha, batch_size=1, burn_in=2).fit(counts)
    assert_allclose(model.transform(counts)[15], alpha, rtol=1e-6)
    assert_allclose(model.components_[:, -3:], 0.25, rtol=1e-2)
    assert_allclose(model.transform(np.eye(63), normalize=False).sum(axis=1), 2, rtol=1e-6)
    assert_allclose(make().fit(np.zeros((3, 5))).transform(np.zeros((1, 5))), 0.25)
    with pytest.raises(
        ValueError, match="64 features, but LatentDirichletAllocation is expecting 63"
    ):
        model.transform(np.ones((1, 64)))


@pytest.mark.parametrize("k", [150, 2000])
def test_one_word_under_many_topics_is_not_lost(make, k):
    model = make(k, burn_in=1, max_iter=1).fit(X[:20])
    gammas = model.transform(np.eye(60)[:3], normalize=False)
    assert gammas.min() > 0
    assert_allclose(gammas.sum(axis=1), 2, rtol=1e-5)


@given(
    arrays(np.int8, st.tuples(st.integers(1, 6), st.integers(1, 20)), elements=st.integers(0, 9)),
    st.integers(1, 40),
    st.sampled_from(["batch", "cvb0", "gibbs"]),
    st.sampled_from([1e-4, 0.05, 3.0]),
)
def test_every_token_is_given_to_some_topic(counts, k, method, prior):
    options = {"doc_topic_prior": prior, "topic_word_prior": prior, "burn_in": 1, "max_iter": 2}
    model = LDA(k, learning_method=method, random_state=0, **options).fit(counts)
    assert_allclose(model.components_.sum(axis=0), counts.sum(axis=0) + k * prior, rtol=1e-5)
    assert_allclose(
        model.transform(counts, normalize=False).sum(axis=1),
        counts.sum(axis=1) + k * prior,
        rtol=1e-5,
    )


def test_the_bound_is_exact_for_one_topic_with_seeds():
    model = LDA(1, topic_word_prior=0.3, seed_words=[[2, 5]], seed_weight=2).fit(X[:5])
    counts, prior = X[:5].sum(axis=0), np.full(60, 0.3)
    prior[[2, 5]] += 2 * np.maximum(counts[[2, 5]], 1)
    evidence = (
        (gammaln(prior + counts) - gammaln(prior)).sum()
        + gammaln(prior.sum())
        - gammaln(prior.sum() + 300)
    )
    assert model.score(X[:5]) == pytest.approx(evidence, rel=1e-12)
    assert model.history_[-1] * 300 == pytest.approx(evidence, rel=1e-12)


@pytest.mark.parametrize("method", ["batch", "cvb0", "gibbs"])
def test_weights_are_copies(method):
    copies = np.arange(400) % 3
    options = {
        "learning_method": method,
        "max_iter": 60,
        "seed_words": TOPICS.argmax(axis=1)[:, None],
        "random_state": 0,
    }
    weighted, repeated = (
        LDA(4, **options).fit(X, sample_weight=copies),
        LDA(4, **options).fit(X.repeat(copies, axis=0)),
    )
    assert_allclose(weighted.components_, repeated.components_, atol=0.05)


def test_cvb0_on_the_reference_backend_is_the_same():
    model = LDA(4, learning_method="cvb0", burn_in=20, learn_doc_topic_prior=True, random_state=0)
    with latentx.backend("reference"):
        expected = model.fit_transform(X[:60])
    assert_allclose(model.fit_transform(X[:60]), expected, atol=2e-4)


def test_perplexity_does_not_depend_on_the_size_of_the_test_set(make):
    model = make(1, max_iter=200).fit(np.ones((6, 50)))
    for n in (1, 100):
        assert model.perplexity(np.ones((n, 50))) == pytest.approx(50, rel=1e-5)
        assert model.completion_perplexity(np.ones((n, 50))) == pytest.approx(50, rel=1e-5)


def test_the_scores_choose_the_number_of_topics():
    fits = [
        LDA(k, learning_method="cvb0", doc_topic_prior=0.2, random_state=0).fit(X[:300])
        for k in (2, 3, 4, 8, 16)
    ]
    assert np.argmin([fit.completion_perplexity(X[300:]) for fit in fits]) == 2
    assert np.argmax([fit.coherence(X).mean() for fit in fits[:3]]) == 2


def test_completion_never_sees_what_it_predicts():
    model = LDA(4, random_state=0).fit(X)
    own, others = (model.completion_perplexity(X, held_out) for held_out in (X, X[::-1]))
    assert own < model.completion_perplexity(X) < 60 < others
    with pytest.raises(ValueError, match="held_out has 3 rows"):
        model.completion_perplexity(X, X[:3])
    with pytest.raises(ValueError, match="no token"):
        model.completion_perplexity(0 * X)


def test_coherence_by_hand():
    model = LDA(1).fit([[3, 2, 1]])
    assert model.coherence([[1, 1, 0], [1, 0, 0]], 2) == pytest.approx([0])
    assert model.coherence([[1, 1, 0], [1, 0, 0]], 3) == pytest.approx([-2 / 3])
    assert model.coherence([[1, 5, 0]], 2) == pytest.approx([1])
    npmi = np.log(0.25 / (0.5 * 0.75)) / np.log(4)
    assert model.coherence([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 2, 1]], 2) == pytest.approx([npmi])


def test_sampled_documents_have_the_models_moments():
    model = LDA(4, doc_topic_prior=[2, 0.5, 0.1, 1e-4], random_state=0).fit(X)
    counts, proportions = model.sample(20_000, 30)
    assert_array_equal(counts.sum(axis=1), 30)
    assert_allclose(proportions.mean(axis=0), model.doc_topic_prior_ / 2.6, atol=0.01)
    expected = 30 * proportions @ (model.components_ / model.components_.sum(axis=1, keepdims=True))
    assert np.mean(np.square(counts.toarray() - expected)) < expected.mean()
    assert_allclose(counts.mean(axis=0).A1, expected.mean(axis=0), atol=0.04)
    assert model.sample(3, [0, 5, 2], random_state=1)[0].sum(axis=1).A1.tolist() == [0, 5, 2]


def test_texts_through_a_pipeline(make):
    texts = [
        "goal match goal team",
        "team match <b> goal",
        "vote law vote party",
        "party law vote",
    ] * 5
    vectoriser, model = pipeline = make_pipeline(CountVectorizer(), make(2, max_iter=30)).fit(texts)
    tops = {tuple(sorted(words)) for words in model.top_words(3, vectoriser)}
    assert tops == {("goal", "match", "team"), ("law", "party", "vote")}
    assert_array_equal(model.top_words(3, vectoriser.vocabulary_), model.top_words(3, vectoriser))
    table = model.word_topics(vectoriser.transform(["", "goal law goal"]), vectoriser)
    assert table.to_frame().iloc[:, :3].to_numpy().tolist() == [[1, "goal", 2], [1, "law", 1]]
    assert table["topic"].tolist() == pipeline.transform(["goal", "law"]).argmax(axis=1).tolist()
    assert table["probability"].min() > 0.8


def test_a_frame_names_the_words():
    frame = pd.DataFrame([[5, 0, 1], [0, 4, 0]], columns=["a", "b", "c"])
    assert LDA(2, seed_words=[["b"]], random_state=0).fit(frame).top_words(1).tolist() == [
        ["b"],
        ["a"],
    ]


def test_indices_and_counts_beyond_32_bits():
    fits = []
    for index in (np.int32, np.int64):
        cells = np.array([[0, 5, 69_999]] * 2, index)
        counts = sparse.csr_array(
            (np.array([2**30, 2**30, 1], np.int32), tuple(cells)), (70_000, 70_000)
        )
        fits.append(LDA(2, max_iter=1, random_state=0).fit(counts))
    assert_identical(*fits)
    assert fits[0].components_.sum() == pytest.approx(2**31 + 70_001, rel=1e-12)
    with pytest.raises(ValueError, match=r"under 2\*\*31 tokens"):
        LDA(learning_method="gibbs").fit(counts)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "message"),
    [
        (-1, "row 3, column 2.*Negative"),
        (np.nan, "NaN in row 3, column 2"),
        (0.5, "row 3, column 2.*whole counts"),
        (1e16, "row 3, column 2.*1e15"),
    ],
)
def test_bad_counts_are_named(form, value, message):
    counts = 1.0 * X[:9]
    counts[3, 2] = value
    with pytest.raises(ValueError, match=message):
        LDA(learning_method="gibbs").fit(form(counts))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocabulary": ["a", "b"]}, "2 words, but the counts have 60"),
        ({"seed_words": [["cat"]]}, "'cat'.*Set vocabulary"),
        ({"seed_words": ["cat"]}, "lists of words"),
        ({"seed_words": {10: [1]}}, "topics 0 to 9"),
        ({"doc_topic_prior": 0}, "from 1e-8"),
        ({"doc_topic_prior": [1, 2]}, r"shape \(10,\)"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LDA(**options).fit(X)


def test_an_evaluated_fit_that_is_cut_short_warns():
    with pytest.warns(ConvergenceWarning):
        assert not LDA(4, evaluate_every=1, max_iter=3, random_state=0).fit(X).converged_


def test_collapsed_learners_beat_variational_bayes_on_news(data_folder):
    news = sparse.load_npz(data_folder / "ap_counts.npz")
    options = {"doc_topic_prior": 0.1, "topic_word_prior": 0.01, "random_state": 0}
    batch, cvb0, gibbs = (
        LDA(50, learning_method=method, **options)
        .fit(news[:2000])
        .completion_perplexity(news[2000:])
        for method in ("batch", "cvb0", "gibbs")
    )
    assert cvb0 < 2490  # What tomotopy's topics score after 1000 sweeps.
    assert gibbs < 0.9 * batch
