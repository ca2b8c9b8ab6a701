"""The verdict on some rows."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import _native
from ._boundary.data import Floats, Indices
from ._boundary.stored import Stored


@dataclass(eq=False)
class Report(Stored):
    """Each row's distance and p-value, and which rows are outliers.

    Attributes
    ----------
    squared_distances, p_values : (K,) ndarray
        NaN for a row that was left out.
    outliers : ndarray of int
        The flagged rows, counted from 0.
    threshold : float
        The squared distance beyond which these rows are flagged, after any correction.
    relative_error : float
        The standard error of the true false-alarm rate, relative to the one asked for.
    tail_rates : list of (float, float)
        Nominal tail rates, each with the share of the rows that it holds.
    self_check : str
        Whether the bulk of the rows bears the law out.
    """

    squared_distances: Floats = field(repr=False)
    p_values: Floats = field(repr=False)
    outliers: Indices
    threshold: float
    relative_error: float
    tail_rates: list[tuple[float, float]] = field(repr=False)
    self_check: str
    _null_law: _native.NullLaw = field(repr=False)
