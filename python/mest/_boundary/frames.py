"""Frames of pandas, polars and pyarrow. Their columns are chosen as those of a file are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .. import _native
from .data import Values, as_values
from .errors import MestError, warn

_TEXT, _DATES = "text", "dates or times"


class Frame:
    """A frame's columns, by their positions."""

    def __init__(self, native: Any) -> None:
        self.native, is_pandas = native, hasattr(native, "iloc")
        self.names = list(getattr(native, "column_names", None) or native.columns)
        # Only pandas lets a name repeat, or be no string.
        named = native.set_axis(map(str, range(len(self.names))), axis=1) if is_pandas else native
        self._frame = nw.from_native(named)
        if not isinstance(self._frame, nw.DataFrame):
            raise MestError("this frame is lazy: collect it first")
        self.library = nw.get_native_namespace(self._frame).__name__
        self.index = native.index if is_pandas else None

    def variables(self, wanted: Sequence[object] | None) -> tuple[Values, list[int]]:
        """The variables and their positions. They are those `wanted`, if all are here."""
        known = set(wanted or ())
        positions = [at for at, name in enumerate(self.names) if name in known]
        is_chosen = wanted is not None and len(positions) == len(wanted)
        if not is_chosen:
            positions = list(range(len(self.names)))
        roles, others = self._roles_by_type(positions, is_chosen)
        positions = [at for at in positions if at not in roles]
        values = self._numbers(positions, others)
        if not is_chosen and positions and values.dtype.kind != "c":
            names = [str(self.names[at]) for at in positions]
            found = _native.roles_of_numbers(values, names, positions[0] == 0, len(self.names) == 1)
            roles |= {at: role for at, role in zip(positions, found, strict=True) if role}
            if any(found):
                values = values[:, [role is None for role in found]]
                positions = [at for at in positions if at not in roles]
        self._leave_out(roles, bool(positions))
        if self.index is None:
            labels = sorted(set(range(len(self.names))) - set(positions))
            self.index = self._frame[:, labels[0]].to_numpy() if labels else None
        return values, positions

    def narrowed(self, positions: list[int]) -> Any:
        if len(positions) == len(self.names):
            return self.native
        if hasattr(self.native, "iloc"):
            return self.native.iloc[:, positions]
        return self._frame[:, positions].to_native()

    def _roles_by_type(
        self, positions: list[int], is_chosen: bool
    ) -> tuple[dict[int, str], dict[int, Values]]:
        """What the columns that hold no numbers are, and the numbers that others hold as text."""
        types, roles, others = self._frame.schema.dtypes(), {}, {}
        # A file has True and False as words, which mostly are a verdict and no measurement.
        takes_flags = is_chosen or all(own == nw.Boolean for own in types)
        for at in positions:
            if types[at].is_temporal():
                roles[at] = _DATES
            elif types[at] == nw.Boolean and takes_flags:
                others[at] = as_values(self._frame[:, at].cast(nw.Float64).to_numpy())
            elif types[at] == nw.Boolean or types[at].is_nested():
                roles[at] = _TEXT
            elif not types[at].is_numeric() or types[at] == nw.Decimal:
                role, others[at] = self._parsed(at)
                if role and not (is_chosen and others[at].size):
                    roles[at] = role
        return roles, others

    def _parsed(self, at: int) -> tuple[str | None, Values]:
        column = self._frame[:, at]
        if column.dtype == nw.Unknown and (own := column.to_numpy()).dtype.kind in "fc":
            return None, own
        for part in (column[: _native.HEAD_ROWS], column):
            cells = zip(part.to_list(), part.is_null().to_list(), strict=True)
            texts = ["" if is_null else str(cell) for cell, is_null in cells]
            role, values = _native.role_of_texts(texts, repr(self.names[at]))
            if role in (_TEXT, _DATES):
                return role, values
        if role:
            return role, np.full(len(column), np.nan)
        return None, values if values.imag.any() else values.real

    def _numbers(self, positions: list[int], others: Mapping[int, Values]) -> Values:
        plain = [at for at in positions if at not in others]
        if not plain:
            values = np.empty((len(self._frame), 0))
        elif hasattr(self.native, "iloc"):
            values = as_values(self.narrowed(plain))
        else:
            values = as_values(self._frame[:, plain].to_numpy())
        if len(plain) == len(positions):
            return values
        columns = {**dict(zip(plain, values.T, strict=True)), **others}
        return np.array([columns[at] for at in positions]).T

    def _leave_out(self, roles: dict[int, str], is_any_left: bool) -> None:
        names: dict[str, list[str]] = {role: [] for role in roles.values()}
        for at in sorted(roles):
            names[roles[at]].append(repr(self.names[at]))
        described = "; ".join(f"{', '.join(own)} ({role})" for role, own in names.items())
        if roles and not is_any_left:
            raise MestError(f"no column holds a variable: {described}")
        if roles:
            warn(f"left out the columns {described}; pass an array to fit all of its columns")


def as_frame(
    library: str | None, columns: Mapping[Any, Any], index: Any, index_name: str = "name"
) -> Any:
    """Of this `library`, by default pandas. In any other, the `index` is the first column."""
    if library in (None, "pandas"):
        import pandas

        return pandas.DataFrame(dict(columns), index=index)
    labels = {} if index is None else {index_name: index}
    named = {str(name): values for name, values in {**labels, **columns}.items()}
    return nw.from_dict(named, backend=import_module(str(library))).to_native()
