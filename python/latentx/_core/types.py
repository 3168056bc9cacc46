"""The types that pass between estimators and kernels."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]

#: A float32 or float64 array of any layout, or a checked CSR matrix.
type Table = Any

#: The columns' names, for messages.
type Names = Sequence[Any] | Array | None

#: covariance_type, weights, means, precisions_cholesky; then, or None: terms to add to the log
#: weights, and degrees of freedom that make the components Student's t.
type GaussianModel = tuple[str, Array, Array, Array, Array | None, Array | None]

#: Each component's total weight, its mean, and its covariance about that mean, in float64.
type Moments = tuple[Array, Array, Array]

#: For some rows: how many have positive weight, their inertia, and each cluster's share of their
#: weight and of their weighted x − centre.
type Tally = tuple[int, float, Array, Array]

#: Each column's radix; where each group of columns, or each sparse row, starts; the groups' codes,
#: or the sparse rows' slots; the continuous columns; and whether those may hold NaN.
type ClassRows = tuple[Array, Array, Array, Array | None, bool]

#: The weights; the probabilities of all levels (K, L); where each column's levels start; and the
#: means and inverse deviations of the continuous columns.
type ClassModel = tuple[Array, Array, Array, Array, Array]

#: The points (leaves, d, 64), their weights (leaves, 64), and the nodes' boxes (nodes, 2, d).
type ParzenTree = tuple[Array, Array, Array]

#: Rising lists of vertices, end to end: where each starts (int64), and the vertices (int32).
type Lists = tuple[Array, Array]

#: The `Lists` of each group's possible members, and the probability of each.
type Memberships = tuple[Array, Array, Array]

#: Factor analysers: weights (K,), means (K, d), loadings (K, q, d) and noise variances (K, d).
type LowRankModel = tuple[Array, Array, Array, Array]

#: With r = weight × responsibility, u = (z, 1), and e = x − μ_k, which is 0 in a hole: Σ r E[u uᵀ]
#: (K, q + 1, q + 1), Σ r E[u] eᵀ (K, q + 1, d) and Σ r e² (K, d). Then None or, with holes, the
#: lower triangle of the first over the rows that have each feature (K, (q + 1)(q + 2) / 2, d).
type LowRankSums = tuple[Array, Array, Array, Array | None]

#: By row: where each starts (int64), the others that it is paired with (int32), the values, and
#: their weights or None.
type Ratings = tuple[Array, Array, Array, Array | None]

#: The vectors that rows are fitted to; then, or None: their entries' variances, and a factor for
#: the weights of each one's ratings.
type Vectors = tuple[Array, Array | None, Array | None]

#: Each entry's precision, which is infinite if it is held; then, or None: each row's mean, and a
#: factor for the weights of its ratings.
type RowPrior = tuple[Array, Array | None, Array | None]

#: Where each row starts, its rising columns, and their values.
type SparseRows = tuple[Array, Array, Array]

#: Where each document starts (int64), its words (int32), their positive counts, and the documents'
#: weights or None.
type Documents = tuple[Array, Array, Array, Array | None]

#: Rows, or None for no columns; their centre; and groups of linear maps of (x − centre, 1, ...).
type LinearMaps = tuple[Array | None, Array, Array]
