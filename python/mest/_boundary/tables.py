"""Rows of variables, with the labels that they came with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .data import Values, as_values
from .errors import MestError
from .grids import Grid, is_xarray


class Table(NamedTuple):
    """`frame` has the same columns, and is of this `library`, if they came from one."""

    values: Values
    columns: list[Any] | None = None
    rows: Any = None
    library: str | None = None
    frame: Any = None

    @property
    def labels(self) -> dict[str, Any]:
        """As results keep them."""
        return {"_columns": self.columns, "index": self.rows, "_library": self.library}

    def name_columns(self, error: MestError) -> None:
        """Adds the names of the columns at fault to the message."""
        if error.columns and self.columns:
            names = ", ".join(repr(self.columns[column]) for column in error.columns)
            subject = "that column is" if len(error.columns) == 1 else "those columns are"
            error.args = (f"{error}; {subject} {names}",)


def is_frame(data: object) -> bool:
    return hasattr(type(data), "columns")


def as_table(data: ArrayLike, wanted: Sequence[object] | None = None) -> Table:
    """Samples are in the last axis but one. A frame gives the columns `wanted`, if it has all."""
    if type(data) is not np.ndarray and is_frame(data):
        # narwhals takes longer to import than most jobs take to run.
        from .frames import Frame

        frame = Frame(data)
        values, positions = frame.variables(wanted)
        names = [frame.names[at] for at in positions]
        return Table(values, names, frame.index, frame.library, frame.narrowed(positions))
    table = _of_grid(Grid(data)) if is_xarray(data) else Table(as_values(data))
    if table.values.ndim < 2:
        raise MestError(
            f"the data must have the shape (samples, variables), not {table.values.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is a single variable"
        )
    return table


def _of_grid(grid: Grid) -> Table:
    values = as_values(grid.data)
    if values.ndim < 2:
        return Table(values)
    columns = None if (own := grid.coordinates(-1)) is None else own.tolist()
    if grid.is_image:
        return Table(values.reshape(*values.shape[:-3], -1, values.shape[-1]), columns)
    return Table(values, columns, grid.coordinates(-2))


def as_scene(data: ArrayLike) -> tuple[Values, Grid]:
    """An image, or a series, which may be a frame."""
    grid = Grid(data)
    return as_table(data).values if is_frame(data) else as_values(grid.data), grid
