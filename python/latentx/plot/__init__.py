"""Pictures of fitted models. Each function draws on an `ax`, or on a new one, and returns it."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("latentx.plot needs matplotlib: pip install 'latentx[plot]'") from error

from .ability import item_curves, leaderboard, person_item_map, skills
from .anomaly import anomaly_contours, explanation
from .fitting import convergence, selection
from .images import components
from .linear import loadings, scree, sources
from .membership import cliques, topic_words
from .mixture import density, ellipses, profiles

__all__ = [
    "anomaly_contours",
    "cliques",
    "components",
    "convergence",
    "density",
    "ellipses",
    "explanation",
    "item_curves",
    "leaderboard",
    "loadings",
    "person_item_map",
    "profiles",
    "scree",
    "selection",
    "skills",
    "sources",
    "topic_words",
]
