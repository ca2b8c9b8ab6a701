"""What `fit` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._boundary.data import Floats, Indices, Values, as_values
from ._boundary.errors import MestError
from ._boundary.grids import is_xarray
from ._boundary.job import job
from ._boundary.labelled import Labelled
from ._boundary.stored import Attributes, Stored
from ._boundary.tables import is_frame
from ._inference.derived import Derived
from ._signatures import as_signatures


def _add_later_results(attributes: Attributes) -> None:
    attributes.update(raw_log_determinant=None, covariance_factor=None, _wrong_cells=None)


@dataclass(eq=False)
class Fit(Derived, Labelled, Stored):
    """The estimate of one problem. Rows count from 0.

    It also gives its eigen-decomposition, correlations and adaptive weights, and intervals.

    Attributes
    ----------
    scatter : (m, m) ndarray
        Entry (i, j) estimates a multiple of E[zᵢ conj(zⱼ)].
    location : (m,) ndarray
    covariance_factor : float or None
        What turns the scatter into the `covariance`, unless the tails are too heavy for one.
    iterations : int
        Sweeps over the data.
    residual : float
        How far the estimate is from solving its equations, in whitened units.
    rank : int
        The dimension of the subspace that the data spans.
    samples_used : int
    nu : float or None
        Student's degrees of freedom, given or estimated. Infinity is the Gaussian limit.
    raw_log_determinant : float or None
        What MCD minimised: that of its subset's covariance, before reweighting and any factor.
    shrinkage : float
        The amount, given or chosen, or 0.
    squared_distances, weights : (K,) ndarray
        Each row's squared Mahalanobis distance in the cells that it has, and its weight.
    missing_rows : ndarray of int
        Rows left out for their NaNs, masked values or `nodata` values.
    fill_rows : ndarray of int
        Rows left out for being one repeated value that would distort the fit.
    zero_samples : int
        How many rows Tyler's estimator left out for being exactly at the known location.
    columns, index
        The labels of a frame's variables and rows, or None.
    """

    scatter: Values
    location: Values
    iterations: int
    residual: float
    rank: int
    samples_used: int
    nu: float | None
    raw_log_determinant: float | None
    shrinkage: float
    squared_distances: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    missing_rows: Indices = field(repr=False)
    fill_rows: Indices = field(repr=False)
    zero_samples: int = field(repr=False)
    covariance_factor: float | None = field(repr=False)
    _wrong_cells: Indices | None = field(repr=False)
    _ellipsoid: _native.Ellipsoid = field(repr=False)

    _migrations = (_add_later_results,)

    @property
    def converged(self) -> bool:
        """Always true, since a single fit that does not converge raises `ConvergenceError`."""
        return True

    @property
    def covariance(self) -> Values | None:
        """The covariance, or None if the tails are too heavy for one."""
        return None if self.covariance_factor is None else self.scatter * self.covariance_factor

    @property
    def wrong_cells(self) -> Indices:
        """The row and the column of each cell that a `cellwise` fit treated as missing."""
        return np.array([] if self._wrong_cells is None else self._wrong_cells, np.intp).reshape(
            -1, 2
        )

    @cached_property
    def precision(self) -> Values:
        """The inverse of the scatter, or a generalised inverse if the scatter is singular."""
        return self._ellipsoid.precision()

    def mahalanobis(self, X: ArrayLike, *, n_jobs: int | None = None) -> Floats:
        """The squared Mahalanobis distances of samples of shape (..., m).

        A sample with a missing value gets NaN, and one off a singular fit's subspace infinity.

        Examples
        --------
        >>> fit = mest.fit([[0, 1], [0, -1], [2, 0], [-2, 0]], "scm")
        >>> fit.mahalanobis([[2, 1], [0, 0]]).round(9)
        array([4., 0.])
        """
        if is_frame(X) or (is_xarray(X) and np.ndim(X) > 1):
            X = self._same_variables(X)
        return self._ellipsoid.squared_distances(as_values(X), job(n_jobs))

    def to_frame(self, attribute: str = "scatter") -> Any:
        """One of its arrays with its labels, as a frame of the data's own kind, or else of pandas.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame(mest.sample(5000, 2, correlation=0.8, seed=0), columns=["a", "b"])
        >>> mest.fit(frame).to_frame("correlation").round(1)
             a    b
        a  1.0  0.8
        b  0.8  1.0
        """
        values, names = getattr(self, attribute), self._names(len(self.location))
        if attribute in ("squared_distances", "weights"):
            return self._as_frame({attribute: values}, self.index)
        if attribute in ("location", "eigenvalues"):
            return self._as_frame({attribute: values}, names if attribute == "location" else None)
        if np.shape(values) != self.scatter.shape:
            raise MestError(f"{attribute} is no array with an entry for each row or variable")
        across = range(len(names)) if attribute == "eigenvectors" else names
        return self._as_frame(dict(zip(across, values.T, strict=True)), names, "variable")


def _name_the_summaries(attributes: Attributes) -> None:
    """Version 1 of `BatchFit` kept each problem's figures in a row of one array."""
    columns = np.moveaxis(attributes.pop("_summaries"), -1, 0)
    iterations, rank, samples_used = columns[[0, 2, 3]].astype(np.intp)
    attributes.update(iterations=iterations, rank=rank, samples_used=samples_used)
    attributes.update(residual=columns[1], nu=columns[4], shrinkage=columns[5])
    attributes["_is_located"] = bool(np.nan_to_num(attributes["location"]).any())


