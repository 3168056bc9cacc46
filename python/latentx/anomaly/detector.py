"""Anomaly detection by a Gaussian density."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from .._core import settings
from .._core.blocks import Blocks
from .._core.diagnosis import column_name, on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import (
    check_enough_rows,
    check_weights,
    column_labels,
    feature_names,
    near_one,
    new_rows,
    training_rows,
    weighted_mean,
)
from .._core.large import blockwise, training_source
from .._core.randomness import RandomStream
from .._core.scale import Spread, column_spread
from .._core.summary import (
    WIDEST_KEPT,
    Summary,
    earlier_summary,
    summary_of,
    summary_with,
    with_more,
)
from .._core.tables import Table
from .._core.types import Array
from ._density import Density, DensityFit, Fitted
from ._explanation import explanation
from ._power import PowerTransform, fit_power_transform
from ._robust import normal_rows
from ._stream import with_batch
from ._thresholds import (
    Threshold,
    anomaly_flags,
    best_threshold,
    empirical_threshold,
    gaussian_threshold,
    held_out_threshold,
)


@public
class GaussianAnomalyDetector(OutlierMixin, Estimator):
    """A row is an anomaly if its density, under a model of the normal rows, is below a threshold.

    NaN marks a missing value, which every method integrates out.

    Parameters
    ----------
    covariance_type : {"diag", "full"}, default="diag"
        Independent features, or correlated ones.
    n_components : int, default=1
        Above 1, the density is a mixture of Gaussians.
    false_alarm_rate : float, default=0.01
        The share of normal rows that `fit` sets the threshold to flag.
    gaussianize : bool, default=False
        First make skewed features Gaussian, by Yeo and Johnson's transform. The density is still
        that of X.
    robust : bool, default=False
        Leave out the training rows that are anomalies themselves: up to about a third of them, or a
        tenth with a mixture.
    shrinkage : float or "auto", default="auto"
        The share by which one full Gaussian's correlations are shrunk toward 0. "auto" is 0 if
        there are at least 5 rows for each feature.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts of a mixture.

    Attributes
    ----------
    threshold_, offset_ : float
        The log density below which a row is an anomaly, under two names.
    weights_, means_, covariances_ : ndarray
        In the shapes of `GaussianMixture`'s. With `gaussianize`, they are of the transformed rows.
    powers_ : ndarray of shape (n_features,) or None
        Those of the transform: 1 changes nothing, ½ is a root and 0 a logarithm.
    support_ : ndarray of shape (n_samples,) or None
        With `robust`, which training rows were fitted.
    shrinkage_ : float
        The share that was used.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import GaussianAnomalyDetector
    >>> X = np.random.default_rng(0).normal(size=(1000, 2))
    >>> GaussianAnomalyDetector().fit(X).predict([[0.5, 1.0], [5.0, 0.0]]).tolist()
    [1, -1]
    """

    _KEEPS_STREAM = True
    #: A summary of all rows; the weight and the `_fall` of those of `fit`; a sample of the others.
    _stream: tuple[Any, ...] | None
    _power: tuple[Any, ...] | None
    support_: Array | None

    def __init__(
        self,
        covariance_type: str = "diag",
        *,
        n_components: int = 1,
        false_alarm_rate: float = 0.01,
        gaussianize: bool = False,
        robust: bool = False,
        shrinkage: float | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.covariance_type = covariance_type
        self.n_components = n_components
        self.false_alarm_rate = false_alarm_rate
        self.gaussianize = gaussianize
        self.robust = robust
        self.shrinkage = shrinkage
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from normal rows; `y` is ignored. A weight of w counts as w copies of its row."""
        self._check_settings()
        X, names = training_source(self, X), feature_names(self)
        weights = check_weights(sample_weight, len(X))
        # A bad cell is named here, while its row still has its number.
        spread = column_spread(X, near_one(weights), each=True, allow_nan=True, names=names)
        if isinstance(X, Blocks):
            if self._is_summable() and not spread.n_missing.any():
                summary = summary_of([X], weights, [names], self.covariance_type == "full")
                with RandomStream(0) as stream:
                    rows = X.sampled_rows(stream, 1000, weights)
                self._fit_summary(summary, X.take(rows), None if weights is None else weights[rows])
                self._stream = *summary, summary.total, self._fall()
                return self
            X = training_rows(self, X.whole("holes, robust, gaussianize or several components"))
        counted = np.ones(len(X), bool) if weights is None else weights > 0
        if spread.n_missing.any():
            seen = ~np.isnan(X) & counted[:, None]
            counted = seen.any(axis=1)
            if (lone := seen.sum(axis=0) == 1).any() and counted.sum() > 1:
                raise ValueError(
                    f"X has only one value in {column_name(names, lone.argmax())}, which shows no "
                    "spread. Drop that column."
                )
        X, weights = _kept(X, weights, counted)
        if len(X) == 1:
            raise ValueError("X has 1 sample, but a variance needs at least 2 rows.")
        check_enough_rows(X, "n_components", self.n_components)

        fit = self._density_fit()
        self.support_ = None
        if self.robust:
            normal = normal_rows(X, weights, fit)
            # A transform of all the rows would draw the anomalies in. It starts from those that are
            # normal as they stand, and takes back the tails that it straightens.
            for _ in range(3 * self.gaussianize):
                normal = normal_rows(
                    fit_power_transform(*_kept(X, weights, normal)).forward(X)[0], weights, fit
                )
            counted[counted] = normal
            (X, weights), self.support_ = _kept(X, weights, normal), counted
        is_as_given = counted.all() and not self.gaussianize
        found, rate = (
            self._fit_density(X, weights, fit, spread if is_as_given else None),
            self.false_alarm_rate,
        )
        if not self.gaussianize and self.n_components == 1:
            self.threshold_ = gaussian_threshold(found, X, weights, rate)
        elif found.is_thin() and len(X) >= 2 * self.n_components + 2:
            self.threshold_ = held_out_threshold(
                found, self._completed(X), self._held_out(X, weights, fit), weights, rate
            )
        else:
            self.threshold_ = empirical_threshold(self._completed(X), weights, rate)
        self._stream = None
        observed = None if spread.n_missing.any() or not self._is_summable() else found.observed
        if observed is not None and (observed.ndim == 1 or len(observed) <= WIDEST_KEPT):
            summary = summary_with(weights, len(X), self.means_[0], observed)
            self._stream = *summary, summary.total, self._fall()
        return self

    @available_if(lambda self: self._is_summable())  # type: ignore[untyped-decorator]
    @atomic
    def partial_fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Add complete normal rows to the earlier ones, and fit to all.

        `threshold_` is set anew, from up to 50,000 of the rows, which the detector keeps.
        """
        self._check_settings()
        X = (new_rows if "_stream" in vars(self) else training_rows)(self, X)
        earlier, weights = earlier_summary(self), check_weights(sample_weight, len(X))
        summary = with_more(
            earlier, [X], weights, [feature_names(self)], self.covariance_type == "full"
        )
        fitted, fall, *kept = (
            self._stream[len(summary) :] if earlier and self._stream else (0.0, 0.0)
        )
        sample = with_batch(kept, X, weights, earlier)
        self._stream = *summary, fitted, fall, *sample
        self._fit_summary(summary, sample.rows, sample.weights)
        # The rows of a `fit` are not in the sample. The threshold that they gave stands for them.
        self.threshold_ += fitted / summary.total * (self._fall() - fall)
        return self

    def select_threshold(
        self, X: Any, y: Any, *, beta: float = 1.0, sample_weight: Any = None
    ) -> Threshold:
        """Set `threshold_` to give the best Fβ on labelled rows, by an exact search.

        Among 0 and 1, or booleans, 1 is an anomaly; among 1 and −1, −1 is. A `beta` above 1 favours
        recall. Returns (threshold, f_score, precision, recall).
        """
        settings.check_positive("beta", beta)
        scores = self._completed(new_rows(self, X))
        flags, weights = anomaly_flags(y, len(scores)), check_weights(sample_weight, len(scores))
        found = best_threshold(scores, flags, weights, min(float(beta), 1e50))
        self.threshold_ = found.threshold
        return found

    @blockwise()
    def score_samples(self, X: Any) -> Array:
        """The log density of each row's observed values. Lower is more abnormal."""
        X = new_rows(self, X)
        if self._power is None:
            return self._density().scores(X, names=feature_names(self))
        Z, logs = self._transformed(X)
        return _like(X, self._density().scores(Z) + logs)

    @blockwise()
    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `threshold_`, which is negative for an anomaly.

        A row with holes is judged by the density that a typical completion of it would have.
        """
        scores = self._completed(new_rows(self, X))
        return np.subtract(scores, self.threshold_, dtype=np.float64).astype(
            scores.dtype, copy=False
        )

    @blockwise(np.int64)
    def predict(self, X: Any) -> Array:
        """−1 for an anomaly, and 1 for a normal row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of the rows' log densities."""
        return weighted_mean(self.score_samples(X), sample_weight)[0]

    def explain(self, X: Any) -> Table:
        """A line for each row and feature, with the feature that counts most against a row first.

        "expected" is the value that the row's other values predict, and "z" is how many deviations
        the "value" is from that. "contribution" is the feature's part in the fall of the log
        density from its peak; a row's add up to half its squared distance. A mixture explains a row
        by its likeliest component, and `gaussianize` by its transformed values.
        """
        X = new_rows(self, X)
        Z, (n, d), labels = self._transformed(X)[0].astype(np.float64), X.shape, column_labels(self)
        settings.check_memory(150.0 * n * d, "The explanation", "Explain only the flagged rows.")
        self._density().scores(Z, names=feature_names(self))
        expected, deviations, parts = explanation(self._density(), Z)
        columns = {
            "value": X,
            "expected": expected
            if self._power is None
            else PowerTransform(*self._power).inverse(expected),
            "z": (Z - expected) / deviations,
            "contribution": parts,
        }
        order = np.argsort(-parts, kind="stable")
        names = np.fromiter((f"x{j}" for j in range(d)) if labels is None else labels, object)
        places = (order + d * np.arange(n)[:, None]).ravel()
        ordered = {name: cells.take(places) for name, cells in columns.items()}
        return Table(
            "What makes each row unlikely",
            {"row": np.arange(n).repeat(d), "feature": names[order.ravel()], **ordered},
            mixed_units=("value", "expected"),
        )

    @property
    def offset_(self) -> float:
        return self.threshold_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _is_summable(self) -> bool:
        return self.n_components == 1 and not (self.robust or self.gaussianize)

    def _density_fit(self) -> DensityFit:
        kind, k = self.covariance_type, int(self.n_components)
        return DensityFit(kind, k, self.shrinkage, self.random_state, feature_names(self))

    def _fit_summary(self, summary: Summary, sample: Array, weights: Array | None) -> None:
        if summary.n_rows == 1:
            raise ValueError("X has 1 sample, but a variance needs at least 2 rows.")
        self._power = self.support_ = None
        found = self._keep(self._density_fit().of_summary(summary, sample.dtype))
        sample, weights = (sample, None) if weights is None else _kept(sample, weights, weights > 0)
        weights = None if weights is None or (weights == 1).all() else weights
        share = len(sample) / summary.n_rows
        self.threshold_ = gaussian_threshold(found, sample, weights, self.false_alarm_rate, share)

    def _fall(self) -> float:
        """From the peak of one Gaussian's log density to the threshold."""
        return float(self._density().peaks()[0]) - self.threshold_

    def _fit_density(
        self, X: Array, weights: Array | None, fit: DensityFit, spread: Spread | None = None
    ) -> Fitted:
        self._power = tuple(fit_power_transform(X, weights)) if self.gaussianize else None
        return self._keep(fit(self._transformed(X)[0], weights, spread))

    def _keep(self, found: Fitted) -> Fitted:
        self._kind, self.weights_, self.means_, self.covariances_, *self._others = found.density
        self.shrinkage_, self.powers_ = found.shrinkage, self._power and self._power[2]
        return found

    def _held_out(self, X: Array, weights: Array | None, fit: DensityFit) -> Array:
        """Each row's score under a fit to the four fifths of the rows that it is not among."""
        folds, scores, part = np.arange(len(X)) % 5, np.empty(len(X)), copy(self)
        for fold in np.unique(folds):
            rows, own = _kept(X, weights, folds != fold)
            part._fit_density(
                np.where(np.isnan(rows).all(axis=0), np.fmax.reduce(X), rows), own, fit
            )
            scores[folds == fold] = part._completed(X[folds == fold])
        return scores

    def _density(self) -> Density:
        return Density(self._kind, self.weights_, self.means_, self.covariances_, *self._others)

    def _transformed(self, X: Array) -> tuple[Array, Array | float]:
        """With each row's log Jacobian."""
        if self._power is None:
            return X, 0.0
        return on_rows(
            PowerTransform(*self._power).forward, X, allow_nan=True, names=feature_names(self)
        )

    def _completed(self, X: Array) -> Array:
        Z, logs = self._transformed(X)
        scores = self._density().completed_scores(Z, feature_names(self))
        if self._power is None:
            return scores
        if (holes := np.isnan(X)).any():
            # A hole has the Jacobian of its column's typical value.
            typical = PowerTransform(*self._power).inverse(self.weights_ @ self.means_)
            logs = self._transformed(np.where(holes, typical, X))[1]
        return _like(X, scores + logs)

    def _check_settings(self) -> None:
        settings.check_choice("covariance_type", self.covariance_type, "diag", "full")
        settings.check_count("n_components", self.n_components, 1)
        settings.check_positive("false_alarm_rate", self.false_alarm_rate)
        settings.check_flag("gaussianize", self.gaussianize)
        settings.check_flag("robust", self.robust)
        settings.check_amount("shrinkage", self.shrinkage, "auto")
        settings.check_seed(self.random_state)
        if self.false_alarm_rate >= 1:
            raise ValueError(f"false_alarm_rate must be below 1, not {self.false_alarm_rate}.")
        if not isinstance(self.shrinkage, str) and self.shrinkage > 1:
            raise ValueError(f"shrinkage must be from 0 to 1, not {self.shrinkage}.")


def _like(X: Array, scores: Array) -> Array:
    return scores if X.dtype == scores.dtype else np.maximum(scores, -1e38).astype(X.dtype)


def _kept(X: Array, weights: Array | None, kept: Array) -> tuple[Array, Array | None]:
    return (X, weights) if kept.all() else (X[kept], None if weights is None else weights[kept])
