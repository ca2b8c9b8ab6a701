"""The verdict on some rows."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._boundary.data import Floats, Indices, Values
from ._boundary.labelled import Labelled
from ._boundary.notices import warn_of
from ._boundary.stored import Attributes, Stored
from ._boundary.tables import Table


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
class Report(Labelled, Findings):
    """Each row's distance and p-value, and which rows are outliers, beside the `Findings`.

    Attributes
    ----------
    squared_distances, p_values : (K,) ndarray
        NaN for a row that was left out.
    outliers : ndarray of int
        The flagged rows, counted from 0.
    causes : Causes
        The cells that explain them.
    columns, index
        The labels of a frame's variables and rows, or None.
    """

    squared_distances: Floats = field(repr=False)
    p_values: Floats = field(repr=False)
    outliers: Indices
    causes: Causes = field(repr=False)
    _null_law: _native.NullLaw = field(repr=False)

    _migrations = (_add_law_and_cutoff,)

    def to_frame(self) -> Any:
        """Each row's verdict under its label, in a frame of the data's kind or else of pandas."""
        is_outlier, causes = np.zeros(len(self.p_values), bool), [""] * len(self.p_values)
        is_outlier[self.outliers] = True
        for row, column in zip(self.causes.row, self.causes.column, strict=True):
            name = self._columns[column] if self._columns else column
            causes[row] += f", {name}" if causes[row] else str(name)
        figures = {"squared_distance": self.squared_distances, "p_value": self.p_values}
        return self._as_frame({**figures, "outlier": is_outlier, "causes": causes}, self.index)


def as_report(fields: _native.Fields, table: Table) -> Report:
    """The engine's result, with a warning for each of its notices."""
    warn_of(fields.pop("notices"), table.columns)
    fields["causes"] = Causes(**fields["causes"])
    report = Report(**fields)
    vars(report).update(table.labels)
    return report
