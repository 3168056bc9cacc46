"""The principal components, at variance 1, that independent sources are sought among."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from .._core import em
from .._core.algebra import inverse_or_zero
from .._core.types import Array
from ._roots import basis_of, standardised_roots
from ._rows import Rows

_CAUSES = " (constant or dependent columns, or few rows)"


class Whitening(NamedTuple):
    #: (k, d) each. z = forward (x − mean) is white, and zᵀ backward is the part of x that it spans.
    forward: Array
    backward: Array

    def log_volume(self) -> float:
        """Of a unit cube of z, in x. With large columns first, small ones keep their digits."""
        order = np.argsort(-np.abs(self.backward).max(axis=0))
        triangle = linalg.qr(self.backward.T[order], mode="r", pivoting=True)[0]
        return float(np.log(np.abs(triangle.diagonal())).sum())


def whitening_of(rows: Rows, n_components: int | None) -> Whitening:
    """With fewer components, and a warning, if the rows do not span that many."""
    most, widest = min(rows.X.shape), rows.deviations.max()
    if widest == 0:
        raise ValueError("Every column of X is constant, so it has no sources.")
    wanted = most if n_components is None else n_components
    scatter, scales = rows.scatter(), (rows.variances > 0) / widest
    values, vectors = scatter.axes(min(wanted, most), scales, tolerance=1e-12)
    if wanted <= most and values[-1] > max(1e-6, 4 * rows.rounding().max() ** 2) * values[0]:
        lengths = widest * np.sqrt(values)[:, None]
        forward, backward = vectors / lengths, vectors * lengths
    else:
        forward, backward = _graded(rows, wanted)
    if len(forward) < wanted:
        is_full = len(forward) == len(rows.mean)
        em.warn(
            f"X has rank {len(forward)}{'' if is_full else _CAUSES}, so there are {len(forward)} "
            f"components and not {wanted}. Lower n_components.",
            UserWarning,
        )
    # scikit-learn's signs: the first entry that is not 0 is positive.
    sizes = np.abs(backward) * inverse_or_zero(rows.deviations)
    first = (sizes > 1e-12 * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    signs = np.sign(backward[np.arange(len(first)), first])[:, None]
    return Whitening(forward * signs, backward * signs)


def _graded(rows: Rows, wanted: int) -> tuple[Array, Array]:
    """Whitens the standardised columns, which tells small units from a lack of rank, and then
    turns to the principal axes. The result is white however roughly those are found.
    """
    _, lengths, right = basis_of(standardised_roots(rows)[0], rows.rounding())
    forward = right / lengths[:, None] * inverse_or_zero(rows.deviations)
    backward = right * lengths[:, None] * rows.deviations
    turn = np.linalg.svd(backward.T, full_matrices=False)[2][:wanted]
    return turn @ forward, turn @ backward
