"""Scans: their accuracy on public scenes, and their rates on simulated and sea clutter."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path

import mest
import numpy as np
from scipy.io import loadmat, whosmat

from .harness import Array, Table

RATES = (1e-2, 1e-3, 1e-4)
LAWS = ("gaussian", "student:3", "student:8", "k:0.5", "k:2")
# Each side, with the number of scenes.
SIDES = {20: 200, 60: 100, 200: 12, 600: 2}
SEA_CLUTTER = ("radar/ipix_lo", "radar/ipix_40_clutter", "complex/ipix_dartmouth_hi")
PULSES = 16


def ratios(p_values: Array, rates: tuple[float, ...] = RATES) -> str:
    return " / ".join(f"{np.mean(p_values <= rate) / rate:.2f}" for rate in rates)


def public_scenes(folder: Path) -> Table:
    table = Table(["Scene", "AUC", "Targets found", "1e-2", "1e-3", "AUC of Tyler's alone"])
    figures = []
    for path in sorted(folder.glob("scenes/*.mat"), key=lambda path: path.name.lower()):
        if "map" not in [name for name, *_ in whosmat(path)]:
            continue
        cube, truth = (loadmat(path)[key] for key in ("data", "map"))
        found, single = mest.scan(cube), mest.scan(cube, "tyler")
        own, clean = found.evaluate(truth), found.p_value[truth == 0]
        rates = [np.mean(clean <= rate) / rate for rate in RATES[:2]]
        row = [own.auc, own.detected / own.targets, *rates, single.evaluate(truth).auc]
        figures.append((path.stem, row))
    for name, row in [*figures, ("**Mean**", np.mean([row for _, row in figures], 0).tolist())]:
        digits = zip(row, (3, 2, 2, 2, 3), strict=True)
        table.add(name, *(f"{value:.{count}f}" for value, count in digits))
    return table


def simulated_scenes() -> Table:
    table = Table(["Pixels", "Scenes", *LAWS])
    for side, count in SIDES.items():
        # As far as a scene has a pixel to count.
        rates = tuple(rate for rate in RATES if side * side * rate >= 1)
        cells = []
        for law in LAWS:
            cubes = (
                mest.sample((side, side), 6, law=law, correlation=0.8, seed=seed)
                for seed in range(count)
            )
            cells.append(ratios(np.array([mest.scan(cube).p_value for cube in cubes]), rates))
        table.add(f"{side} × {side}", count, *cells)
    return table


def sea_clutter(folder: Path) -> Table:
    table = Table(["Record", "1e-2 / 1e-3 / 1e-4", "40 dB targets found at 1e-4"])
    rng, all_p_values = np.random.default_rng(0), []

    def p_values(cells: Array) -> Array:
        return mest.scan(
            cells, window=69, guard=5, doppler_bins=PULSES, assume_centered=True, pfa=1e-4
        ).p_value

    for name in SEA_CLUTTER:
        cells = np.load(folder / f"{name}.npy").reshape(-1, PULSES).astype(complex)
        all_p_values.append(p_values(cells))
        hit, size = np.arange(50, len(cells), 100), 100 * np.sqrt(np.mean(abs(cells) ** 2) / PULSES)
        cells[hit] += size * mest.doppler_steering(PULSES, rng.uniform(-0.5, 0.5, len(hit)))
        found = np.sum(p_values(cells)[hit] <= 1e-4)
        table.add(Path(name).name, ratios(all_p_values[-1]), f"{found} of {len(hit)}")
    table.add("**All**", ratios(np.concatenate(all_p_values)), "")
    return table


def run() -> Iterator[Table]:
    warnings.simplefilter("ignore", mest.DataWarning)
    folder = Path(os.environ["MEST_TEST_DATA"])
    yield public_scenes(folder)
    yield simulated_scenes()
    yield sea_clutter(folder)
