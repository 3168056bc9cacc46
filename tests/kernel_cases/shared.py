"""The register of cases, and what the cases of several kernels use."""

import numpy as np

CASES = {}
OUTPUTS = ["log_densities", "responsibilities", "labels", "entropies"]

#: rows, features, components, and how far apart the components are
SHAPES = [
    (1, 1, 1, 1.0),
    (3, 37, 2, 0.3),
    (67, 1, 3, 2.0),
    (1031, 2, 5, 2.0),
    (263, 3, 17, 2.0),
    (517, 7, 4, 1.0),
    (391, 13, 3, 0.3),
    (1153, 19, 6, 4.0),
    (1301, 41, 5, 0.2),
    (1093, 67, 7, 2.0),
    (20_011, 5, 9, 1.0),
    (709, 36, 35, 0.3),
]


def case(*names):
    def register(arguments):
        CASES.update(dict.fromkeys(names, arguments))
        return arguments

    return register


def layouts(X):
    yield X
    yield np.asfortranarray(X)
    yield np.repeat(X[::-1], 2, axis=1)[::-1, ::2]


def weightings(n):
    yield None
    weights = np.random.default_rng(n).integers(0, 4, n) * 0.7
    weights[-1] = 1.3
    yield weights


def labellings(n, k):
    yield None
    rng = np.random.default_rng(n)
    yield np.where(rng.random(n) < 0.3, rng.integers(k, size=n), -1).astype(np.int32)


def in_turn(items, index):
    items = list(items)
    return items[index % len(items)]
