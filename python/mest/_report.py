"""The verdict on some rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import _native
from ._boundary.data import Floats, Indices, Values
from ._boundary.notices import warn_of
from ._boundary.stored import Attributes, Stored


class Group(NamedTuple):
    """Rows, or pixels in reading order, that a deep gap parts from the others.

    They are outliers if `flagged`, and otherwise a second population with a fit of their own.
    """

    rows: Indices
    flagged: bool


class Causes(NamedTuple):
    """The cells that explain rows, each row's most responsible first. All are of one length.

    `expected` is what the row's ordinary cells predict, and `score` the square of the difference in
    standard deviations. ``pandas.DataFrame(causes._asdict())`` gives a table.
    """

    row: Indices
    column: Indices
    value: Values
    expected: Values
    score: Floats


@dataclass(eq=False, kw_only=True)
class Findings(Stored):
    """How rows or pixels were tested, and how far to trust that.

    Attributes
    ----------
    law : str
        The law that was given or learnt: "empirical" if the scores bear out no named one.
    groups : list of Group
    cutoff : float
        The largest p-value that is flagged: the false-alarm rate, unless it is corrected.
    threshold : float
        The score that has this p-value. In a scan, it is against a whole window.
    relative_error : float
        The standard error of the true false-alarm rate, relative to the one asked for.
    tail_rates : list of (float, float)
        Nominal tail rates, each with the share of the rows that it holds.
    self_check : str
        Whether the rows bear the law out.
    """

    law: str
    groups: list[Group] = field(repr=False)
    cutoff: float
    threshold: float
    relative_error: float
    tail_rates: list[tuple[float, float]] = field(repr=False)
    self_check: str

    def __post_init__(self) -> None:
        self.groups = [Group(*group) for group in self.groups]


def _add_law_and_cutoff(attributes: Attributes) -> None:
    """Version 1 of `Report` kept neither, so the cutoff is the least that flags the same rows."""
    flagged = attributes["p_values"][attributes["outliers"]]
    attributes.update(law="unknown", groups=[], cutoff=float(np.max(flagged, initial=0.0)))
    rows, values = np.empty(0, np.intp), np.empty(0)
    attributes.update(causes=Causes(rows, rows, values, values, values))


@dataclass(eq=False, kw_only=True)
class Report(Findings):
    """Each row's distance and p-value, and which rows are outliers, beside the `Findings`.

    Attributes
    ----------
    squared_distances, p_values : (K,) ndarray
        NaN for a row that was left out.
    outliers : ndarray of int
        The flagged rows, counted from 0.
    causes : Causes
        The cells that explain them.
    """

    squared_distances: Floats = field(repr=False)
    p_values: Floats = field(repr=False)
    outliers: Indices
    causes: Causes = field(repr=False)
    _null_law: _native.NullLaw = field(repr=False)

    _migrations = (_add_law_and_cutoff,)


def as_report(fields: _native.Fields, columns: list[object] | None) -> Report:
    """The engine's result, with a warning for each of its notices."""
    warn_of(fields.pop("notices"), columns)
    fields["causes"] = Causes(**fields["causes"])
    return Report(**fields)
