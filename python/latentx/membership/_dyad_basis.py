"""Other binary features that span the same means, after Slawski, Hein and Lutsik (2013)."""

import numpy as np

from .._core.algebra import eigenpairs, product
from .._core.types import Array

#: Beyond this many features, the vectors in their span are sampled and not listed.
_LISTED = 11


def other_basis(
    bits: Array, sizes: Array, means: Array, noise: float, stream: np.random.RandomState
) -> Array:
    """Few columns of 0 and 1, nearly in the span of `bits` and a constant, that nearly span
    `means`.

    Each row stands for `sizes` members. Directions of `means` count if their energy is above
    `noise`.
    """
    roots = np.sqrt(sizes)[:, None]
    candidates = _binary_vectors(np.c_[bits, np.ones(len(bits))], sizes, stream)
    energies, axes = eigenpairs(product((roots * means).T, roots * means))
    wanted = product(roots * means, axes.T) / np.sqrt(energies.clip(0) + noise)
    left = roots * candidates
    chosen: list[np.intp] = []
    # Forward selection, with a little chance in it.
    while len(chosen) < bits.shape[1]:
        norms = np.einsum("gc,gc->c", left, left)
        gains = np.square(product(wanted.T, left)).sum(axis=0) / np.maximum(norms, 1e-3)
        if gains.max() < 0.02:
            break
        chosen.append(best := (gains * stream.uniform(0.95, 1, len(gains))).argmax())
        axis = left[:, best] / np.sqrt(norms[best])
        left = left - np.outer(axis, np.einsum("g,gc", axis, left))
    return candidates[:, chosen]


def _binary_vectors(span: Array, sizes: Array, stream: np.random.RandomState) -> Array:
    """A vector in the span is fixed by its values on a few independent rows, which are 0 or 1."""
    left, pivots = span.copy(), []
    while (norms := np.einsum("gk,gk->g", left, left)).max() > 1e-6:
        pivots.append(best := (norms * sizes**2 * (norms > 1e-6)).argmax())
        left -= np.outer(np.einsum("gk,k", left, left[best]), left[best] / norms[best])
    if (rank := len(pivots)) <= _LISTED:
        values = np.arange(1, 2**rank) >> np.arange(rank)[:, None] & 1
    else:
        steps = stream.randint(-1, 2, (span.shape[1], 2**_LISTED))
        values = span[pivots] @ (steps * (stream.random_sample(steps.shape) < 4 / rank))
    vectors = product(product(span, np.linalg.pinv(span[pivots])), 1.0 * values)
    rounded = vectors > 0.5
    errors = np.einsum("g,gc", sizes, np.abs(vectors - rounded))
    return np.c_[span, rounded[:, errors < 0.2 * np.einsum("g,gc", sizes, rounded)]]
