"""Robust principal components, as a scikit-learn transformer."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._boundary.data import Floats, Values, as_values
from .._boundary.errors import MestError
from .._boundary.job import job
from .._boundary.options import with_estimator
from .._estimators import FittedToTable, ScatterEstimator
from .._fit.table import fit_table


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FittedToTable):  # type: ignore[misc]
    """The principal components of a robust scatter, for real or complex data.

    Parameters
    ----------
    n_components : int or float, optional
        Their number, or the share of the trace that they must reach. By default it is the rank.
    estimator : str or estimator, default "tyler"
        A name that `fit` takes, or one with options, such as ``mest.Tyler(shrinkage="auto")``.
    whiten : bool
        Divide each score by its spread.
    n_jobs : int, optional

    Attributes
    ----------
    components_ : (n_components, m) ndarray
        The principal directions, one to a row.
    explained_variance_, explained_variance_ratio_ : (n_components,) ndarray
        The scatter's eigenvalues, and their shares of its trace.
    mean_ : (m,) ndarray
        The robust location.
    n_components_ : int
    fit_ : Fit
        With the intervals of the eigenvalues and of the directions.

    Examples
    --------
    >>> X = mest.sample(300, 3, correlation=0.95, seed=0)
    >>> X[:15, 0] += 30
    >>> pca = mest.PCA(1).fit(X)
    >>> pca.components_.round(1)
    array([[0.6, 0.6, 0.6]])
    >>> int((pca.orthogonal_distances(X) > 5).sum())
    15
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        estimator: str | ScatterEstimator = "tyler",
        whiten: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components, self.estimator = n_components, estimator
        self.whiten, self.n_jobs = whiten, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the rows of `X`."""
        table, chosen = self._table(X, training=True), self.estimator
        options = with_estimator(chosen, {}) if isinstance(chosen, str) else chosen._options()
        screening = (False, getattr(chosen, "missing", "use"))
        fit = fit_table(
            table, self._weights(sample_weight, table), options, job(self.n_jobs), screening
        )
        shares = fit.eigenvalues / fit.eigenvalues.sum()
        count = self._count(shares[: fit.rank])
        self._keep(fit)
        self.mean_, self.components_ = fit.location, fit.eigenvectors.T[:count]
        self.explained_variance_ = fit.eigenvalues[:count]
        self.explained_variance_ratio_ = shares[:count]
        self.n_components_ = self._n_features_out = count
        return self

    def _count(self, shares: Floats) -> int:
        wanted, rank = self.n_components, len(shares)
        if wanted is None:
            return rank
        if isinstance(wanted, Integral) and 1 <= int(wanted) <= rank:
            return int(wanted)
        if isinstance(wanted, float) and 0 < wanted < 1:
            return min(int(np.searchsorted(shares.cumsum(), wanted)) + 1, rank)
        raise MestError(
            f"n_components must be a whole number from 1 to the data's rank, {rank}, "
            f"or a share between 0 and 1, not {wanted!r}"
        )

    def _project(self, X: ArrayLike) -> list[Values]:
        values = self._values(X)
        variances = self.explained_variance_.tolist()
        return self.fit_._ellipsoid.project(values, variances, self.components_)

    def _spreads(self) -> Floats | float:
        return np.sqrt(self.explained_variance_) if self.whiten else 1.0

    def transform(self, X: ArrayLike) -> Values:
        """The scores, ``(X - mean_) @ components_.conj().T``. A row with a gap gets NaN."""
        return self._project(X)[0].reshape(-1, self.n_components_) / self._spreads()

    def inverse_transform(self, X: ArrayLike) -> Values:
        """The rows that have these scores, and nothing off the components."""
        check_is_fitted(self)
        return np.asarray((as_values(X) * self._spreads()) @ self.components_ + self.mean_)

    def score_distances(self, X: ArrayLike) -> Floats:
        """Each row's Mahalanobis distance within the components, not squared."""
        return self._project(X)[1]

    def orthogonal_distances(self, X: ArrayLike) -> Floats:
        """Each row's Euclidean distance from the components."""
        return self._project(X)[2]
