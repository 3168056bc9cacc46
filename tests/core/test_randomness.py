"""Rows are drawn as NumPy's `choice` draws them, which is what scikit-learn calls."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from latentx._core.randomness import choose_rows, shuffled_rows


@given(st.integers(0, 2**32 - 1), st.integers(1, 300), st.integers(0, 300))
def test_rows_and_the_stream_after_them(seed, count, spare):
    ours, theirs, n = np.random.RandomState(seed), np.random.RandomState(seed), count + spare
    assert_array_equal(shuffled_rows(ours, n, count), theirs.choice(n, count, replace=False))
    expected = theirs.choice(n, count, replace=False, p=np.full(n, 1 / n))
    assert_array_equal(choose_rows(ours, n, count, None), expected)
    assert ours.random_sample() == theirs.random_sample()
