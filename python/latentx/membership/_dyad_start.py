"""First features, from the spectrum: independent binary features are sources that ICA can find."""

import warnings

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from .._core.backend import kernels
from .._core.types import Array
from ..linear.fast_ica import FastICA
from ._dyads import Dyads, holes_of


def spectral_codes(
    dyads: Dyads, most: int, stream: np.random.RandomState
) -> tuple[Array, Array] | None:
    """For rows and columns, with a feature for each singular value that stands out of the noise.

    A feature may come out as its complement.
    """
    count = min(most + 1, min(dyads.shape) // 2)
    if count < 4:
        return None
    X = dyads.X.astype(np.float64)
    values = X.data if sparse.issparse(X) else X
    is_hole, (rows, columns) = np.isnan(values), holes_of(X)
    values[is_hole] = dyads.moments()[1]
    for _ in range(3 if len(rows) else 1):
        left, sizes, right = randomized_svd(X, count, n_iter=2, random_state=stream)
        if (rank := np.count_nonzero(sizes > max(1.3 * sizes[-1], 1e-4 * sizes[0]))) < 3:
            return None
        values[is_hole] = kernels.paired_dots(
            (left * sizes)[:, :rank], right[:rank].T, rows, columns
        )
    return _codes_of(left[:, :rank], stream), _codes_of(right[:rank].T, stream)


def _codes_of(vectors: Array, stream: np.random.RandomState) -> Array:
    with warnings.catch_warnings(action="ignore"):
        # Rounded, or the last bits, which differ with the layout of X, would steer the search.
        sources = FastICA(fun="exp", random_state=stream).fit_transform(vectors.round(6))
    # Each is cut where its two sides differ most, and the smaller side has the feature.
    ordered, n = np.sort(sources, axis=0), len(sources)
    below = np.arange(1, n)[:, None]
    cuts = (np.square(ordered.cumsum(axis=0)[:-1]) / (below * (n - below))).argmax(axis=0)
    has = (sources > ordered[cuts, np.arange(len(cuts))]) ^ (2 * cuts < n)
    return has @ (1 << np.arange(len(cuts)))
