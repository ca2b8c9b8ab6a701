"""What the package raises and warns of."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from inspect import currentframe
from typing import Any

from numpy.typing import NDArray


class MestError(ValueError):
    """Data or options that cannot be used. The message names the cause.

    Attributes
    ----------
    column : int or None
        The index of the column at fault, if one is, or of the first of several.
    columns : list of int
        The indices of all columns at fault.
    """

    def __init__(
        self, message: str, column: int | None = None, columns: Sequence[int] = ()
    ) -> None:
        super().__init__(message)
        self.column = column
        self.columns = list(columns) or ([] if column is None else [column])


class ConvergenceError(MestError):
    """A fit did not reach its tolerance.

    Attributes
    ----------
    location, scatter : ndarray or None
        The last iterate.
    """

    location: NDArray[Any] | None = None
    scatter: NDArray[Any] | None = None


class DataWarning(UserWarning):
    """Rows were left out, the data is rank deficient, or some problems of a batch failed."""


def warn(message: str) -> None:
    """Warns at the line that called the package, however deep inside it we are."""
    frame, level = currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("mest."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
