"""Change between dates of a scene."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _native
from .._boundary.data import Values, as_values
from .._boundary.errors import MestError
from .._boundary.grids import Grid, is_xarray
from .._boundary.job import Progress, job
from .._boundary.options import check_keywords
from .._scan import Scan
from .steps import Steps, Widths, as_chunk, as_widths, per_pixel, take_policy

Sensor = Literal["optical", "sar"]


class ChangeOptions(TypedDict, total=False):
    """As in `mest.change`."""

    window: Widths | None
    sensor: Sensor | None
    pfa: float
    law: str
    correction: Literal["none", "fwer", "fdr"]
    keep_repeats: bool


@dataclass(eq=False, kw_only=True)
class Change(Scan):
    """The `Scan` of a change.

    Attributes
    ----------
    date : ndarray
        The first date after the likeliest change, counted from 0. It is 0 where there is no score.
    sensor : {"optical", "sar"}
    window : (int, int)
        As given or chosen.
    """

    date: NDArray[np.uint16] = field(repr=False)
    sensor: Sensor
    window: tuple[int, int]


class Comparing(Steps):
    """For `dates` of NumPy's or of Dask's, which it holds with an axis for their bands."""

    def __init__(self, dates: Sequence[Any], options: ChangeOptions) -> None:
        check_keywords(options, ChangeOptions)
        if len(dates) < 2:
            raise MestError(f"a change needs at least 2 dates, not {len(dates)}")
        self.dates = [date[..., None] if date.ndim == 2 else date for date in dates]
        first, shapes = self.dates[0], [date.shape for date in dates]
        if first.ndim != 3 or any(date.shape != first.shape for date in self.dates):
            raise MestError(
                "all dates must be (rows, columns, bands) or (rows, columns), and of one shape, "
                f"not {', '.join(map(str, dict.fromkeys(shapes)))}"
            )
        fields = {"complex" if date.dtype.kind == "c" else "real" for date in dates}
        if len(fields) > 1:
            raise MestError("only some of the dates are complex")
        policy, window = take_policy({**options}), options.get("window")
        self.shape, self.bands = first.shape[:2], len(dates) * first.shape[2]
        self.pfa = policy["pfa"]
        arguments = {
            "dates": len(dates),
            "sensor": options.get("sensor"),
            "window": None if window is None else as_widths(window),
            "keep_repeats": options.get("keep_repeats", False),
        }
        self.scanner = _native.Scanner.of_change(fields.pop(), self.bands, arguments, policy)


def as_grids(dates: Any) -> list[Grid]:
    """An xarray's dates are along its dimension "time", or else its first."""
    if is_xarray(dates) and "time" in dates.dims:
        dates = [dates.isel(time=at, drop=True) for at in range(dates.sizes["time"])]
    return [Grid(date) for date in dates]


def as_dated_chunk(
    dates: Sequence[Values], mask: Values | None, nodata: ArrayLike | None
) -> _native.Fields:
    """The same rows of each date. A pixel has data only if it has all values on all dates."""
    chunks = []
    for date in dates:
        chunks.append(as_chunk(date, mask, nodata, "drop"))
        mask = chunks[-1]["has_data"]
    return {**chunks[0], "has_data": mask, "later": [chunk["values"] for chunk in chunks[1:]]}


def change(
    dates: Sequence[ArrayLike],
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[ChangeOptions],
) -> Change:
    """Tests each pixel for a change between dates, and gives it a p-value.

    Parameters
    ----------
    dates : list of (rows, columns, bands) or (rows, columns) arrays
        In order, and on one grid. Memory-mapped ones are read piece by piece.
    sensor : {"optical", "sar"}, optional
        Two optical dates may differ in their gains, offsets and mixing of bands. SAR dates are
        complex, or intensities, amplitudes or decibels. By default it is SAR for complex data, for
        more than two dates, for one or two bands, and for up to four with speckle and a `window`.
    window : int or (int, int), optional
        Its full, odd widths. By default it is 7 for SAR, and 1 for optical dates.
    pfa, correction, mask, nodata, keep_repeats, n_jobs, progress
        As in `scan`.
    law : str, default "auto"
        For complex dates, any named law takes the pixels as independent, and nothing is learnt.

    Examples
    --------
    >>> before, noise = mest.sample((2, 60, 80), 4, seed=0)
    >>> after = 2 * before + 10 + 0.2 * noise
    >>> after[20:30, 40:50, 0] += 5
    >>> found = mest.change([before, after], pfa=1e-5)
    >>> found.objects[0].centre, found.objects[0].area
    ((24.5, 44.5), 100)
    """
    grids = as_grids(dates)
    steps, mask = Comparing([as_values(own.data) for own in grids], options), grids[0].aligned(mask)
    has_data = None if mask is None else per_pixel("mask", as_values(mask), steps.shape)
    chunk = as_dated_chunk(steps.dates, has_data, nodata)
    preparation = steps.scanner.prepare_whole(chunk, None, job(n_jobs))
    maps = preparation.score(chunk, 0, steps.shape[0], job(n_jobs, progress))
    return Change(**grids[0].label(steps.finish(preparation, [maps], None, job(n_jobs))))
