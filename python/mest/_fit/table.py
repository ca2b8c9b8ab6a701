"""One problem: its fit, and warnings of what that left out."""

from __future__ import annotations

from .. import _native
from .._boundary.data import Floats, Values, name_column
from .._boundary.errors import MestError, warn
from .._boundary.job import Job
from .._results import Fit


def fit_table(
    X: object,
    values: Values,
    weights: Floats | None,
    options: _native.Options,
    how: Job,
    keep_repeats: bool = False,
) -> Fit:
    """One problem. `X` is what the user passed, whose column names an error can use."""
    try:
        return as_fit(_native.fit(values, weights, options, keep_repeats, how), X)
    except MestError as error:
        name_column(error, X)
        raise


def as_fit(fields: _native.Fields, X: object) -> Fit:
    """The engine's result, with a warning for whatever it left out."""
    fields["_columns"] = columns = list(X.columns) if hasattr(X, "columns") else None
    if notices := fields.pop("notices"):
        for notice in notices.describe("row", [str(name) for name in columns or ()]):
            warn(notice)
    # As `Fit(**fields)`, whose matching of keywords would be 3% of a small fit's time.
    fit = object.__new__(Fit)
    fit.__dict__ = fields
    return fit