@dataclass(eq=False)
class BatchFit(Stored):
    """The estimates of a stack of problems. Every array starts with the stack's own axes.

    The attributes are those of `Fit`. A problem that failed has NaN for its estimate, and 0 for
    its counts. `nu` is NaN for other estimators than Student's.

    Attributes
    ----------
    errors : dict
        The message of each problem that failed, by its index in the stack.
    squared_distances, weights : ndarray or None
        Only with ``per_sample=True``.
    """

    scatter: Values
    location: Values
    errors: dict[tuple[int, ...], str]
    squared_distances: Floats | None = field(repr=False)
    weights: Floats | None = field(repr=False)
    iterations: Indices = field(repr=False)
    residual: Floats = field(repr=False)
    rank: Indices = field(repr=False)
    samples_used: Indices = field(repr=False)
    nu: Floats = field(repr=False)
    shrinkage: Floats = field(repr=False)
    _is_located: bool = field(repr=False)

    _migrations = (_name_the_summaries,)

    @cached_property
    def converged(self) -> NDArray[np.bool_]:
        """Which problems have an estimate."""
        return self.rank > 0

    def mahalanobis(self, cells: ArrayLike, *, n_jobs: int | None = None) -> Floats:
        """Each problem's squared distances of its own `cells`, which are as in `score`."""
        return self._scores(cells, None, "mahalanobis", n_jobs)

    def score(
        self,
        cells: ArrayLike,
        target: ArrayLike,
        statistic: Literal["anmf", "ace", "amf", "kelly"] = "anmf",
        *,
        n_jobs: int | None = None,
    ) -> Floats:
        """A target's statistic for each problem's own cells, to compare with `mest.threshold`.

        Parameters
        ----------
        cells : (..., m) or (..., cells, m) array
            It starts with the stack's own axes. A failed or singular fit gives NaN.
        target : (m,) or (signatures, m) array
            What a target adds, on either side. A cell takes its best match.

        Examples
        --------
        >>> data = mest.sample((500, 33), 8, field="complex", correlation=0.9, seed=0)
        >>> steering = mest.doppler_steering(8, 0.25)
        >>> data[7, 0] += 3 * steering[0]
        >>> fits = mest.fit(data[:, 1:], assume_centered=True)
        >>> int(fits.score(data[:, 0], steering).argmax())
        7
        """
        return self._scores(
            cells, as_signatures(target, self.location.shape[-1]), statistic, n_jobs
        )

    def _scores(
        self, cells: ArrayLike, signatures: Values | None, statistic: str, n_jobs: int | None
    ) -> Floats:
        values, stack, dim = as_values(cells), self.rank.shape, self.location.shape[-1]
        if values.shape[:-1][: len(stack)] != stack or values.shape[-1] != dim:
            raise MestError(
                f"the cells have the shape {values.shape}, but the fits need {stack} first, "
                f"and {dim} variables last"
            )
        if not values.size:
            return np.empty(values.shape[:-1])
        # Rounding can leave a singular scatter with a factor.
        scatter = np.where((self.rank == dim)[..., None, None], self.scatter, np.nan)
        fits: _native.Fields = {"scatter": scatter, "location": self.location}
        fits |= {"samples_used": self.samples_used.ravel(), "is_located": self._is_located}
        found = _native.score_cells(fits, values, signatures, statistic, job(n_jobs))
        return found.reshape(values.shape[:-1])
