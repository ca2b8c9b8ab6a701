"""Whether a scatter is spherical, whether several are equal, and how many sources one holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

from numpy.typing import ArrayLike

from .. import _native
from .._boundary.data import blank_out
from .._boundary.errors import MestError
from .._boundary.job import job
from .._boundary.notices import warn_of
from .._boundary.options import TestOptions, check_keywords, whole, with_estimator
from .._boundary.tables import as_table
from .._fit import fit
from .._results import Fit


class ScatterTest(NamedTuple):
    """What a test found.

    `statistic` is on the scale of χ² with these `degrees_of_freedom`. `trials` is the number of
    simulated copies of the data behind the p-value, or 0 if it is that law's.
    """

    statistic: float
    p_value: float
    degrees_of_freedom: int
    trials: int
    samples_used: list[int]


def sphericity_test(X: ArrayLike, **options: Unpack[TestOptions]) -> ScatterTest:
    """Tests whether the scatter is a multiple of the identity, for data of any elliptical law.

    Parameters
    ----------
    X : (K, m) array or DataFrame
        Real or complex. Rows with missing values are left out.
    assume_centered, location, nodata, keep_repeats, n_jobs
        As in `fit`.
    seed : int, default 0
        For the simulation that gives the p-value where K is small.

    Examples
    --------
    >>> X = mest.sample(40, 4, law="student:3", correlation=0.7, seed=0)
    >>> mest.sphericity_test(X).p_value < 0.001
    True
    """
    return _test([X], None, options)


def equal_scatter_test(
    *samples: ArrayLike, shape: bool = False, **options: Unpack[TestOptions]
) -> ScatterTest:
    """Tests whether two or more independent samples have one scatter.

    With `shape`, the scatters are compared up to a factor, and each sample may have its own tails.
    Each has its own location, unless one is given. The options are those of `sphericity_test`.

    Examples
    --------
    >>> X, Y = mest.sample((2, 100), 4, law="student:3", seed=0)
    >>> [mest.equal_scatter_test(X, 3 * Y, shape=own).p_value < 0.001 for own in (False, True)]
    [True, False]
    """
    return _test(samples, bool(shape), options)


def count_sources(X: ArrayLike, estimator: str = "tyler", **options: Any) -> int:
    """The number of sources that stand above white noise, from a `fit` with these options.

    Rows with missing values are left out.

    Examples
    --------
    >>> noise = mest.sample(200, 8, field="complex", law="student:3", seed=0)
    >>> signals = mest.sample(200, 2, field="complex", seed=1)
    >>> mest.count_sources(noise + signals @ mest.doppler_steering(8, [0.1, 0.3]))
    2
    """
    options.setdefault("missing", "drop")
    fitted = fit(X, estimator, **options)
    if not isinstance(fitted, Fit):
        raise MestError("count_sources takes one problem, and not a stack")
    return fitted._inference.count_sources()


def _test(samples: Sequence[ArrayLike], shape: bool | None, options: TestOptions) -> ScatterTest:
    check_keywords(options, TestOptions)
    nodata, found_tables = options.get("nodata"), list(map(as_table, samples))
    tables, columns = [own.values for own in found_tables], [own.columns for own in found_tables]
    named = list(filter(None, columns))
    if other := next((names for names in named if names != named[0]), None):
        raise MestError(f"one sample has the columns {named[0]}, and another {other}")
    if stack := next((table.shape for table in tables if table.ndim > 2), None):
        raise MestError(f"a sample has the shape (rows, variables), not {stack}")
    located = {key: own for key, own in options.items() if key in ("assume_centered", "location")}
    found = _native.test_scatter(
        tables if nodata is None else [blank_out(table, nodata) for table in tables],
        shape, with_estimator("tyler", located), (options.get("keep_repeats", False), "drop"),
        whole("seed", options.get("seed", 0)), job(options.get("n_jobs")),
    )  # fmt: skip
    for notices, names in zip(found.pop("notices"), columns, strict=True):
        warn_of(notices, names)
    return ScatterTest(**found)
