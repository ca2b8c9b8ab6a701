"""The labels that a result keeps of the frame that it came from."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from .data import Values
from .errors import MestError
from .tables import as_table


class Labelled:
    """`index` is a pandas frame's, or another frame's first column that is no variable."""

    index: Any = None
    _columns: list[Any] | None = None
    _library: str | None = None

    @property
    def columns(self) -> list[Any] | None:
        """The variables' names, if they had any."""
        return self._columns

    def _same_variables(self, X: ArrayLike) -> Values:
        table = as_table(X, self._columns)
        if self._columns and table.columns and table.columns != self._columns:
            raise MestError(f"the columns are {table.columns}, but the fit's {self._columns}")
        return table.values

    def _names(self, count: int) -> list[Any]:
        return self._columns or list(range(count))

    def _as_frame(self, columns: Mapping[Any, Any], index: Any, index_name: str = "name") -> Any:
        from .frames import as_frame

        return as_frame(self._library, columns, index, index_name)
