"""A fit for each window of a series."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Unpack

from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Floats, Indices, Values, as_table, column_names
from ._boundary.errors import MestError
from ._boundary.job import Progress, job
from ._boundary.notices import warn_of
from ._boundary.options import EstimatorOptions, Missing, whole, with_estimator
from ._boundary.stored import Stored


@dataclass(eq=False)
class RollingFit(Stored):
    """The estimates of a series' windows. Every array starts with an axis for them.

    Attributes
    ----------
    scatter, location : ndarray
        NaN for a window that could not be fitted.
    rows : ndarray of int
        The last row of each window, counted from 0.
    index : pandas Index or None
        Those rows' dates, if the series was a DataFrame.
    covariance_factor : ndarray
        As in `Fit`, with NaN for no covariance.
    errors : dict
        The message of each window that failed, by its position.
    """

    scatter: Values
    location: Values
    rows: Indices = field(repr=False)
    index: Any = field(repr=False)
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
    values = as_table(X)
    if values.ndim > 2:
        raise MestError(f"a series has the shape (samples, variables), not {values.shape}")
    windows, dim = (whole("window", window), whole("step", step), half_life), values.shape[1]
    chosen, how = with_estimator(estimator, options), job(n_jobs, progress)
    found = _native.rolling(values, windows, chosen, (keep_repeats, missing), how)
    warn_of(found["notices"], column_names(X))
    dates: Any = getattr(X, "index", None)
    return RollingFit(
        scatter=found["scatter"].reshape(-1, dim, dim),
        location=found["location"].reshape(-1, dim),
        rows=found["rows"],
        index=dates[found["rows"]] if hasattr(X, "iloc") else None,
        covariance_factor=found["covariance_factor"],
        errors=dict(found["errors"]),
    )
