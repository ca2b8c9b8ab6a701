"""What follows from a single fit: its decomposition, its filters, and its uncertainty."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._boundary.data import Floats, Values, as_values
from .._boundary.errors import MestError
from .._signatures import as_signatures
from . import Interval, SinrLoss, StandardErrors

# The standard errors are the same at any level.
_ANY_LEVEL = 0.5
# How a fit was made: its options, its samples' weights, and whether rows with gaps took part.
Origin = tuple[dict[str, Any], Floats | None, bool]


class Derived:
    """The part of `Fit` that is computed when it is asked for.

    Intervals name no law: the rows must only be independent and elliptical. They need the SCM or an
    M-estimator, without shrinkage, loading or a structure, and raise `MestError` otherwise.
    """

    scatter: Values
    rank: int
    nu: float | None
    squared_distances: Floats
    weights: Floats
    _ellipsoid: _native.Ellipsoid
    _origin: Origin | None = None

    @cached_property
    def _eigen(self) -> list[Values]:
        return self._ellipsoid.eigen()

    @property
    def eigenvalues(self) -> Floats:
        """Those of the scatter, the largest first."""
        return self._eigen[0]

    @property
    def eigenvectors(self) -> Values:
        """The principal directions, one to a column as NumPy has them."""
        return self._eigen[1].T

    @cached_property
    def correlation(self) -> Values:
        """The scatter with a diagonal of ones. A constant column's entries are NaN."""
        return self._ellipsoid.correlation()

    def adaptive_weights(self, steering: ArrayLike) -> Values:
        """The MVDR weights w for a steering vector, or for each row of them.

        The filter's output is ``X @ w.conj()``, which passes the steering vector unchanged.
        """
        vectors = as_signatures(steering, len(self.scatter))
        return self._ellipsoid.adaptive_weights(vectors).reshape(as_values(steering).shape)

    @cached_property
    def _inference(self) -> _native.Inference:
        if self._origin is None:
            raise MestError(
                "there is no theory for a detector's background, or for a fit that was pickled "
                "without its estimator: fit the data with mest.fit"
            )
        options, sample_weights, are_partial = self._origin
        rows = {"squared_distances": self.squared_distances, "weights": self.weights, "nu": self.nu}
        others = {"sample_weights": sample_weights, "are_partial": are_partial}
        return _native.Inference(options, self._ellipsoid, {**rows, **others})

    @property
    def equivalent_samples(self) -> float:
        """The Gaussian samples whose sample covariance has as good a shape."""
        return self._inference.equivalent_samples()

    @property
    def sinr_loss(self) -> SinrLoss:
        """The law of what a filter with `adaptive_weights` loses against the best one."""
        is_complex = np.iscomplexobj(self.scatter)
        return SinrLoss(self.rank, self.equivalent_samples, "complex" if is_complex else "real")

    @cached_property
    def standard_errors(self) -> StandardErrors:
        """Of the scatter, the correlations, the eigenvalues and the principal directions."""
        inference, shape = self._inference, self.scatter.shape
        return StandardErrors(
            inference.scatter(_ANY_LEVEL)[0].reshape(shape),
            inference.correlation(_ANY_LEVEL)[0].reshape(shape),
            inference.eigenvalues(_ANY_LEVEL)[0],
            np.array(inference.directions(_ANY_LEVEL)[0]),
        )

    def scatter_interval(self, level: float = 0.95) -> Interval[Values]:
        """For each entry, on the fit's own scale. A complex one has the ends of each part."""
        _, low, high = self._inference.scatter(level)
        return Interval(low.reshape(self.scatter.shape), high.reshape(self.scatter.shape))

    def correlation_interval(self, level: float = 0.95) -> Interval[Floats]:
        """For each correlation, or for complex data its modulus.

        Examples
        --------
        >>> X = mest.sample(500, 3, law="student:3", correlation=0.6, seed=0)
        >>> low, high = mest.fit(X).correlation_interval(0.99)
        >>> bool(low[0, 1] < 0.6 < high[0, 1] < low[0, 1] + 0.25)
        True
        """
        _, low, high = self._inference.correlation(level)
        return Interval(low.reshape(self.scatter.shape), high.reshape(self.scatter.shape))

    def eigenvalue_interval(self, level: float = 0.95) -> Interval[Floats]:
        """For each eigenvalue, the largest first, on the fit's own scale."""
        _, low, high = self._inference.eigenvalues(level)
        return Interval(low, high)

    def direction_angles(self, level: float = 0.95) -> Floats:
        """The angle that each principal direction is within of the true one, in radians."""
        return np.array(self._inference.directions(level)[1])

    def functional_interval(
        self, functional: Callable[[Values], float], level: float = 0.95
    ) -> Interval[float]:
        """For any smooth, real function of the scatter. It is called about m² times, or 2m²."""
        _, low, high = self._inference.functional(_real(functional), level)
        return Interval(low, high)

    def functional_standard_error(self, functional: Callable[[Values], float]) -> float:
        """The standard error that goes with `functional_interval`."""
        return self._inference.functional(_real(functional), _ANY_LEVEL)[0]


def _real(functional: Callable[[Values], float]) -> Callable[[Values], float]:
    """A trace or a determinant of a complex scatter is complex only by its type, or by rounding."""

    def checked(scatter: Values) -> float:
        value = np.asarray(functional(scatter))
        if value.size != 1 or abs(value.imag) > 1e-9 * (abs(value.real) + 1):
            raise MestError(f"the functional must give one real number, not {value}")
        return float(value.real.item())

    return checked
