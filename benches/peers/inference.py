"""How often intervals hold their true values, tests reject, and sources are counted right."""

import itertools
from collections.abc import Iterator
from typing import Any

import mest
import numpy as np

from .harness import FIELDS, Array, Table, toeplitz

LAWS = ("gaussian", "student:3", "k:0.5")
ESTIMATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "Tyler": ("tyler", {}),
    "Huber": ("huber", {}),
    "Student, ν = 4": ("student", {"nu": 4}),
    "Student, ν estimated": ("student", {}),
}
QUANTITIES = ["Variance", "Covariance", "Correlation", "λ₁", "λₘ", "Direction", "ln det"]
FITS, TESTS = 3000, 3000


def span(shares: list[float]) -> str:
    return f"{100 * min(shares):.1f} to {100 * max(shares):.1f}"


def coverage(name: str, law: str, field: Any, dim: int, seed: int) -> Array:
    """Of each of the `QUANTITIES`. The true scale is that of a fit of very many rows."""
    estimator, options = ESTIMATORS[name]
    many = mest.fit(mest.sample(10**6, dim, law=law, field=field, seed=0), estimator, **options)
    truth = toeplitz(dim) * many.scatter.trace().real / dim
    values, vectors = np.linalg.eigh(truth)
    held = []
    for X in mest.sample((FITS, 25 * dim), scatter=toeplitz(dim), law=law, field=field, seed=seed):
        fit = mest.fit(X, estimator, **options)
        entries, eigenvalues = np.real(fit.scatter_interval()), np.array(fit.eigenvalue_interval())
        cases = [
            (entries[:, 0, 0], truth[0, 0]),
            (entries[:, 0, 1], truth[0, 1]),
            (np.array(fit.correlation_interval())[:, 0, 1], 0.7),
            (eigenvalues[:, 0], values[-1]),
            (eigenvalues[:, -1], values[0]),
            ((np.cos(fit.direction_angles()[0]), 2), abs(vectors[:, -1] @ fit.eigenvectors[:, 0])),
            (fit.functional_interval(lambda M: np.linalg.slogdet(M)[1]), np.log(values).sum()),
        ]
        held.append([low <= true <= high for (low, high), true in cases])
    return np.asarray(np.mean(held, 0))


def intervals() -> Table:
    table, seeds = Table(["Estimator", "m", *QUANTITIES]), itertools.count(1)
    for name, dim in itertools.product(ESTIMATORS, (2, 4, 10)):
        found = [coverage(name, *own, dim, next(seeds)) for own in itertools.product(LAWS, FIELDS)]
        table.add(name, dim, *map(span, np.transpose(found).tolist()))
    return table


def rejections(test: str, first: Array, second: Array) -> float:
    def p_value(X: Array, Y: Array) -> float:
        if test == "sphericity":
            return mest.sphericity_test(X, n_jobs=1).p_value
        return mest.equal_scatter_test(X, Y, shape=test == "shape", n_jobs=1).p_value

    return float(np.mean([p_value(X, Y) <= 0.05 for X, Y in zip(first, second, strict=True)]))


def tests() -> Table:
    names = ["sphericity", "shape", "scatter"]
    table = Table(["m × K", "Sphericity", "Equal shape", "Equal scatter", "Their power"])
    for seed, (dim, count) in enumerate([(2, 4), (4, 8), (8, 16), (8, 32), (8, 440)]):
        levels: dict[str, list[float]] = {name: [] for name in names}
        for at, (law, field) in enumerate(itertools.product(LAWS, FIELDS)):
            X, Y = mest.sample((2, TESTS, count), dim, law=law, field=field, seed=10 * seed + at)
            for name in names:
                levels[name].append(rejections(name, X, Y))
        X, Y = mest.sample((2, 200, count), dim, law="k:0.5", field="complex", seed=seed)
        X = X @ np.linalg.cholesky(toeplitz(dim)).T
        power = " / ".join(f"{100 * rejections(name, X, Y):.0f}" for name in names)
        table.add(f"{dim} × {count}", *map(span, levels.values()), power)
    return table


def sources() -> Table:
    """Of equal power, at 0 dB in each of nine channels. The floor may fall by some decibels."""
    table = Table(["Sources", "K", "Slope of the floor", "Tyler", "SCM"])
    steering = mest.doppler_steering(9, [-0.2, 0.05, 0.3])
    for count, rows, slope in [(3, 90, 0), (0, 90, 0), (3, 30, 0), (1, 5000, 3), (1, 5000, 6)]:
        noise = mest.sample((500, rows), 9, law="k:0.5", field="complex", seed=rows)
        signals = mest.sample((500, rows), 3, field="complex", seed=1)[..., :count]
        data = noise * 10 ** (np.linspace(0, -slope, 9) / 20) + signals @ steering[:count]
        right = [[mest.count_sources(X, own) == count for X in data] for own in ("tyler", "scm")]
        table.add(count, rows, f"{slope} dB", *(f"{np.mean(own):.0%}" for own in right))
    return table


def run() -> Iterator[Table]:
    yield intervals()
    yield tests()
    yield sources()
