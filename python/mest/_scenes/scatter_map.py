"""A fit for each pixel's window."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._boundary.data import Values, as_values
from .._boundary.errors import MestError
from .._boundary.job import Progress, job
from .._boundary.notices import warn_of
from .._boundary.options import EstimatorOptions, with_estimator
from .._boundary.stored import Stored
from .._boundary.tables import as_scene
from .steps import Widths, as_chunk, as_widths, per_pixel


@dataclass(eq=False)
class ScatterMap(Stored):
    """The fits of a scene's windows. A pixel without one has NaN, and its `Status` says why.

    Attributes
    ----------
    scatter : (rows, columns, m, m) ndarray
    location : (rows, columns, m) ndarray
    samples_used, status : (rows, columns) ndarray
    """

    scatter: Values = field(repr=False)
    location: Values = field(repr=False)
    samples_used: NDArray[np.uint32] = field(repr=False)
    status: NDArray[np.uint8] = field(repr=False)


def scatter_map(
    cube: ArrayLike,
    window: Widths,
    estimator: str = "tyler",
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    keep_repeats: bool = False,
    out: Values | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[EstimatorOptions],
) -> ScatterMap:
    """Fits the window around each pixel, as `fit` would: a covariance map.

    Parameters
    ----------
    cube : (rows, columns, m) or (cells, m) array
    window : int or (int, int)
        Its full, odd widths. It holds its own pixel, and slides inwards at the borders.
    estimator : str
        With the options of `fit`. Complex SAR data takes ``assume_centered=True``.
    mask, nodata, keep_repeats, n_jobs, progress
        As in `scan`. A pixel with a missing value is left out.
    out : array, optional
        Where the scatters go, such as a memory-mapped file. It is float64, or complex128.

    Examples
    --------
    >>> cube = mest.sample((20, 30), 3, field="complex", law="k:0.5", seed=0)
    >>> found = mest.scatter_map(cube, 7, assume_centered=True)
    >>> single = mest.fit(cube[5:12, 8:15].reshape(-1, 3), assume_centered=True)
    >>> np.allclose(found.scatter[8, 11], single.scatter)
    True
    """
    values, grid = as_scene(cube)
    if values.ndim not in (2, 3):
        raise MestError(f"a map takes (rows, columns, bands) or (cells, bands), not {values.shape}")
    pixels, shape = values.shape[:-1], (*values.shape, values.shape[-1])
    dtype = np.dtype(complex if values.dtype.kind == "c" else float)
    scatter = np.empty(shape, dtype) if out is None else out
    if (scatter.shape, scatter.dtype) != (shape, dtype) or not scatter.flags.carray:
        raise MestError(f"out must be a writable {dtype} array of shape {shape}, in C order")
    has_data = None if mask is None else per_pixel("mask", as_values(grid.aligned(mask)), pixels)
    found = _native.scatter_map(
        as_chunk(values, has_data, nodata, "drop"), scatter, as_widths(window),
        with_estimator(estimator, options), keep_repeats, job(n_jobs, progress),
    )  # fmt: skip
    warn_of(found["notices"], noun="pixel")
    maps = {key: found[key].reshape(pixels) for key in ("samples_used", "status")}
    maps |= {"scatter": scatter, "location": found["location"].reshape(values.shape)}
    return ScatterMap(**grid.label(maps, scatter=("band", "other_band"), location=("band",)))
