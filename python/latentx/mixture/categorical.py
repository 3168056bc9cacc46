"""The mixture of independent categorical features: latent-class analysis."""

from typing import Any, Self

import numpy as np

from .._core import settings
from .._core.cells import Cells
from .._core.estimator import public
from ._codebook import Codebook, by_column, codebook_of, learn_levels
from ._levelled import LevelledClasses


@public
class CategoricalMixture(LevelledClasses):
    """Latent classes of columns that hold codes, text or categories, with NaN or None for holes.

    Parameters
    ----------
    n_components : int, default=1
        The number of classes. They come out largest first, unless labels or a start number them.
    alpha : float, default=1e-3
        A pseudo-count for each level: the prior Dirichlet(1 + alpha). With 0, the fit is by maximum
        likelihood, and a row that no class can produce scores −inf.
    categories : "auto", list or dict, default="auto"
        The levels of every column, or of some by name or position. Others get the sorted values
        that they hold in `fit`. A column may have up to 65,535.
    handle_unknown : {"error", "missing"}, default="error"
        What a value that is not among its column's levels is taken for.
    weights_init, probabilities_init : array, list of arrays or None, default=None
        Replace that part of the start. They have the shapes of the fitted attributes.
    fixed : str, list of str, dict or None, default=None
        Of "weights" and "probabilities", those to hold at their `*_init` values, or at the last
        fit's with `warm_start`. A dict, such as {"probabilities": [0]}, gives the classes to hold.
    tol, max_iter, n_init, accelerate, random_state, warm_start, verbose
        As for `BernoulliMixture`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The classes' shares.
    categories_ : list of ndarray
        Each column's levels.
    probabilities_ : list of ndarray of shape (n_components, n_levels)
        For each column, the probability of each level in each class.
    log_likelihood_, lower_bound_, history_, lower_bounds_, converged_, n_iter_
        As for `BernoulliMixture`.
    n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import CategoricalMixture
    >>> X = [["tea", "early"]] * 3 + [["coffee", "late"]] * 2 + [["tea", None]]
    >>> mixture = CategoricalMixture(2, random_state=0).fit(X)
    >>> mixture.impute([["coffee", None]]).tolist()
    [['coffee', 'late']]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        alpha: float = 1e-3,
        categories: Any = "auto",
        handle_unknown: str = "error",
        tol: float = 1e-8,
        max_iter: int = 5000,
        n_init: int = 48,
        weights_init: Any = None,
        probabilities_init: Any = None,
        fixed: Any = None,
        accelerate: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.categories = categories
        self.handle_unknown = handle_unknown
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.weights_init = weights_init
        self.probabilities_init = probabilities_init
        self.fixed = fixed
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls, weights: Any, probabilities: Any, *, feature_names: Any = None, **params: Any
    ) -> Self:
        """A mixture that is ready to use. `params` go to the constructor; `fit` starts from here.

        A column whose `categories` are not given has the levels 0, 1, 2 and so on.
        """
        weights = settings.check_shares("weights", weights, (None,))
        tables = [
            settings.check_shares("probabilities", table, (len(weights), None))
            for table in probabilities
        ]
        self = cls(len(weights), weights_init=weights, probabilities_init=tables, **params)
        self._name_features(len(tables), feature_names)
        return self._adopt_levels(np.arange(len(tables)))

    def _learn_codebook(self, cells: Cells) -> Codebook:
        columns, given = np.arange(cells.shape[1]), by_column(self, "categories", self.categories)
        return codebook_of(columns, learn_levels(cells, columns, given))
