"""Mixtures of Student ellipsoids."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Floats, Indices, Values
from ._boundary.errors import MestError, warn
from ._boundary.job import job
from ._boundary.labelled import Labelled
from ._boundary.options import whole
from ._boundary.stored import Stored
from ._boundary.tables import as_table


@dataclass(eq=False, kw_only=True)
class Mixture(Labelled, Stored):
    """Student laws with the same degrees of freedom, the commonest first.

    Attributes
    ----------
    shares : (n,) ndarray
    locations : (n, m) ndarray
    scatters : (n, m, m) ndarray
    nu : float
    """

    shares: Floats
    locations: Values
    scatters: Values = field(repr=False)
    nu: float
    _model: _native.Mixture = field(repr=False)

    def log_density(self, X: ArrayLike) -> Floats:
        """The logarithm of the density at each row, or NaN if it has a missing value."""
        values = self._same_variables(X)
        return self._model.ln_densities(values).reshape(values.shape[:-1])

    def predict(self, X: ArrayLike) -> Indices:
        """The component that each row most likely comes from, or -1 if it has a missing value."""
        values = self._same_variables(X)
        return self._model.likeliest(values).reshape(values.shape[:-1])


def fit_mixture(X: ArrayLike, components: int, *, nu: float = 4.0, seed: int = 0) -> Mixture:
    """Fits a mixture of Student ellipsoids to real or complex rows, by maximum likelihood.

    Each column's resolution is a floor under its variances, so discrete columns are no error.
    `seed` selects the starts.

    Examples
    --------
    >>> X = mest.sample(500, 2, seed=0)
    >>> X[:100] += 20
    >>> mixture = mest.fit_mixture(X, 2)
    >>> mixture.shares.round(2), mixture.predict([[0, 1], [19, 20]])
    (array([0.8, 0.2]), array([0, 1]))
    """
    table = as_table(X)
    values = table.values
    if values.ndim > 2:
        raise MestError(f"X has the shape {values.shape}, but a mixture takes one table")
    counts = whole("components", components), whole("seed", seed)
    found = _native.fit_mixture(values, counts[0], nu, counts[1], job(None))
    if missing := np.count_nonzero(np.isnan(values).any(axis=1)):
        warn(f"left out {missing} of the rows, which have a missing value")
    model = found.pop("_model")
    mixture = Mixture(**{name: np.array(own) for name, own in found.items()}, nu=nu, _model=model)
    mixture._columns = table.columns
    return mixture
