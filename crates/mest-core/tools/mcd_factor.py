"""Fits the terms of MCD's small-sample factor to simulations, and prints them for small_sample.rs.

It takes only the rows that each fit keeps, so the present factor plays no part. Run it again when
the search or the reweighting changes.
"""

import itertools

import mest
import numpy as np
from scipy.stats import gamma

TERMS = 14
#: Simulated numbers for each case, which gives a standard error near 0.4%.
NUMBERS = 200_000
#: The weight of tables too small to be of use, beside the others'.
TINY_WEIGHT = 0.3


def cases():
    for dim, parts, located in itertools.product([1, 2, 3, 4, 6, 10, 16, 30, 50], [1, 2], [0, 1]):
        steps = [
            (1, 2),
            (1, 3),
            (1, 5),
            (2, 3),
            (3, 4),
            (4, 7),
            (7, 6),
            (10, 11),
            (20, 20),
            (70, 91),
        ]
        for count in sorted({times * dim + more for times, more in steps}):
            least = (count + dim + 1) // 2
            for subset in sorted({max(least, int(share * count)) for share in (0, 0.7, 0.9)}):
                yield dim, parts, located, count, subset


def mean_variance(rng, dim, parts, located, count, subset):
    """Of standard Gaussian tables, with the factor for large samples alone."""
    x = rng.standard_normal((max(4, NUMBERS // (count * dim * parts)), count, dim * parts))
    x = x if parts == 1 else x.view(complex) / np.sqrt(2)
    options = {"assume_centered": not located, "support_fraction": (subset + 0.5) / count}
    kept = mest.fit(x, "mcd", per_sample=True, n_jobs=1, **options).weights > 0
    shares = (kept / kept.sum(1, keepdims=True))[..., None]
    x = x - located * (shares * x).sum(1, keepdims=True)
    level, shape = max(0.975, subset / count), dim * parts / 2
    consistency = level / gamma.cdf(gamma.ppf(level, shape), shape + 1)
    return (shares * abs(x) ** 2).sum(1).mean() * consistency


def choose_terms(columns, wanted):
    """Greedily, and after each new term with the best replacement for every earlier one."""

    def best_beside(chosen):
        basis = np.linalg.qr(columns[:, chosen])[0]
        rest = columns - basis @ (basis.T @ columns)
        return int(np.argmax((rest.T @ wanted) ** 2 / ((rest**2).sum(0) + 1e-3)))

    chosen = []
    while len(chosen) < TERMS:
        chosen.append(best_beside(chosen))
        for i in 3 * list(range(len(chosen))):
            chosen[i] = best_beside(chosen[:i] + chosen[i + 1 :])
    return sorted(chosen)


def main():
    rng, grid = np.random.default_rng(0), list(cases())
    variances = np.array([mean_variance(rng, *case) for case in grid])
    dim, parts, located, count, subset = np.array(grid, float).T
    wanted = -np.log(variances * count / (count - located))
    crowding = (dim + 12 / parts) / (subset + 12 / parts)
    variables = np.array([crowding, dim**-0.5, 2 * (1 - subset / count), located, parts - 1]).T
    powers = list(itertools.product(range(1, 7), range(1, 5), range(3), range(2), range(2)))
    columns = np.array([(variables**power).prod(1) for power in powers]).T
    is_tiny = count < 2 * dim + 5
    weights = np.where(is_tiny, TINY_WEIGHT, 1)
    weighted = columns * weights[:, None]
    chosen = choose_terms(weighted, wanted * weights)
    coefficients = np.linalg.lstsq(weighted[:, chosen], wanted * weights)[0].round(4)
    for coefficient, term in zip(coefficients, chosen, strict=True):
        print(f"    ({coefficient}, {list(powers[term])}),")
    errors = np.expm1(columns[:, chosen] @ coefficients - wanted)
    for name, own in [("K ≥ 2m + 5", errors[~is_tiny]), ("fewer", errors[is_tiny])]:
        rms, worst = np.sqrt(np.mean(own**2)), abs(own).max()
        print(f"{name}: {len(own)} cases, off by {rms:.1%} (root mean square), at most {worst:.1%}")


if __name__ == "__main__":
    main()
