"""Bartlett's factor scores: weighted least squares on the values that each row has."""

import numpy as np
from sklearn.utils import gen_batches

from .._core.backend import kernels
from .._core.types import Array

#: A mix of factors that the seen columns determine this little is left at 0.
_CUTOFF = 1e-10


def bartlett_scores(X: Array, mean: Array, loadings: Array, noise: Array) -> Array:
    scales = noise.astype(np.float64) ** -0.5
    design, holed = (loadings * scales).T, np.flatnonzero(kernels.hole_patterns(X))
    filled = np.where(np.isnan(X), mean.astype(X.dtype), X) if len(holed) else X
    scores = kernels.project(filled, mean, (np.linalg.pinv(design, _CUTOFF) * scales).T, None)
    for block in gen_batches(len(holed), 1 + 2**20 // (1 + design.size)) if len(holed) else ():
        rows = holed[block]
        patterns, which = np.unique(~np.isnan(X[rows]), axis=0, return_inverse=True)
        inverses = np.linalg.pinv(design * patterns[..., None], _CUTOFF)
        scores[rows] = np.einsum(
            "iaj,ij->ia", inverses[which.ravel()], (filled[rows] - mean) * scales
        )
    return scores
