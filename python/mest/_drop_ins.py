"""scikit-learn's two robust classes, with mest's search for their subset."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtr, chdtri
from sklearn import covariance
from sklearn.utils.validation import validate_data

from . import _native
from ._boundary.data import Floats, as_weights
from ._boundary.errors import MestError
from ._boundary.job import job
from ._boundary.stored import Stored

# The share of Gaussian rows that reweighting keeps.
_KEPT = 0.975
# Of a column's spread. It parts tied rows, and leaves the search a condition that it can bear.
_JITTER = 1e-3


class MinCovDet(Stored, covariance.MinCovDet):  # type: ignore[misc]
    """`sklearn.covariance.MinCovDet`, with the same parameters, attributes and methods.

    The search is deterministic, so `random_state` changes nothing. `mest.MCD` also corrects for few
    rows, and takes complex data and gaps.

    Examples
    --------
    >>> X = mest.sample(500, 2, correlation=0.8, seed=0)
    >>> X[:50] += 20
    >>> fitted = mest.MinCovDet().fit(X)
    >>> int(fitted.raw_support_.sum()), bool(fitted.support_[:50].any())
    (252, False)
    """

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the rows of `X`. Whole weights act as repetitions."""
        self._validate_params()
        values = validate_data(self, X, ensure_min_samples=2, dtype=np.float64)
        weights = None if sample_weight is None else as_weights(sample_weight, values)
        shares = np.ones(len(values)) if weights is None else weights
        if not shares.any():
            raise MestError("every sample weight is zero")
        self.raw_support_ = self._subset(values, weights)
        raw = self._estimate(values, shares * self.raw_support_, 1.0)
        self.raw_location_, self.raw_covariance_ = raw
        if not self.raw_covariance_.any() and not self.raw_support_.all():
            raise MestError("the rows of the subset are all equal: raise support_fraction")
        dim, share = values.shape[1], shares[self.raw_support_].sum() / shares.sum()
        self.support_ = (self.dist_ < chdtri(dim, 1 - _KEPT) * _consistency(dim, share)) & (
            shares > 0
        )
        self._estimate(values, shares * self.support_, _consistency(dim, _KEPT))
        return self

    def _subset(self, values: Floats, weights: Floats | None) -> NDArray[np.bool_]:
        (count, dim), fraction = values.shape, self.support_fraction
        present = np.ones(count, bool) if weights is None else weights > 0
        # Weights that are no repetitions keep their proportions, and count as their rows do.
        if weights is not None and (weights % 1).any():
            weights = weights * (present.sum() / weights.sum())
        total = count if weights is None else weights.sum()
        size = np.ceil((total + dim + 1) / 2) if fraction is None else max(int(fraction * total), 1)
        if size >= total or present.sum() < dim + 2:
            return present
        try:
            rows = _native.mcd_subset(values, weights, size, job(None))
        except MestError:
            warnings.warn("the covariance of the subset is not full rank", stacklevel=3)
            spreads = values.std(0) + (values.std(0) == 0)
            noise = np.random.default_rng(0).normal(size=values.shape) * spreads * _JITTER
            rows = _native.mcd_subset(values + noise, weights, max(size, dim + 2), job(None))
        support = np.zeros(count, bool)
        support[rows] = True
        return support

    def _estimate(self, values: Floats, weights: Floats, factor: float) -> tuple[Floats, Floats]:
        """Sets the estimate to the weighted moments times a `factor`, and returns the moments."""
        shares = weights / weights.sum()
        self.location_ = np.zeros(values.shape[1]) if self.assume_centered else shares @ values
        centred = values - self.location_
        moments = (centred.T * shares) @ centred
        self._set_covariance(moments * factor)
        self.dist_ = np.einsum("ij,ij->i", centred @ self.get_precision(), centred)
        return self.location_, moments


class EllipticEnvelope(MinCovDet, covariance.EllipticEnvelope):  # type: ignore[misc]
    """`sklearn.covariance.EllipticEnvelope`, which flags the share `contamination` of its rows.

    `mest.OutlierDetector` flags them at a false-alarm rate instead.
    """

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the rows of `X`. Whole weights act as repetitions."""
        super().fit(X, y, sample_weight)
        weights = (
            np.ones(len(self.dist_)) if sample_weight is None else np.asarray(sample_weight, float)
        )
        self.offset_ = _quantile(-self.dist_, weights, self.contamination)
        return self


def _consistency(dim: int, share: float) -> float:
    """What makes up for keeping only this central `share` of Gaussian rows."""
    return float(share / chdtr(dim + 2, chdtri(dim, 1 - min(share, 1))))


def _quantile(values: Floats, weights: Floats, share: float) -> Any:
    """NumPy's, of the values repeated by their weights."""
    order = np.argsort(values)
    order = order[weights[order] > 0]
    counts = weights[order] / (weights[order].min() if (weights % 1).any() else 1)
    ends = counts.cumsum()
    places = np.stack([ends - counts, ends - 1], 1).ravel()
    return np.interp(share * (ends[-1] - 1), places, values[order].repeat(2))
