"""Covariance maps and change in 7 × 7 windows of three complex channels, as whole jobs."""

import functools
from collections.abc import Callable, Iterable

import mest
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pyriemann.geometry.covariance import covariance_mest

from .harness import Array, Table, command_line, duration, ratio, saved, seconds

WIDTH, DIM, SIDE = 7, 3, 400
# The peers take a corner of the scene, and no borders.
LOOPED, BATCHED = 16, 70
Tyler = Callable[[Array, float], Array]


def windows(cube: Array) -> Array:
    views = sliding_window_view(cube, (WIDTH, WIDTH), (0, 1))
    return views.reshape(-1, DIM, WIDTH * WIDTH)


def looped(stack: Array, tolerance: float) -> Array:
    fit = functools.partial(covariance_mest, tol=tolerance, n_iter_max=5000, assume_centered=True)
    return np.array([fit(window, "tyl") for window in stack])


def batched(stack: Array, tolerance: float) -> Array:
    """The fixed-point iteration on all windows at once. Those that are done drop out."""
    scatters, left = stack @ stack.conj().swapaxes(1, 2), np.arange(len(stack))
    while len(left):
        old, own = scatters[left], stack[left]
        distances = np.einsum("nik,nik->nk", own.conj(), np.linalg.inv(old) @ own).real
        new = (own / distances[:, None]) @ own.conj().swapaxes(1, 2) * (DIM / WIDTH**2)
        scatters[left] = new
        steps = np.linalg.norm(new - old, axis=(1, 2)) / np.linalg.norm(old, axis=(1, 2))
        left = left[steps > tolerance]
    return np.asarray(scatters)


def unit_determinant(scatters: Array) -> Array:
    return np.asarray(scatters / np.linalg.det(scatters).real[..., None, None] ** (1 / DIM))


def peer_change(tyler: Tyler, dates: Array) -> Array:
    """Only the test of shapes, and no p-values."""
    shapes = [unit_determinant(tyler(windows(date), 1e-4)) for date in dates]
    return np.asarray(np.linalg.slogdet(shapes[0] + shapes[1])[1])


def run() -> Iterable[Table]:
    dates = mest.sample((2, SIDE, SIDE), DIM, field="complex", law="k:0.5", correlation=0.6, seed=0)
    ours = mest.scatter_map(dates[0, :LOOPED, :LOOPED], WIDTH, assume_centered=True).scatter
    for tyler in (looped, batched):
        theirs = unit_determinant(tyler(windows(dates[0, :LOOPED, :LOOPED]), 1e-9))
        if abs(theirs - unit_determinant(ours[3:-3, 3:-3]).reshape(-1, DIM, DIM)).max() > 1e-7:
            raise AssertionError("the maps differ")

    def each(job: Callable[[Tyler, Array], object]) -> list[float]:
        return [
            seconds(functools.partial(job, tyler, dates[:, :side, :side])) / (side - WIDTH + 1) ** 2
            for tyler, side in [(looped, LOOPED), (batched, BATCHED)]
        ]

    maps, changes = each(lambda tyler, own: tyler(windows(own[0]), 1e-9)), each(peer_change)
    table = Table(["Job", "mest, a pixel", "A loop over pyRiemann", "Batched NumPy"])
    with saved(dates[0]) as first, saved(dates[1]) as second:
        fit = ["fit", first, "--window", WIDTH, "--zero-mean", "-o", first.with_suffix(".npz")]
        change = ["change", first, second, "-o", second.with_suffix(".npz")]
        in_python = functools.partial(mest.scatter_map, assume_centered=True, n_jobs=1)
        jobs: list[tuple[str, Callable[[], object], list[float]]] = [
            ("`scatter_map`", lambda: in_python(dates[0], WIDTH), maps),
            ("`mest fit --window`", lambda: command_line(*fit), maps),
            ("`change`", lambda: mest.change(dates, n_jobs=1), changes),
            ("`mest change`", lambda: command_line(*change), changes),
        ]
        for name, job, peers in jobs:
            own = seconds(job) / SIDE**2
            table.add(name, duration(own), *(ratio(peer / own) for peer in peers))
    yield table
