"""Matplotlib pictures of reports and scans. They need ``mest[plot]``.

Each draws into `ax`, or else into a new figure, and returns the axes.
"""

from __future__ import annotations

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import ArrayLike

from ._boundary.data import Floats, Values
from ._report import Report
from ._scan import Scan

_CLEAN, _FLAGGED, _ORDINARY = "#0072b2", "#d55e00", "#e2eaf0"
_MOST_QUANTILES = 2000
# A longer map is reduced by maxima, since the screen would drop single pixels.
_LONGEST_SIDE = 300
_RINGS = 10


def distances(report: Report, ax: Axes | None = None, *, times: ArrayLike | None = None) -> Axes:
    """Each row's squared distance, with the threshold: a control chart, given the rows' `times`."""
    ax = ax or pyplot.figure().gca()
    rows = np.arange(len(report.squared_distances))
    across = rows if times is None else np.asarray(times)
    _draw_rows(ax, across, report.squared_distances, np.isin(rows, report.outliers))
    ax.axhline(report.threshold, color="black", linewidth=1, label="threshold")
    ax.set(xlabel="row" if times is None else "time", ylabel="squared distance", yscale="log")
    ax.legend()
    return ax


def quantiles(report: Report, ax: Axes | None = None) -> Axes:
    """A Q–Q plot of the squared distances against their null law."""
    ax = ax or pyplot.figure().gca()
    pairs = report._null_law.quantile_pairs(report.squared_distances, _MOST_QUANTILES)
    expected, rows = pairs["expected"], pairs["rows"]
    found = report.squared_distances[rows]
    _draw_rows(ax, np.array(expected), found, np.isin(rows, report.outliers))
    ax.plot(expected, expected, color="black", linewidth=1, label="the law")
    ax.set(xlabel="expected under the law", ylabel="squared distance", xscale="log", yscale="log")
    ax.legend()
    return ax


def cell_map(p_values: Floats, ax: Axes | None = None, *, pfa: float = 0.01) -> Axes:
    """The result of `cell_p_values`. Cells beyond the rate are coloured, and missing ones white."""
    ax = ax or pyplot.figure().gca()
    surprise, bar = -np.log10(np.maximum(p_values, np.finfo(float).tiny)), -np.log10(pfa)
    colours = LinearSegmentedColormap.from_list("cells", ["#f3cfb3", _FLAGGED])
    shades = colours.with_extremes(under=_ORDINARY, bad="white")
    image = ax.imshow(
        surprise, shades, vmin=bar - 1e-9, vmax=bar + 3, aspect="auto", interpolation="nearest"
    )
    ax.figure.colorbar(image, ax=ax, label="−log₁₀ of the p-value", extend="both")
    ax.set(xlabel="column", ylabel="row")
    return ax


def scan_map(scan: Scan, ax: Axes | None = None) -> Axes:
    """The p-values of an image or a series, with the strongest objects marked."""
    ax = ax or pyplot.figure().gca()
    p_value = np.asarray(scan.p_value)
    surprise = -np.log10(np.maximum(p_value, np.finfo(float).tiny))
    label, bar = "−log₁₀ of the p-value", -np.log10(scan.cutoff)
    if surprise.ndim == 1:
        _draw_rows(ax, np.arange(len(surprise), dtype=float), surprise, p_value <= scan.cutoff)
        ax.axhline(bar, color="black", linewidth=1, label="threshold")
        ax.set(xlabel="cell", ylabel=label)
        ax.legend()
        return ax
    height, width = surprise.shape[:2]
    surprise = np.fmax.reduce(surprise.reshape(height, width, -1), axis=-1)
    for axis, length in enumerate((height, width)):
        surprise = np.fmax.reduceat(surprise, range(0, length, -(-length // _LONGEST_SIDE)), axis)
    shades = LinearSegmentedColormap.from_list(
        "scan", [(0, "white"), (0.499, _CLEAN), (0.5, "#f3cfb3"), (1, _FLAGGED)]
    )
    image = ax.imshow(
        surprise, shades.with_extremes(bad="grey"), vmin=0, vmax=2 * bar, interpolation="nearest",
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
        aspect="equal" if 0.25 <= height / width <= 4 else "auto",
    )  # fmt: skip
    ax.figure.colorbar(image, ax=ax, label=f"{label}, flagged from {bar:.3g}", extend="max")
    rows, columns = np.reshape([own.peak[:2] for own in scan.objects[:_RINGS]], (-1, 2)).T
    ax.scatter(
        columns, rows, s=120, facecolors="none", edgecolors="black", label="strongest objects"
    )
    ax.set(xlabel="column" if scan.status.ndim == 2 else "signature", ylabel="row")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
    return ax


def _draw_rows(ax: Axes, x: Values, y: Floats, flagged: np.typing.NDArray[np.bool_]) -> None:
    ax.plot(x[~flagged], y[~flagged], ".", color=_CLEAN, markersize=4, label="not flagged")
    ax.plot(x[flagged], y[flagged], "o", color=_FLAGGED, markersize=4, label="flagged")
