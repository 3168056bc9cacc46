"""Discrete data as people hold it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from estimators import binary, codes
from latentx import BernoulliMixture, CategoricalMixture, MixedTypeMixture
from support import assert_identical, may_not_converge, with_holes

WORDS = np.array(["ant", "bee", "cat", "dog", "eel", None], dtype=object)


def quick(cls, **options):
    return cls(2, n_init=2, random_state=0, **options)


def as_words(X):
    return WORDS[np.nan_to_num(X, nan=5).astype(int)]


def framed(X):
    return pd.DataFrame(X).add_prefix("q")


def polars_of(X):
    return pl.DataFrame({f"q{j}": column.tolist() for j, column in enumerate(X.T)})


FORMS = {
    "objects": as_words,
    "lists with NaN": lambda X: [[np.nan if v is None else v for v in row] for row in as_words(X)],
    "pandas objects": lambda X: framed(as_words(X)).astype(object),
    "pandas strings": lambda X: framed(as_words(X)).astype("string"),
    "pandas categories": lambda X: framed(as_words(X)).astype(
        pd.CategoricalDtype(["unused", *WORDS[4::-1]])
    ),
    "pandas integers": lambda X: framed(X).astype("Int8"),
    "pandas of each": lambda X: framed(X).astype(
        {"q0": "Int64", "q1": "category", "q2": "float32", "q3": object}
    ),
    "huge ids": lambda X: framed(X).astype("Int64") + 2**60,
    "dates": lambda X: framed(X).apply(pd.to_datetime, unit="D"),
    "polars strings": lambda X: polars_of(as_words(X)),
    "polars categories": lambda X: polars_of(as_words(X)).cast(pl.Categorical),
    "polars enums": lambda X: polars_of(as_words(X)).cast(pl.Enum(WORDS[4::-1].tolist())),
    "polars integers": lambda X: polars_of(X).fill_nan(None).cast(pl.UInt8),
    "masked": lambda X: np.ma.masked_equal(np.nan_to_num(X, nan=9).astype(int), 9),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_categories_gives_the_same_fit_and_imputation(form):
    X = with_holes(codes(), 0.1)
    held = FORMS[form](X)
    plain, fit = quick(CategoricalMixture).fit(X), quick(CategoricalMixture).fit(held)
    assert_allclose(np.hstack(fit.probabilities_), np.hstack(plain.probabilities_))
    assert_allclose(fit.score_samples(held), plain.score_samples(X))
    filled = fit.impute(held)
    assert_allclose(fit.score_samples(filled), plain.score_samples(plain.impute(X)))
    if hasattr(held, "dtypes"):
        assert list(filled.dtypes) == list(held.dtypes)
    assert set(fit.sample(500)[0][:, 0].tolist()) == set(fit.categories_[0].tolist())


@pytest.mark.parametrize(
    "convert", [lambda X: X.astype(int).astype(str), lambda X: X.astype(np.int64) + 2**60]
)
def test_arrays_of_text_and_of_huge_integers(convert):
    X = codes()
    fit = quick(CategoricalMixture).fit(convert(X))
    assert fit.categories_[0].tolist() == np.unique(convert(X)[:, 0]).tolist()
    assert_allclose(
        fit.score_samples(convert(X)), quick(CategoricalMixture).fit(X).score_samples(X)
    )


def test_levels_that_first_occur_late_in_a_long_table_are_found(rng):
    X = rng.integers(3, size=(40_000, 60), dtype=np.int8)
    X[-1, 5] = -7
    fit = CategoricalMixture().fit(X)
    assert fit.categories_[5].tolist() == [-7, 0, 1, 2]
    assert_allclose(fit.score_samples(X), fit.score_samples(X.astype(float)))


def test_an_unknown_level_is_named_or_taken_as_missing(rng):
    frame = pd.DataFrame(rng.integers([2, 3, 5], size=(200, 3)), columns=list("abc"))
    fit = quick(CategoricalMixture).fit(frame)
    assert fit.predict(frame[:1]).shape == (1,)
    for column, code in [("a", 3), ("c", 7), ("b", "word")]:
        spoiled = frame.assign(
            **{
                column: frame[column]
                .astype(type(code) if code != "word" else object)
                .mask(frame.index == 70, code)
            }
        )
        with pytest.raises(
            ValueError,
            match=f"row 70, column '{column}' that cannot be used, '?{code}'?: it is not",
        ):
            fit.set_params(handle_unknown="error").predict(spoiled)
        holed = frame.assign(**{column: frame[column].mask(frame.index == 70)})
        assert_allclose(
            fit.set_params(handle_unknown="missing").score_samples(spoiled),
            fit.score_samples(holed),
        )


def test_given_categories_keep_their_order_and_may_be_unseen():
    fit = CategoricalMixture(alpha=1, categories={0: [3, 1, 2]}).fit([[1, 5], [1, 5], [3, 6]])
    assert fit.categories_[0].tolist() == [3, 1, 2]
    assert_allclose(fit.probabilities_[0], [[2 / 6, 3 / 6, 1 / 6]])


def test_a_row_of_no_weight_adds_no_level():
    fit = CategoricalMixture().fit([["a"], ["z"], ["b"]], sample_weight=[1, 0, 1])
    assert fit.categories_[0].tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="row 2, column 0"):
        BernoulliMixture().fit([[0], [1], [2]], sample_weight=[0, 1, 1])


@pytest.mark.parametrize("cls", [BernoulliMixture, CategoricalMixture, MixedTypeMixture])
@pytest.mark.parametrize("hole", [np.nan, None])
def test_a_column_with_no_observed_value_is_named(cls, hole):
    with pytest.raises(ValueError, match="no observed value in column 'q2'"):
        quick(cls).fit(framed(binary()).assign(q2=hole))


def test_too_many_levels_are_refused():
    with pytest.raises(ValueError, match="70000 different values in column 0"):
        CategoricalMixture().fit(np.arange(70_000.0)[:, None])


@pytest.mark.parametrize("convert", [framed, sparse.csr_array, lambda X: X.astype(np.uint8)])
def test_a_2_in_a_binary_column_is_named(convert):
    X = binary()
    fit = quick(BernoulliMixture).fit(convert(X))
    X[211, 4] = 2
    for method in [fit.fit, fit.predict]:
        with pytest.raises(
            ValueError, match=r"row 211, column (4|'q4') that cannot be used, 2: a binary"
        ):
            method(convert(X))


@pytest.mark.parametrize("holes", [0, 0.1])
@pytest.mark.parametrize(
    "convert",
    [
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        lambda X: framed(X).astype("boolean"),
        lambda X: polars_of(X).fill_nan(None).cast(pl.Boolean),
    ],
)
def test_every_form_of_binary_data_gives_the_same_fit(convert, holes):
    X = with_holes(np.c_[binary(), binary()[::-1]], holes)
    plain, fit = quick(BernoulliMixture).fit(X), quick(BernoulliMixture).fit(convert(X))
    assert_allclose(fit.means_, plain.means_, atol=1e-9)
    for expected in [False, True]:
        filled = fit.impute(convert(X), expected=expected)
        filled = filled.toarray() if sparse.issparse(filled) else filled.to_numpy().astype(float)
        assert_allclose(filled, plain.impute(X, expected=expected), atol=1e-9)


@pytest.mark.parametrize("holes", [0, 0.01])
def test_a_truly_sparse_matrix_gives_the_dense_fit(holes, rng):
    X = with_holes(
        1.0 * (rng.random((600, 90)) < 0.1 * (np.arange(600)[:, None] % 2 == np.arange(90) % 2)),
        holes,
    )
    held = sparse.csr_array(X)
    held.data[0], X[0, held.indices[0]] = 0, 0
    assert_allclose(
        quick(BernoulliMixture).fit(held).means_, quick(BernoulliMixture).fit(X).means_, atol=1e-9
    )


def test_booleans_and_thresholds(rng):
    X = binary()
    plain = quick(BernoulliMixture).fit(X)
    assert_identical(quick(BernoulliMixture).fit(X > 0), plain)
    counts = X * rng.integers(3, 9, X.shape) + rng.integers(2, size=X.shape)
    for held in [
        counts,
        counts.astype(int),
        sparse.csr_array(counts),
        framed(counts).astype("Int64"),
    ]:
        assert quick(BernoulliMixture, binarize=2).fit(held).score(held) == pytest.approx(
            plain.score(X)
        )
    with pytest.raises(ValueError, match="would make it dense"):
        BernoulliMixture(binarize=-1).fit(sparse.csr_array(X))


@may_not_converge
def test_a_sparse_matrix_beyond_32_bits_of_cells_stays_sparse():
    fits = []
    for index_type in (np.int32, np.int64):
        X = sparse.csr_array(
            ([1.0, 1, 1], ([0, 5, 69_999], [0, 7, 69_999])), shape=(70_000, 70_000)
        )
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        fits.append(quick(BernoulliMixture, max_iter=3, alpha=0).fit(X))
    assert_identical(*fits)
    assert fits[0].weights_ @ fits[0].means_[:, -1] == pytest.approx(1 / 70_000)


def survey(rng, n=200):
    return pd.DataFrame(
        {
            "height": rng.normal(size=n),
            "age": pd.array(rng.integers(18, 80, n), "Int64"),
            "smokes": rng.random(n) < 0.3,
            "coded": rng.choice([1.0, 2.0, np.nan], n),
            "grade": pd.Categorical(rng.integers(4, size=n)),
            "town": rng.choice(["Ayr", "Bath", "Cork"], n),
        }
    )


def test_each_column_is_modelled_by_its_type(rng):
    frame = survey(rng)
    fit = quick(MixedTypeMixture).fit(frame)
    assert fit.column_types_ == ["continuous"] * 2 + ["binary"] * 2 + ["categorical"] * 2
    assert_array_equal(fit.continuous_columns_, [0, 1])
    other = quick(MixedTypeMixture, column_types={"age": "categorical", 4: "continuous"}).fit(frame)
    assert_array_equal(other.continuous_columns_, [0, 4])
    same = pl.DataFrame({name: frame[name].tolist() for name in frame}).with_columns(
        pl.col("grade").cast(str)
    )
    assert quick(MixedTypeMixture).fit(same).score(same) == pytest.approx(fit.score(frame))
    with pytest.raises(ValueError, match="calls column 'town' binary, but it has 3"):
        MixedTypeMixture(column_types={"town": "binary"}).fit(frame)


def test_a_mixed_frame_is_imputed_in_place_of_its_holes_only(rng):
    frame = survey(rng)
    holed = frame.mask(rng.random(frame.shape) < 0.1)
    filled = quick(MixedTypeMixture).fit(holed).impute(holed)
    assert not filled.isna().any(axis=None)
    assert (filled.astype(object) == holed.astype(object).fillna(filled.astype(object))).all(
        axis=None
    )
    assert filled.age.between(18, 80).all()


def test_a_flag_that_was_always_false_may_be_true_later(rng):
    frame = survey(rng)
    assert np.isfinite(quick(MixedTypeMixture).fit(frame.assign(smokes=False)).score(frame))


def test_decimals_are_numbers_and_dates_need_a_decision(rng):
    frame = survey(rng).round(2)
    held = frame.assign(height=[Decimal(str(value)) for value in frame.height])
    assert quick(MixedTypeMixture).fit(held).score(held) == pytest.approx(
        quick(MixedTypeMixture).fit(frame).score(frame)
    )
    with pytest.raises(ValueError, match="dates or times in column 'day'"):
        MixedTypeMixture().fit(frame.assign(day=pd.date_range("2020", periods=200)))


def test_labels_that_are_integers_are_not_positions():
    frame = pd.DataFrame(codes(), columns=[1, 2, 3, 4])
    assert MixedTypeMixture(column_types={1: "categorical"}).fit(
        frame
    ).discrete_columns_.tolist() == [0]
    with pytest.raises(ValueError, match="0, which is the label of no column"):
        MixedTypeMixture(column_types={0: "categorical"}).fit(frame)


@pytest.mark.parametrize(
    "change",
    [
        {"categories": {"town": ["Ayr", "Bath", "Cork", "Deal"]}},
        {"column_types": {"age": "categorical"}},
    ],
)
def test_a_warm_start_refuses_other_levels_or_types(change, rng):
    frame = survey(rng)
    fit = quick(MixedTypeMixture, warm_start=True).fit(frame)
    with pytest.raises(ValueError, match="keeps the levels and column types"):
        fit.set_params(**change).fit(frame)


@pytest.mark.parametrize("convert", [np.asarray, framed, polars_of, sparse.csr_array])
def test_with_a_threshold_the_imputed_table_is_binary(convert):
    X = with_holes(binary(), 0.1)
    filled = quick(BernoulliMixture, binarize=3).fit(convert(2 + 5 * X)).impute(convert(2 + 5 * X))
    filled = filled.toarray() if sparse.issparse(filled) else np.asarray(filled)
    assert_array_equal(filled, quick(BernoulliMixture).fit(X).impute(X))
