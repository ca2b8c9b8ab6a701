"""Anomalies and targets in an image or a series."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._boundary.data import Floats, Indices, as_labels, as_values
from ._boundary.job import Progress, job
from ._boundary.notices import warn_of
from ._boundary.options import Missing, whole
from ._boundary.stored import Attributes
from ._boundary.tables import as_scene
from ._report import Findings
from ._scenes.scanning import Scanning, ScanOptions
from ._scenes.steps import as_chunk, per_pixel


class Status(IntEnum):
    """What became of a pixel."""

    SCORED = 0
    MASKED = 1
    MISSING = 2
    FILL = 3
    UNFITTED = 4


class Evaluation(NamedTuple):
    """A scan against the truth. Pixels without a p-value count only among the `targets`."""

    auc: float
    targets: int
    detected: int
    background: int
    false_alarms: int
    false_alarm_rate: float


class Object(NamedTuple):
    """Flagged pixels that touch: their mean position, their number, and the strongest of them."""

    centre: tuple[float, ...]
    area: int
    peak: tuple[int, ...]
    p_value: float


class ObjectEvaluation(NamedTuple):
    """Objects against the truth's. `ranks` has the place, from 1, of each detected one's best."""

    targets: int
    detected: int
    ranks: list[int]
    false_alarms: int


def _add_findings(attributes: Attributes) -> None:
    """Version 1 of `Scan` had no correction and no self-check."""
    attributes.update(cutoff=attributes["pfa"], relative_error=np.nan, tail_rates=[], groups=[])
    attributes.update(self_check="the scan was made without a self-check", amplitude=None)


@dataclass(eq=False, kw_only=True)
class Scan(Findings):
    """The maps of a scan, each in the shape of the scene without its bands, and its `Findings`.

    Those of an xarray scene are `DataArray`s on its coordinates.

    Attributes
    ----------
    score, p_value : ndarray
        NaN where there is none. With `each_signature` they have a last axis for the signatures.
    amplitude : ndarray or None
        The multiple of the signature that a pixel holds, or its modulus for complex data.
    status : ndarray
        A `Status` for each pixel.
    signature : ndarray or None
        For a bank, the index of the signature that matches best.
    pfa : float
        The false-alarm rate.
    """

    score: Floats = field(repr=False)
    p_value: Floats = field(repr=False)
    amplitude: Floats | None = field(repr=False)
    status: NDArray[np.uint8] = field(repr=False)
    signature: NDArray[np.uint16] | None = field(repr=False)
    pfa: float

    _migrations = (_add_findings,)

    @property
    def detections(self) -> Indices:
        """One row of indices for each flagged pixel, the smallest p-value first."""
        p_value = np.asarray(self.p_value)
        flagged = p_value <= self.cutoff
        return np.argwhere(flagged)[np.argsort(p_value[flagged], kind="stable")]

    @cached_property
    def objects(self) -> list[Object]:
        """The flagged pixels that touch at a side or a corner, the smallest p-value first."""
        found = _native.objects(np.ascontiguousarray(self.p_value), self.cutoff)
        return [
            Object(tuple(o["centre"]), o["area"], tuple(o["peak"]), o["p_value"]) for o in found
        ]

    def evaluate(self, truth: ArrayLike, halo: int = 0) -> Evaluation:
        """Against a map in which 0 is background, NaN is unknown, and all else is a target.

        The background within `halo` pixels of a target is unknown too.
        """
        return Evaluation(**self._evaluations(truth, halo)[0])

    def evaluate_objects(self, truth: ArrayLike, halo: int = 0) -> ObjectEvaluation:
        """The same by object. One within `halo` pixels of a target finds it."""
        return ObjectEvaluation(**self._evaluations(truth, halo)[1])

    def _evaluations(self, truth: ArrayLike, halo: int) -> tuple[_native.Fields, _native.Fields]:
        labels = per_pixel("truth", as_values(truth), self.p_value.shape)
        p_value, known = (np.ascontiguousarray(own, np.float64) for own in (self.p_value, labels))
        return _native.evaluate(p_value, known, self.cutoff, whole("halo", halo))


def scan(
    cube: ArrayLike,
    estimator: str | None = None,
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    train: ArrayLike | None = None,
    background: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    by: ArrayLike | None = None,
    missing: Missing = "use",
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[ScanOptions],
) -> Scan:
    """Scores each pixel against its background, and gives it a p-value.

    With no options, anomalies are sought against the whole scene and a few windows at once. An
    estimator, a window, components, a target, a law or clean data gives a single background.

    Parameters
    ----------
    cube : (rows, columns, bands) or (cells, variables) array
        An image or a series. A memory-mapped one is read piece by piece. In an xarray, the names of
        the dimensions say which holds the bands.
    estimator : str, default "tyler" for a single background
        With the options of `fit`. For windows, `tol` is 1e-4 by default.
    window, guard : int or (int, int), optional
        The full, odd widths of each pixel's background, and of the part that is left out of it.
        By default the background is the whole scene, and the guard is the pixel alone.
    components : int, optional
        Work in this many of the scene's leading principal components.
    target : (bands,) or (signatures, bands) array, optional
        What to look for. Without one, the score is the squared distance: the RX detector.
    target_wavelengths, wavelengths, bandwidths : array, optional
        Resamples the target from the first to the scene's bands, which may have their full widths.
    doppler : float or list, optional
        Steer to these frequencies, in cycles a pulse.
    doppler_bins : int, optional
        Search all frequencies, in this many cells around ``np.fft.fftfreq(doppler_bins)``.
    spatial : float or list, optional
        Steer the channels of (cells, pulses, channels) too, in cycles a channel.
    block : int, optional
        Cut (pulses,) or (pulses, range) into bursts. A window's single width is then along range.
    each_signature : bool
        Score every signature in every cell, as in a range–Doppler map.
    target_kind : {"spectrum", "direction"}
        A pixel full of the target (the default for real data), or what the target adds.
    statistic : {"anmf", "ace", "amf", "kelly"}, default "anmf"
    pfa : float, default 0.01
    law, correction, groups, keep_repeats
        As in `OutlierDetector`.
    train : array, optional
        A clean scene with the same bands, to fit the background to and to learn the law from.
    background : array of bool, optional
        True at the pixels that serve as `train` does.
    calibration : array, optional
        A clean scene with the same bands, for conformal p-values that hold under any law.
    seed : int, default 0
        For the simulations that calibrate.
    mask : array of bool, optional
        False where there is no data.
    nodata : number or list, optional
        A pixel that holds only such values is masked, and in any other they are missing.
    missing : {"use", "drop"}
        A pixel with missing bands is scored on its others, or is left out.
    by : array, optional
        A label for each pixel, whose background is then the pixels with that label.
    n_jobs, progress
        As in `fit`.

    Examples
    --------
    >>> cube = mest.sample((40, 50), 6, law="student:5", correlation=0.9, seed=0)
    >>> cube[12, 30, 0] += 40
    >>> mest.scan(cube, window=11, guard=3).detections[0]
    array([12, 30])
    """
    may_combine = calibration is None and by is None
    values, grid = as_scene(cube)
    mask, background, by = map(grid.aligned, (mask, background, by))
    steps = Scanning(values, estimator, options, may_combine=may_combine)
    has_data = None if mask is None else per_pixel("mask", as_values(mask), steps.shape)
    chunk = as_chunk(steps.cube, has_data, nodata, missing)
    if background is not None:
        marks = per_pixel("background", as_values(background), steps.shape)
        chunk["background"] = np.ascontiguousarray(np.abs(marks) > 0)
    if by is not None:
        names, labels = as_labels(by)
        chunk["labels"] = np.ascontiguousarray(per_pixel("by", labels, steps.shape))
    training, clean = (steps.clean(other, nodata, missing) for other in (train, calibration))
    preparation = steps.scanner.prepare_whole(chunk, training, job(n_jobs))
    if by is not None:
        preparation, notices = preparation.by_labels(chunk, names, job(n_jobs))
        warn_of(notices, noun="pixel")
    maps = preparation.score(chunk, 0, steps.shape[0], job(n_jobs, progress))
    return Scan(**grid.label(steps.finish(preparation, [maps], clean, job(n_jobs))))
