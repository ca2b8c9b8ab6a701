"""What users pass as data, as arrays that the engine reads in place."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import MestError

Values = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

_READ_IN_PLACE = frozenset(np.dtype(order + code) for order in "<>" for code in "dfeDFbBhHiIlLqQ?")


def as_values(data: ArrayLike) -> Values:
    """The numbers of an array, a DataFrame or nested lists. Masked values become NaN."""
    if type(data) is np.ndarray and data.dtype in _READ_IN_PLACE:
        return data
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        return np.where(data.mask, np.nan, as_values(data.data))
    if hasattr(data, "toarray"):
        raise TypeError("sparse data is not supported: pass X.toarray()")
    values = _frame_values(data) if hasattr(data, "iloc") else np.asarray(data)
    if values.dtype.kind not in "biufcO":
        raise MestError(f"the data must be numbers, but its type is {values.dtype}")
    if values.dtype in _READ_IN_PLACE:
        return values
    is_complex = values.dtype.kind == "c" or (
        values.dtype.kind == "O" and any(map(np.iscomplexobj, values.flat))
    )
    return values.astype(np.complex128 if is_complex else np.float64)


def _frame_values(frame: Any) -> Values:
    types = frame.dtypes.items() if frame.ndim == 2 else [(frame.name, frame.dtype)]
    kinds = [(name, dtype.kind, isinstance(dtype, np.dtype)) for name, dtype in types]
    if others := [repr(name) for name, kind, _ in kinds if kind not in "biufc"]:
        raise MestError(
            f"these columns are not numeric: {', '.join(others)}. "
            "Leave them out, for example with X.select_dtypes('number')"
        )
    if all(plain and kind != "b" for _, kind, plain in kinds):
        return np.asarray(frame)
    dtype = np.complex128 if any(kind == "c" for _, kind, _ in kinds) else np.float64
    return np.asarray(frame.to_numpy(dtype=dtype, na_value=np.nan))


def as_table(data: ArrayLike) -> Values:
    """Values with samples in their last axis but one, and variables in their last."""
    values = as_values(data)
    if values.ndim < 2:
        raise MestError(
            f"the data must have the shape (samples, variables), not {values.shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is a single variable"
        )
    return values


def is_marked(values: Values, nodata: ArrayLike) -> NDArray[np.bool_]:
    markers = np.asarray(nodata)
    if values.dtype.kind in "fc":
        # float32 data holds a marker such as -9999.9 only as rounded.
        markers = markers.astype(values.dtype)
    return np.isin(values, markers)


def blank_out(values: Values, nodata: ArrayLike) -> Values:
    """A copy with NaN for each no-data value."""
    return np.where(is_marked(values, nodata), np.nan, values)


def as_weights(sample_weight: ArrayLike, values: Values) -> Floats:
    """One weight for each sample. The problems of a stack may share theirs."""
    weights, shape = as_values(sample_weight), values.shape[:-1]
    if weights.dtype.kind == "c" or weights.shape not in (shape, shape[-1:]):
        raise MestError(
            f"sample_weight must be real numbers of shape {shape}, "
            f"not {weights.dtype} of shape {weights.shape}"
        )
    return np.require(np.broadcast_to(weights, shape), np.float64, ["C", "A"])


def name_column(error: MestError, data: object) -> None:
    """Adds a DataFrame's names for the columns at fault to the message."""
    if error.column is not None and hasattr(data, "columns"):
        names = ", ".join(repr(data.columns[column]) for column in error.columns)
        subject = "that column is" if len(error.columns) == 1 else "those columns are"
        error.args = (f"{error}; {subject} {names}",)


def column_names(data: object) -> list[object] | None:
    return list(data.columns) if hasattr(data, "columns") else None


def as_labels(labels: ArrayLike) -> tuple[list[str], NDArray[np.uint32]]:
    """The distinct labels as the command reads them, and each value's place among those."""

    def text(label: Any) -> str:
        if isinstance(label, float):
            return "" if np.isnan(label) else np.format_float_positional(label + 0.0, trim="-")
        return "" if label is None or str(label) in ("<NA>", "NaT") else str(label)

    values = np.asarray(labels)
    if values.dtype.kind == "O":
        values = np.array([text(label) for label in values.flat]).reshape(values.shape)
    distinct, places = np.unique(values, return_inverse=True)
    return list(map(text, distinct.tolist())), places.reshape(values.shape).astype(np.uint32)
