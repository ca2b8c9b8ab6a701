"""Writes extremes.csv beside this file: coefficients at the ends of the supported ranges.

It uses mpmath at 30 digits, a fixed Gauss-Legendre rule, and the formulas as they are written.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path

import mpmath as mp
from scipy import stats

mp.mp.dps = 30
RULE = mp.calculus.quadrature.GaussLegendre(mp.mp).calc_nodes(4, mp.mp.prec)
Function = Callable[[mp.mpf], mp.mpf]


def log_density(law: str, nu: mp.mpf, shape: mp.mpf, r: int) -> Function:
    """The density of ln t, for t = texture * Gamma(shape, r)."""
    if law == "gaussian":
        constant = 1 / mp.gamma(shape)
        return lambda t: constant * (t / r) ** shape * mp.exp(-t / r)
    constant, scale = 1 / mp.beta(shape, nu / 2), r * nu / 2
    return lambda t: constant * (t / scale) ** shape * (1 + t / scale) ** (-shape - nu / 2)


def weight(name: str, tuning: mp.mpf, m: int, r: int) -> tuple[Function, Function, list[mp.mpf]]:
    """psi, its derivative and its kinks."""
    if name == "student":
        shift = r * tuning / 2
        return (
            lambda t: (m + shift) * t / (t + shift),
            lambda t: (m + shift) * shift / (t + shift) ** 2,
            [],
        )
    shape, start = mp.mpf(m) / r, stats.gamma(m / r).ppf(float(tuning))
    clip = r * mp.findroot(lambda x: mp.gammainc(shape, 0, x, regularized=True) - tuning, start)
    beta = mp.gammainc(shape + 1, 0, clip / r, regularized=True) + clip * (1 - tuning) / m
    return lambda t: min(t, clip) / beta, lambda t: (t < clip) / beta, [clip]


def coefficients(r: int, m: int, name: str, tuning: str, law: str, nu: str) -> list[mp.mpf]:
    psi, derivative, kinks = weight(name, mp.mpf(tuning), m, r)
    plain, raised = (
        log_density(law, mp.mpf(nu or 0), mp.mpf(m) / r + extra, r) for extra in (0, 1)
    )
    width = min(1, 2 * (r / m + (2 / float(nu) if nu else 0)) ** 0.5)
    breaks = {mp.log(m)}
    for step in (-width, width):
        at = mp.log(m)
        while plain(mp.exp(at)) > 1e-26:
            at, step = at + step, step * 1.25
            breaks.add(at)

    @cache
    def panel(low: mp.mpf, high: mp.mpf, density: Function) -> list[tuple[mp.mpf, mp.mpf]]:
        nodes = [
            (mp.exp((low + high + x * (high - low)) / 2), w * (high - low) / 2) for x, w in RULE
        ]
        return [(t, w * density(t)) for t, w in nodes]

    def mean(f: Function, density: Function = plain) -> mp.mpf:
        points = sorted(breaks | {mp.log(kink / sigma) for kink in kinks})
        return mp.fsum(
            w * f(sigma * t) for ends in pairwise(points) for t, w in panel(*ends, density)
        )

    sigma, step = mp.mpf(1), 1
    while abs(step) > 1e-19:
        d = mean(lambda t: t * derivative(t))
        step = (m - mean(psi)) / d
        sigma *= mp.exp(max(-2, min(2, step)))
    a, b, c = mean(lambda t: psi(t) ** 2), m * mean(psi, raised), m * m + r * d
    theta1, gamma1 = a * m * (m + r) / c**2, b / c
    theta2, gamma2 = (a - m * m) / d**2 - r * theta1 / m, (b - m * m) / (m * d) - r * gamma1 / m
    sigma1, sigma2 = theta1 - 2 * gamma1 + 1, theta2 - 2 * gamma2
    return [sigma, a, b, c, theta1, theta2, sigma1, sigma2, r * sigma1 + sigma2]


def rows() -> Iterator[str]:
    yield Path(__file__).with_name("coefficients.csv").read_text().splitlines()[0]
    estimators = [("student", "0.5"), ("student", "1000"), ("huber", "0.95")]
    laws = [("gaussian", ""), ("student", "0.5"), ("student", "1000")]
    for (field, r), m, estimator, law in product(
        [("complex", 1), ("real", 2)], [1, 1000], estimators, laws
    ):
        values = [mp.nstr(value, 15) for value in coefficients(r, m, *estimator, *law)]
        yield ",".join([field, str(m), *estimator, *law, "texture", *values])


Path(__file__).with_name("extremes.csv").write_text("\n".join(rows()) + "\n")
