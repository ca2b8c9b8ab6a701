"""Change: its accuracy on public pairs, and its rates on simulated dates."""

import os
from collections.abc import Iterator
from pathlib import Path

import mest
import numpy as np
from scipy import ndimage, stats

from .harness import Array, Table
from .scenes import ratios

RATES = (1e-2, 1e-3)


def public_pairs(folder: Path) -> Table:
    table = Table(["Pair", "Options", "AUC", "Changed pixels found", "Unchanged ones flagged"])
    labels, bern = np.load(folder / "taizhou_truth.npz"), np.load(folder / "bern.npz")
    truth = np.where(labels["changed"] | labels["unchanged"], labels["changed"], np.nan)
    taizhou = [np.fromfile(folder / f"taizhou_{year}.img", np.uint8) for year in (2000, 2003)]
    taizhou = [date.reshape(6, 400, 400).transpose(1, 2, 0) for date in taizhou]
    for name, dates, known in [
        ("Taizhou, Landsat", taizhou, truth),
        ("Bern, ERS-2", [bern["before"], bern["after"]], bern["changed"]),
    ]:
        for window in (None, 3):
            own = mest.change(dates, window=window).evaluate(known)
            shares = (own.detected / own.targets, own.false_alarm_rate)
            options = f"`--window {window}`" if window else "None"
            table.add(name, options, f"{own.auc:.3f}", *(f"{share:.1%}" for share in shares))
    return table


def gaussian_test(dates: Array, width: int) -> Array:
    """The p-values of the omnibus test of Conradsen, Nielsen and Skriver, away from the borders."""
    count, looks, dim, reach = len(dates), width * width, dates.shape[-1], width // 2
    products = dates[..., None] * dates[..., None, :].conj()
    means = ndimage.uniform_filter(products, width, axes=(1, 2))[:, reach:-reach, reach:-reach]
    ln_ratio = looks * (np.linalg.slogdet(means)[1] - np.linalg.slogdet(means.mean(0))[1]).sum(0)
    rho = 1 - (2 * dim**2 - 1) / (6 * (count - 1) * dim) * (count - 1 / count) / looks
    return np.asarray(stats.chi2.sf(-2 * rho * ln_ratio, (count - 1) * dim**2))


def polarimetric() -> Table:
    table = Table(["Clutter", "Channels", "Dates", "Window", "mest", "The Gaussian test"])
    rng, side = np.random.default_rng(0), 800
    for clutter, dim, count, width in [
        ("Gaussian", 3, 2, 7),
        ("K(0.5), kept", 3, 2, 7),
        ("K(0.5), anew", 3, 2, 7),
        ("K(0.5), kept", 3, 2, 3),
        ("K(0.5), kept", 3, 5, 5),
        ("K(0.5), kept", 4, 2, 5),
        ("K(0.5), anew", 1, 2, 7),
        ("K(0.5), anew", 1, 2, 3),
        ("K(0.5), kept, oversampled", 3, 2, 7),
    ]:
        seed = int(rng.integers(2**32))
        dates = mest.sample((count, side, side), dim, field="complex", correlation=0.6, seed=seed)
        if "oversampled" in clutter:
            dates = ndimage.uniform_filter(dates, 2, axes=(1, 2))
        if clutter != "Gaussian":
            dates *= np.sqrt(rng.gamma(0.5, 2, (count if "anew" in clutter else 1, side, side, 1)))
        found = (mest.change(dates, window=width).p_value, gaussian_test(dates, width))
        table.add(clutter, dim, count, width, *(ratios(own, RATES) for own in found))
    return table


def real_dates(kind: str, side: int, rng: np.random.Generator, changed: int) -> list[Array]:
    """Two dates, of which the first rows change."""
    if "looks" in kind:
        looks = int(kind.split()[1])
        dates = rng.gamma(looks, size=(2, side, side, 2)) * rng.gamma(0.5, size=(side, side, 1))
        dates[1, :changed] *= 4
        return list(dates)
    before, jump = rng.normal(size=(2, side, side, 6))
    if kind.endswith("uniform"):
        noise = rng.uniform(-1.7, 1.7, before.shape)
    elif kind.endswith("skewed"):
        noise = rng.exponential(size=before.shape)
    elif "smooth" in kind:
        noise = ndimage.uniform_filter(rng.normal(size=before.shape), 3, axes=(0, 1)) * 3
    elif "patchy" in kind:
        noise = (
            rng.normal(size=before.shape) * np.where(np.arange(side) % 60 < 30, 0.8, 1.2)[:, None]
        )
    else:
        noise = mest.sample((side, side), 6, law=kind.split()[1], seed=int(rng.integers(2**32)))
    noise[:changed] += 4 * jump[:changed]
    return [before, before + 0.2 * noise]


def learnt_laws() -> Table:
    shares, rng = (0, 0.1, 0.4), np.random.default_rng(1)
    table = Table(["Dates", "Side", *(f"{share:.0%} changed" for share in shares)])
    optical = ("gaussian", "student:5", "k:1", "uniform", "skewed", "smooth", "patchy")
    for kind in [*(f"Optical, {own}" for own in optical), "SAR, 1 looks", "SAR, 5 looks"]:
        for side, scenes in [(60, 60), (300, 8)]:
            cells = []
            for changed in (int(share * side) for share in shares):
                found = [mest.change(real_dates(kind, side, rng, changed)) for _ in range(scenes)]
                p_values = np.stack([own.p_value for own in found])
                cells.append(ratios(p_values[:, changed + 4 :], RATES))
                if changed:
                    cells[-1] += f" ({np.mean(p_values[:, : changed - 3] <= 0.01):.0%})"
            table.add(kind.replace("1 looks", "1 look"), side, *cells)
    return table


def run() -> Iterator[Table]:
    yield public_pairs(Path(os.environ["MEST_TEST_DATA"], "change"))
    yield polarimetric()
    yield learnt_laws()
