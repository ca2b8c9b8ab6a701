"""Coefficients against SciPy's quadrature, and trials and samples against NumPy."""

import functools
import math
from collections.abc import Callable, Iterable

import mest
import numpy as np
from scipy import integrate, optimize, special

from .harness import Array, Table, duration, heavy_tailed, ratio, seconds

DIM, SAMPLES, NU, Q = 10, 100, 3.0, 0.95


def scipy_sigma1() -> float:
    """Huber's σ₁ on complex t(ν) data, with one plain integrand for each moment."""
    cut = special.gammaincinv(DIM, Q)
    beta = special.gammainc(DIM + 1, cut) + cut * (1 - Q) / DIM

    def mean(f: Callable[[float], float], sigma: float, shape: int = DIM) -> float:
        constant = -special.betaln(shape, NU / 2) - shape * math.log(NU / 2)

        def integrand(t: float) -> float:
            exponent = (shape - 1) * math.log(t) - (shape + NU / 2) * math.log1p(2 * t / NU)
            return f(sigma * t) * math.exp(constant + exponent)

        spans = [(0, cut / sigma), (cut / sigma, math.inf)]
        return float(sum(integrate.quad(integrand, *span, epsrel=1e-9)[0] for span in spans))

    def psi(t: float) -> float:
        return float(min(t, cut) / beta)

    sigma = optimize.brentq(lambda sigma: mean(psi, sigma) - DIM, 0.1, 10, rtol=1e-10)
    a, b = mean(lambda t: psi(t) ** 2, sigma), DIM * mean(psi, sigma, DIM + 1)
    c = DIM**2 + mean(lambda t: t / beta * (t < cut), sigma)
    return a * DIM * (DIM + 1) / c**2 - 2 * b / c + 1


def numpy_trials(count: int, field: str) -> Array:
    """Draws, fits by Tyler's iteration to 1e-9, and subtracts the SCM of the cores."""
    rng, shape = np.random.default_rng(0), (count, SAMPLES, DIM)
    cores: Array = rng.standard_normal(shape)
    if field == "complex":
        cores = (cores + 1j * rng.standard_normal(shape)) / math.sqrt(2)
    white = cores * np.sqrt(NU / rng.chisquare(NU, (count, SAMPLES, 1)))
    factor: Array = np.eye(DIM)
    while True:
        weights = DIM / SAMPLES / np.einsum("nki,nki->nk", white, white.conj()).real
        moments = (white * weights[..., None]).mT @ white.conj()
        if np.linalg.norm(moments - np.eye(DIM), axis=(1, 2)).max() < 1e-9 * math.sqrt(DIM):
            return np.asarray(factor @ factor.conj().mT - cores.mT @ cores.conj() / SAMPLES)
        step = np.linalg.cholesky(moments)
        factor, white = factor @ step, white @ np.linalg.inv(step).mT


def run() -> Iterable[Table]:
    table, law = Table(["Job", "Peer", "Its time", "mest", "Speed-up"]), f"student:{NU}"

    def add(job: str, peer: str, calls: list[Callable[[], object]], count: int = 1) -> None:
        theirs, ours = (seconds(call) / count for call in calls)
        table.add(job, peer, duration(theirs), duration(ours), ratio(theirs / ours))

    theory = functools.partial(mest.coefficients, "huber", field="complex", dim=DIM, law=law)
    np.testing.assert_allclose(theory().sigma1, scipy_sigma1(), rtol=1e-8)
    add("Huber's coefficients under t(3)", "SciPy's `quad`", [scipy_sigma1, theory])
    for field in ("real", "complex"):
        study = functools.partial(mest.simulate, field=field, dim=DIM, samples=SAMPLES, law=law)
        ours = functools.partial(study, trials=500, assume_centered=True, n_jobs=1)
        theirs = functools.partial(numpy_trials, 500, field)
        add(f"A {field} trial at 10 × 100", "NumPy, batched", [theirs, ours], 500)
        draw = functools.partial(mest.sample, 100_000, DIM, law=law, field=field, correlation=0.7)
        plain = functools.partial(heavy_tailed, (100_000, DIM), field)
        job = f"A {field} t(3) sample of 10 variables"
        add(job, "NumPy", [plain, functools.partial(draw, n_jobs=1)], 100_000)
    yield table
