"""Scans, stacks of fits and studies, spread over a Dask cluster. It needs ``mest[dask]``.

Each function computes on the current scheduler, and returns what its namesake in `mest` does.
Tasks are pure and use one thread each, so Dask can run them again after a worker is lost.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Unpack

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import ArrayLike

from . import _native, _study
from ._data import Values, as_table, blank_out
from ._errors import MestError
from ._fit import as_batch_fit
from ._job import job
from ._options import EstimatorOptions, whole
from ._results import BatchFit
from ._scan import Scan, Scanning, ScanOptions, as_chunk, per_pixel

_ONE_THREAD = job(1)


def scan(
    cube: da.Array,
    estimator: str = "tyler",
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    **options: Unpack[ScanOptions],
) -> Scan:
    """`mest.scan`, with a task for each chunk of rows. Only the maps come back."""
    cube = da.asarray(cube)
    steps = Scanning(cube.shape, cube.dtype, estimator, options)
    has_data = None if mask is None else per_pixel("mask", da.asarray(mask), steps.shape)
    spans = _spans(cube)

    def rows(top: int, bottom: int) -> Any:
        own_mask = None if has_data is None else has_data[top:bottom]
        return delayed(as_chunk)(cube[top:bottom], own_mask, nodata)

    def take(survey: str) -> Sequence[Values]:
        tasks = [delayed(_native.take)(survey, rows(top, end), top) for top, end in spans]
        return list(compute(*tasks))

    preparation, halo = steps.prepare(take, job(None))
    shared = delayed(preparation)

    def score(first: int, end: int) -> Any:
        top = max(first - halo, 0)
        own = (first - top, end - top)
        return delayed(_native.score)(shared, rows(top, end + halo), own, _ONE_THREAD)

    return steps.finish(preparation, compute(*(score(*span) for span in spans)), job(None))


def fit(
    X: da.Array,
    estimator: str = "tyler",
    *,
    nodata: ArrayLike | None = None,
    per_sample: bool = False,
    **options: Unpack[EstimatorOptions],
) -> BatchFit:
    """`mest.fit` of a stack of shape (..., K, m), with a task for each chunk of its first axis."""
    X = da.asarray(X)
    if X.ndim < 3:
        raise MestError(f"a stack has the shape (problems, samples, variables), not {X.shape}")
    spans, fit_chunk = _spans(X), delayed(_fit_chunk)
    tasks = [fit_chunk(X[top:end], estimator, options, nodata, per_sample) for top, end in spans]
    *arrays, incidents = zip(*compute(*tasks), strict=True)
    inner = int(np.prod(X.shape[1:-2]))
    moved = [
        (top * inner + index, message)
        for (top, _), part in zip(spans, incidents, strict=True)
        for index, message in part
    ]
    scatter, location, summaries, distances, weights = map(np.concatenate, arrays)
    return as_batch_fit((scatter, location, summaries, distances, weights, moved), per_sample)


def simulate(
    estimator: str = "tyler", *, trials: int | range = 10_000, tasks: int = 64, **study: Any
) -> _study.Simulation:
    """`mest.simulate`, with its trials split evenly among `tasks`."""
    start, end = _study.trial_bounds(trials)
    blank = _study.simulate(estimator, trials=range(end, end), **study).json
    count = max(min(whole("tasks", tasks), end - start), 1)
    edges = [start + (end - start) * part // count for part in range(count + 1)]
    run = delayed(_native.run_trials)
    parts = compute(*(run(blank, span, _ONE_THREAD) for span in pairwise(edges)))
    return _study.Simulation(_native.merge_results(blank, list(parts)))


def _spans(array: da.Array) -> list[tuple[int, int]]:
    edges = np.cumsum([0, *array.chunks[0]]).tolist()
    return [(top, end) for top, end in pairwise(edges) if top < end] or [(0, 0)]


def _fit_chunk(
    chunk: Values,
    estimator: str,
    options: EstimatorOptions,
    nodata: ArrayLike | None,
    per_sample: bool,
) -> _native.StackFields:
    values = as_table(chunk) if nodata is None else blank_out(as_table(chunk), nodata)
    engine = _native.Estimator(estimator, **options)
    return _native.fit_batch(values, None, engine, per_sample, _ONE_THREAD)
