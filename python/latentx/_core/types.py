"""The types that pass between estimators and kernels."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: A float32 or float64 array of any layout, or a checked CSR matrix.
Table: TypeAlias = Any

#: covariance_type, weights, means, precisions_cholesky
GaussianModel: TypeAlias = tuple[str, Array, Array, Array]

#: Each component's total weight, its mean, and its covariance about that mean, in float64.
Moments: TypeAlias = tuple[Array, Array, Array]

#: For some rows: how many have positive weight, their inertia, and each cluster's share of their
#: weight and of their weighted x − centre.
Tally: TypeAlias = tuple[int, float, Array, Array]
