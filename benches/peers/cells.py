"""Fits with missing cells beside those of whole tables, and the cellwise fit beside cellMCD."""

import functools
import warnings
from collections.abc import Callable, Iterable

import mest
import numpy as np
from robpy.covariance import CellMCD

from .harness import Array, Table, duration, heavy_tailed, ratio, seconds

TABLES = 5


def gaps() -> Table:
    table = Table(["10⁵ × 30", "Whole", "With gaps", "Ratio", "At ten times the rows"])
    large = heavy_tailed((10**6, 30))
    holed = np.where(np.random.default_rng(1).random(large.shape) < 0.1, np.nan, large)
    for name in ("SCM", "Tyler", "Huber", "Student"):
        whole, partial, tenfold = (
            seconds(functools.partial(mest.fit, x, name.lower(), n_jobs=1))
            for x in (large[: 10**5], holed[: 10**5], holed)
        )
        table.add(
            name, duration(whole), duration(partial), ratio(partial / whole), duration(tenfold)
        )
    return table


def wrong_cells() -> Table:
    truth = 0.9 ** np.abs(np.subtract.outer(np.arange(20), np.arange(20)))
    rng = np.random.default_rng(2)
    clean = rng.multivariate_normal(np.zeros(20), truth, (TABLES, 400))
    tables = clean + 6 * (rng.random(clean.shape) < 0.05)
    fits: dict[str, Callable[[Array], Array]] = {
        "Cellwise Tyler": lambda x: mest.fit(x, cellwise=True, n_jobs=1).scatter,
        "Cellwise SCM": lambda x: mest.fit(x, "scm", cellwise=True, n_jobs=1).scatter,
        "MCD": lambda x: mest.fit(x, "mcd", n_jobs=1).scatter,
        "cellMCD": lambda x: CellMCD().fit(x).covariance,
    }
    table = Table(["Fit", "Error", "Time"])
    for name, fit in fits.items():
        ratios = np.linalg.eigvals(np.linalg.solve(truth, [fit(x) for x in tables])).real
        error = np.mean(np.sum(ratios - np.log(ratios) - 1, axis=1))
        table.add(name, f"{error:.2f}", duration(seconds(functools.partial(fit, tables[0]))))
    return table


def run() -> Iterable[Table]:
    warnings.simplefilter("ignore", mest.DataWarning)
    return gaps(), wrong_cells()
