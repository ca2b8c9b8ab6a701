"""Writes tails.csv and radial.csv beside this file, from mpmath at 40 digits."""

from collections.abc import Iterator
from pathlib import Path

import mpmath as mp
from scipy import stats

mp.mp.dps = 40
RATES = [1 - 1e-6, 0.5, 1e-2, 1e-7, 1e-14]


def beta_prime_tail(a: float, b: float, x: mp.mpf) -> mp.mpf:
    """One minus the hypergeometric series of the lower tail, or that of the upper."""
    a, b, z = mp.mpf(a), mp.mpf(b), x / (1 + x)
    front = z**a * (1 + x) ** -b / mp.beta(a, b)
    if z < 0.5:
        return 1 - front / a * mp.hyp2f1(a + b, 1, a + 1, z, maxterms=10**6)
    return front / b * mp.hyp2f1(a + b, 1, b + 1, 1 / (1 + x), maxterms=10**6)


def tail_rows() -> Iterator[str]:
    yield "law,a,b,x,upper_tail"
    for a in [0.05, 0.5, 3, 150, 2000]:
        for x in stats.gamma(a).isf(RATES):
            yield f"gamma,{a},,{x},{float(mp.gammainc(a, x, regularized=True))}"
    for a in [0.5, 10, 1000]:
        for b in [0.25, 1, 91, 3e5, 1e8]:
            for rate in RATES:
                x = stats.gamma(a).isf(rate) / b if b > 1e4 else 1 / stats.betaprime(b, a).ppf(rate)
                yield f"beta_prime,{a},{b},{x},{float(beta_prime_tail(a, b, mp.mpf(x)))}"
    for a, b, x in [(2e5, 3e5, 0.401), (2e5, 3e5, 0.405), (5, 45, 0.5), (0.5, 1e8, 2e-7)]:
        yield f"beta,{a},{b},{x},{float(beta_prime_tail(a, b, mp.mpf(x) / (1 - mp.mpf(x))))}"


def radial_law(law: str, value: float, m: int, r: int, t: mp.mpf) -> tuple[mp.mpf, mp.mpf]:
    """The density and the upper tail of the squared radius, for a whole m/r."""
    a, p = m // r, mp.mpf(value)
    if law == "student":
        x = t / (r * p / 2)
        return x**a / (1 + x) ** (a + p / 2) / mp.beta(a, p / 2) / t, beta_prime_tail(a, p / 2, x)
    if law == "k":

        def term(order: int) -> mp.mpf:
            y = p * t / r
            return 2 * y ** ((order + p) / 2) * mp.besselk(p - order, 2 * mp.sqrt(y)) / mp.gamma(p)

        return term(a) / mp.gamma(a) / t, mp.fsum(term(j) / mp.factorial(j) for j in range(a))
    x = (t * mp.gamma((a + 1) / p) / mp.gamma(a / p) / m) ** p
    density = p * x ** (a / p) * mp.exp(-x) / mp.gamma(a / p) / t
    return density, mp.gammainc(a / p, x, regularized=True)


def radial_rows() -> Iterator[str]:
    yield "law,field,m,t,ln_density,upper_tail"
    laws = {"student": [0.5, 182], "k": [0.1, 0.7, 40.5], "generalised-gaussian": [0.3, 2]}
    for law, values in laws.items():
        for value in values:
            for field, m, r in [("complex", 1, 1), ("complex", 10, 1), ("real", 60, 2)]:
                for ratio in [1e-3, 0.9, 3, 40]:
                    density, tail = radial_law(law, value, m, r, mp.mpf(m * ratio))
                    if tail > 1e-100:
                        case = f"{law}:{value},{field},{m},{m * ratio}"
                        yield f"{case},{float(mp.log(density))},{float(tail)}"


for name, rows in [("tails.csv", tail_rows()), ("radial.csv", radial_rows())]:
    Path(__file__).with_name(name).write_text("\n".join(rows) + "\n")
