"""One problem: its fit, and warnings of what that left out."""

from __future__ import annotations

from .. import _native
from .._boundary.data import Floats
from .._boundary.errors import MestError, warn
from .._boundary.job import Job
from .._boundary.notices import warn_of
from .._boundary.tables import Table
from .._results import Fit


def fit_table(
    table: Table,
    weights: Floats | None,
    options: _native.Options,
    how: Job,
    screening: _native.Screening = (False, "use"),
    half_life: float | None = None,
    cellwise: bool = False,
) -> Fit:
    try:
        fields = _native.fit(table.values, weights, options, screening, half_life, cellwise, how)
    except MestError as error:
        table.name_columns(error)
        raise
    fields["_origin"] = (options, *fields["_origin"])
    return as_fit(fields, table)


def as_fit(fields: _native.Fields, table: Table) -> Fit:
    """The engine's result, with a warning for whatever it left out."""
    warn_of(fields.pop("notices"), table.columns)
    if table.columns:
        fields |= table.labels
    if not fields["weights"].size:
        warn("there is no memory for each row's distance and weight, so the fit has none")
    # As `Fit(**fields)`, whose matching of keywords would be 3% of a small fit's time.
    fit = object.__new__(Fit)
    fit.__dict__ = fields
    return fit
