"""One problem: its fit, and warnings of what that left out."""

from __future__ import annotations

from .. import _native
from .._boundary.data import Floats, Indices, Values, name_column
from .._boundary.errors import MestError, warn
from .._boundary.job import Job
from .._results import Fit


def fit_table(
    X: object, values: Values, weights: Floats | None, options: _native.Options, how: Job
) -> Fit:
    """One problem. `X` is what the user passed, whose column names an error can use."""
    try:
        result = as_fit(_native.fit(values, weights, options, how))
    except MestError as error:
        name_column(error, X)
        raise
    if hasattr(X, "columns"):
        result._columns = list(X.columns)
    return result


def as_fit(fields: _native.Fields) -> Fit:
    """The engine's result, with a warning for whatever it left out."""
    # As `Fit(**fields)`, whose matching of keywords would be 3% of a small fit's time.
    fit = object.__new__(Fit)
    fit.__dict__ = fields
    if len(fit.missing_rows):
        warn(f"left out {listed(fit.missing_rows)} for a missing value")
    if len(fit.fill_rows):
        warn(f"left out {listed(fit.fill_rows)} as a fill value: one row, repeated many times")
    if fit.zero_samples:
        warn(f"left out {fit.zero_samples} of the rows for being exactly at the location")
    if fit.rank < len(fit.location):
        warn(
            f"the {len(fit.location)} columns have rank {fit.rank}: some are constant or "
            "combinations of others, so they were fitted in their subspace"
        )
    return fit


def listed(rows: Indices) -> str:
    shown = ", ".join(map(str, rows[:5])) + (", ..." if len(rows) > 5 else "")
    return f"1 row (index {shown})" if len(rows) == 1 else f"{len(rows)} rows (indices {shown})"
