"""A fit for each window of a series."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Unpack

from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Floats, Indices, Values
from ._boundary.errors import MestError
from ._boundary.job import Progress, job
from ._boundary.labelled import Labelled
from ._boundary.notices import warn_of
from ._boundary.options import EstimatorOptions, Missing, whole, with_estimator
from ._boundary.stored import Stored
from ._boundary.tables import as_table


@dataclass(eq=False)
class RollingFit(Labelled, Stored):
    """The estimates of a series' windows. Every array starts with an axis for them.

    Attributes
    ----------
    scatter, location : ndarray
        NaN for a window that could not be fitted.
    rows : ndarray of int
        The last row of each window, counted from 0.
    index, columns
        Those rows' dates and the variables' names, if the series was a frame.
    covariance_factor : ndarray
        As in `Fit`, with NaN for no covariance.
    errors : dict
        The message of each window that failed, by its position.
    """

    scatter: Values
    location: Values
    rows: Indices = field(repr=False)
    covariance_factor: Floats = field(repr=False)
    errors: dict[int, str]

    @cached_property
    def covariance(self) -> Values:
        """Each window's covariance, or NaN if its tails are too heavy for one."""
        return self.scatter * self.covariance_factor[:, None, None]


def rolling(
    X: ArrayLike,
    window: int,
    estimator: str = "tyler",
    *,
    step: int = 1,
    half_life: float | None = None,
    keep_repeats: bool = False,
    missing: Missing = "use",
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[EstimatorOptions],
) -> RollingFit:
    """Fits ``X[:window]``, ``X[step:step + window]`` and so on, with the options of `fit`.

    Each fit starts from the one before. A column that hardly moves in one gets no variance there.

    Examples
    --------
    >>> fits = mest.rolling(mest.sample(300, 3, seed=0), 250, step=25)
    >>> fits.scatter.shape, fits.rows
    ((3, 3, 3), array([249, 274, 299]))
    """
    table = as_table(X)
    values = table.values
    if values.ndim > 2:
        raise MestError(f"a series has the shape (samples, variables), not {values.shape}")
    windows, dim = (whole("window", window), whole("step", step), half_life), values.shape[1]
    chosen, how = with_estimator(estimator, options), job(n_jobs, progress)
    found = _native.rolling(values, windows, chosen, (keep_repeats, missing), how)
    warn_of(found["notices"], table.columns)
    fits = RollingFit(
        scatter=found["scatter"].reshape(-1, dim, dim),
        location=found["location"].reshape(-1, dim),
        rows=found["rows"],
        covariance_factor=found["covariance_factor"],
        errors=dict(found["errors"]),
    )
    vars(fits).update(table.labels, index=None if table.rows is None else table.rows[fits.rows])
    return fits
