"""Scans, change, stacks of fits and studies, spread over a Dask cluster. It needs ``mest[dask]``.

Each function computes on the current scheduler, and returns what its namesake in `mest` does.
Tasks are pure and use one thread each, so Dask can run them again after a worker is lost.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, Unpack

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import ArrayLike

from . import _native, _study
from ._boundary.data import Values, as_values, blank_out
from ._boundary.errors import MestError
from ._boundary.grids import Grid
from ._boundary.job import job
from ._boundary.options import EstimatorOptions, Missing, whole, with_estimator
from ._fit.stack import as_batch_fit
from ._results import BatchFit
from ._scan import Scan
from ._scenes.change import Change, ChangeOptions, Comparing, as_dated_chunk, as_grids
from ._scenes.scanning import Scanning, ScanOptions
from ._scenes.steps import Steps, as_chunk, per_pixel

_ONE_THREAD = job(1)


def scan(
    cube: da.Array,
    estimator: str | None = None,
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    missing: Missing = "use",
    **options: Unpack[ScanOptions],
) -> Scan:
    """`mest.scan`, with a task for each chunk of rows. Only the maps come back."""
    grid = Grid(cube)
    steps = Scanning(da.asarray(grid.data), estimator, options, may_combine=calibration is None)
    cube = steps.cube
    training, clean = (steps.clean(other, nodata, missing) for other in (train, calibration))
    has_data = (
        None if mask is None else per_pixel("mask", da.asarray(grid.aligned(mask)), steps.shape)
    )

    def rows(top: int, bottom: int) -> Any:
        own_mask = None if has_data is None else has_data[top:bottom]
        return delayed(as_chunk)(cube[top:bottom], own_mask, nodata, missing)

    return Scan(**grid.label(_scan_chunks(steps, rows, _spans(cube), training, clean)))


def change(
    dates: Sequence[da.Array],
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    **options: Unpack[ChangeOptions],
) -> Change:
    """`mest.change`, with a task for each of the first date's chunks of rows."""
    grids = as_grids(dates)
    steps, grid = Comparing([da.asarray(own.data) for own in grids], options), grids[0]
    has_data = (
        None if mask is None else per_pixel("mask", da.asarray(grid.aligned(mask)), steps.shape)
    )

    def rows(top: int, bottom: int) -> Any:
        own_mask = None if has_data is None else has_data[top:bottom]
        return delayed(as_dated_chunk)([date[top:bottom] for date in steps.dates], own_mask, nodata)

    return Change(**grid.label(_scan_chunks(steps, rows, _spans(steps.dates[0]), None, None)))


def fit(
    X: da.Array,
    estimator: str = "tyler",
    *,
    nodata: ArrayLike | None = None,
    keep_repeats: bool = False,
    missing: Missing = "use",
    per_sample: bool = False,
    **options: Unpack[EstimatorOptions],
) -> BatchFit:
    """`mest.fit` of a stack of shape (..., K, m), with a task for each chunk of its first axis."""
    X = da.asarray(X)
    if X.ndim < 3:
        raise MestError(f"a stack has the shape (problems, samples, variables), not {X.shape}")
    spans, chosen, fit_chunk = _spans(X), with_estimator(estimator, options), delayed(_fit_chunk)
    parts = compute(
        *(
            fit_chunk(X[top:end], chosen, nodata, (keep_repeats, missing), per_sample)
            for top, end in spans
        )
    )
    inner = int(np.prod(X.shape[1:-2]))
    incidents = [
        (top * inner + index, message)
        for (top, _), part in zip(spans, parts, strict=True)
        for index, message in part.pop("incidents")
    ]
    arrays = {
        key: None if first is None else np.concatenate([part[key] for part in parts])
        for key, first in parts[0].items()
    }
    return as_batch_fit({**arrays, "incidents": incidents}, chosen)


def simulate(
    estimator: str = "tyler", *, trials: int | range = 10_000, tasks: int = 64, **study: Any
) -> _study.Simulation:
    """`mest.simulate`, with its trials split evenly among `tasks`."""
    start, end = _study.trial_bounds(trials)
    blank = _native.Results(_study.simulate(estimator, trials=range(end, end), **study).json)
    count = max(min(whole("tasks", tasks), end - start), 1)
    edges = [start + (end - start) * part // count for part in range(count + 1)]
    run = delayed(_native.Results.run_trials)
    parts = compute(*(run(blank, *span, _ONE_THREAD) for span in pairwise(edges)))
    return _study.Simulation(blank.merge(parts).to_json())


def _scan_chunks(
    steps: Steps,
    rows: Callable[[int, int], Any],
    spans: list[tuple[int, int]],
    training: _native.Fields | None,
    clean: _native.Fields | None,
) -> _native.Fields:
    """`rows` gives the task that makes a chunk of any rows."""

    def take(survey: _native.Survey) -> Sequence[list[Values]]:
        tasks = [delayed(_native.Survey.take)(survey, rows(top, end), top) for top, end in spans]
        return list(compute(*tasks))

    preparation = steps.prepare(take, training, job(None))
    shared, halo = delayed(preparation), preparation.halo()

    def score(first: int, end: int) -> Any:
        top = max(first - halo, 0)
        chunk = rows(top, end + halo)
        return delayed(_native.Preparation.score)(
            shared, chunk, first - top, end - top, _ONE_THREAD
        )

    maps = compute(*(score(*span) for span in spans))
    return steps.finish(preparation, maps, clean, job(None))


def _spans(array: da.Array) -> list[tuple[int, int]]:
    edges = np.cumsum([0, *array.chunks[0]]).tolist()
    return [(top, end) for top, end in pairwise(edges) if top < end] or [(0, 0)]


def _fit_chunk(
    chunk: Values,
    options: _native.Options,
    nodata: ArrayLike | None,
    screening: _native.Screening,
    per_sample: bool,
) -> _native.Fields:
    values = as_values(chunk) if nodata is None else blank_out(as_values(chunk), nodata)
    return _native.fit_batch(values, None, options, screening, per_sample, _ONE_THREAD)
