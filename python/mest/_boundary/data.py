"""What users pass as data, as arrays that the engine reads in place."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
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
    if isinstance(data, list | tuple) and _holds_masks(data):
        return np.array([as_values(item) for item in data])
    if hasattr(data, "toarray"):
        raise TypeError("sparse data is not supported: pass X.toarray()")
    # pandas' nullable columns would give objects that are no numbers.
    values = _pandas_values(data) if hasattr(data, "iloc") else np.asarray(data)
    if values.dtype.kind not in "biufcO":
        raise MestError(f"the data must be numbers, but its type is {values.dtype}")
    if values.dtype in _READ_IN_PLACE:
        return values
    is_complex = values.dtype.kind == "c" or (
        values.dtype.kind == "O" and any(map(np.iscomplexobj, values.flat))
    )
    return values.astype(np.complex128 if is_complex else np.float64)


def _holds_masks(items: Sequence[Any]) -> bool:
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        return True
    return bool(kinds & {list, tuple}) and any(
        _holds_masks(item) for item in items if isinstance(item, list | tuple)
    )


def _pandas_values(frame: Any) -> Values:
    types = set(frame.dtypes) if frame.ndim == 2 else {frame.dtype}
    if others := {str(dtype) for dtype in types if dtype.kind not in "biufcO"}:
        raise MestError(f"the data must be numbers, but its type is {min(others)}")
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iufc" for dtype in types):
        return np.asarray(frame)
    dtype = np.complex128 if any(dtype.kind == "c" for dtype in types) else np.float64
    return np.asarray(frame.to_numpy(dtype=dtype, na_value=np.nan))


def is_marked(values: Values, nodata: ArrayLike) -> NDArray[np.bool_]:
    markers = np.asarray(nodata)
    if values.dtype.kind in "fc":
        if markers.dtype.kind == "f":
            markers = np.array([own for x in markers.flat for own in _native.no_data_values(x)])
        # float32 data holds a marker such as -9999.9 only as rounded.
        with np.errstate(over="ignore"):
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
