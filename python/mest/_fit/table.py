"""One problem: its fit, and warnings of what that left out."""

from __future__ import annotations

from .. import _native
from .._boundary.data import Floats, Values, column_names, name_column
from .._boundary.errors import MestError
from .._boundary.job import Job
from .._boundary.notices import warn_of
from .._results import Fit


def fit_table(
    X: object,
    values: Values,
    weights: Floats | None,
    options: _native.Options,
    how: Job,
    screening: _native.Screening = (False, "use"),
    half_life: float | None = None,
    cellwise: bool = False,
) -> Fit:
    """One problem. `X` is what the user passed, whose column names an error can use."""
    try:
        fields = _native.fit(values, weights, options, screening, half_life, cellwise, how)
    except MestError as error:
        name_column(error, X)
        raise
    fields["_origin"] = (options, *fields["_origin"])
    return as_fit(fields, X)


def as_fit(fields: _native.Fields, X: object) -> Fit:
    """The engine's result, with a warning for whatever it left out."""
    fields["_columns"] = columns = column_names(X)
    warn_of(fields.pop("notices"), columns)
    # As `Fit(**fields)`, whose matching of keywords would be 3% of a small fit's time.
    fit = object.__new__(Fit)
    fit.__dict__ = fields
    return fit
