"""The arguments on which every kernel is held to its reference.

Each entry of CASES is a function of the dtype that yields tuples of arguments. The shapes divide no
tile, and between them they reach each branch: few rows, narrow and wide rows, screened densities.
"""

from . import (
    ability,
    cliques,
    core,
    experts,
    gaussian,
    kmeans,
    latent_class,
    linear,
    low_rank,
    parzen,
    recommend,
    topics,
)
from .shared import CASES

__all__ = [
    "CASES",
    "ability",
    "cliques",
    "core",
    "experts",
    "gaussian",
    "kmeans",
    "latent_class",
    "linear",
    "low_rank",
    "parzen",
    "recommend",
    "topics",
]
