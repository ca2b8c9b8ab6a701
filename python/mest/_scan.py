"""Anomalies and targets in an image or a series."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._boundary.data import Floats, Indices, Values, as_labels, as_values, blank_out, is_marked
from ._boundary.errors import MestError
from ._boundary.job import Job, Progress, job
from ._boundary.notices import warn_of
from ._boundary.options import EstimatorOptions, Missing, whole, with_estimator
from ._boundary.stored import Attributes
from ._report import Findings

Widths = int | tuple[int, int]

_POLICY = {"law": "auto", "pfa": 0.01, "correction": "none", "groups": "auto", "seed": 0}


class ScanOptions(EstimatorOptions, total=False):
    """As in `mest.scan`."""

    window: Widths | None
    guard: Widths | None
    components: int | None
    target: ArrayLike | None
    target_kind: Literal["spectrum", "direction"] | None
    statistic: Literal["anmf", "ace", "amf", "kelly"] | None
    pfa: float
    law: str
    correction: Literal["none", "fwer", "fdr"]
    groups: Literal["auto", "flag"]
    keep_repeats: bool
    seed: int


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


def _add_findings(attributes: Attributes) -> None:
    """Version 1 of `Scan` had no correction and no self-check."""
    attributes.update(cutoff=attributes["pfa"], relative_error=np.nan, tail_rates=[], groups=[])
    attributes.update(self_check="the scan was made without a self-check")


@dataclass(eq=False, kw_only=True)
class Scan(Findings):
    """The maps of a scan, each in the shape of the scene without its bands, and its `Findings`.

    Attributes
    ----------
    score, p_value : ndarray
        NaN where there is none.
    status : ndarray
        A `Status` for each pixel.
    signature : ndarray or None
        For a bank, the index of the signature that matches best.
    pfa : float
        The false-alarm rate.
    """

    score: Floats = field(repr=False)
    p_value: Floats = field(repr=False)
    status: NDArray[np.uint8] = field(repr=False)
    signature: NDArray[np.uint16] | None = field(repr=False)
    pfa: float

    _migrations = (_add_findings,)

    @property
    def detections(self) -> Indices:
        """One row of indices for each flagged pixel, the smallest p-value first."""
        flagged = self.p_value <= self.cutoff
        return np.argwhere(flagged)[np.argsort(self.p_value[flagged], kind="stable")]

    def evaluate(self, truth: ArrayLike) -> Evaluation:
        """Against a map in which 0 is background, NaN is unknown, and all else is a target."""
        labels = per_pixel("truth", as_values(truth), self.p_value.shape).astype(np.float64)
        return Evaluation(**_native.evaluate(self.p_value.ravel(), labels.ravel(), self.cutoff))


def scan(
    cube: ArrayLike,
    estimator: str = "tyler",
    *,
    mask: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    by: ArrayLike | None = None,
    missing: Missing = "use",
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[ScanOptions],
) -> Scan:
    """Scores each pixel against its background, and gives it a p-value.

    Parameters
    ----------
    cube : (rows, columns, bands) or (cells, variables) array
        An image or a series. A memory-mapped one is read piece by piece.
    estimator : str
        With the options of `fit`. For windows, `tol` is 1e-4 by default.
    window, guard : int or (int, int), optional
        The full, odd widths of each pixel's background, and of the part that is left out of it.
        By default the background is the whole scene, and the guard is the pixel alone.
    components : int, optional
        Work in this many of the scene's leading principal components.
    target : (bands,) or (signatures, bands) array, optional
        What to look for. Without one, the score is the squared distance: the RX detector.
    target_kind : {"spectrum", "direction"}
        A pixel full of the target (the default for real data), or what the target adds.
    statistic : {"anmf", "ace", "amf", "kelly"}, default "anmf"
    pfa : float, default 0.01
    law, correction, groups, keep_repeats
        As in `OutlierDetector`.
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
    values = as_values(cube)
    steps = Scanning(values.shape, values.dtype, estimator, options)
    has_data = None if mask is None else per_pixel("mask", as_values(mask), values.shape[:-1])
    chunk = as_chunk(values, has_data, nodata, missing)
    preparation = steps.prepare(lambda survey: [survey.take(chunk, 0)], job(n_jobs))
    if by is not None:
        names, labels = as_labels(by)
        chunk["labels"] = np.ascontiguousarray(per_pixel("by", labels, steps.shape))
        preparation, notices = preparation.by_labels(chunk, names, job(n_jobs))
        warn_of(notices, noun="pixel")
    maps = preparation.score(chunk, 0, len(values), job(n_jobs, progress))
    clean = None if calibration is None else as_chunk(as_values(calibration), None, nodata, missing)
    return steps.finish(preparation, [maps], clean, job(n_jobs))


def doppler_steering(pulses: int, frequencies: ArrayLike) -> Values:
    """One steering vector exp(2πi·f·k) in each row, for frequencies f in cycles a pulse.

    Examples
    --------
    >>> mest.doppler_steering(8, np.fft.fftfreq(16)).shape
    (16, 8)
    """
    listed = np.ravel(frequencies).tolist()
    return _native.doppler_steering(whole("pulses", pulses), listed).reshape(len(listed), pulses)


class Scanning:
    """The steps before and after the scoring, which see the whole scene."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], estimator: str, options: ScanOptions
    ) -> None:
        if len(shape) not in (2, 3):
            raise MestError(
                f"a scan takes (rows, columns, bands) or (cells, variables), not the shape {shape}"
            )
        own: dict[str, Any] = {**options}
        policy = {key: own.pop(key, default) for key, default in _POLICY.items()}
        policy["seed"] = whole("seed", policy["seed"])
        self.shape, self.bands, self.pfa = shape[:-1], shape[-1], policy["pfa"]
        shared = {key: own.pop(key) for key in EstimatorOptions.__annotations__ if key in own}
        for key in ("window", "guard"):
            if own.get(key) is not None:
                own[key] = np.broadcast_to(own[key], 2).tolist()
        signatures = self._signatures(own.pop("target", None))
        field = "complex" if dtype.kind == "c" else "real"
        self.scanner = _native.Scanner(
            field, self.bands, with_estimator(estimator, shared), policy, signatures, **own
        )

    def prepare(
        self, take: Callable[[_native.Survey], Sequence[list[Values]]], how: Job
    ) -> _native.Preparation:
        """`take` gives a survey's pixels from each chunk, and those on the scene's edge."""
        rows, columns = (*self.shape, 1)[:2]
        survey = self.scanner.first_survey((rows, columns), self.bands)
        while True:
            pixels, edge = map(_joined, zip(*take(survey), strict=True))
            denser = survey.denser(len(pixels) // self.bands)
            if denser is None:
                return self.scanner.prepare(survey, pixels, edge, how)
            survey = denser

    def finish(
        self,
        preparation: _native.Preparation,
        chunks: Sequence[_native.Fields],
        clean: _native.Fields | None,
        how: Job,
    ) -> Scan:
        failure = next(filter(None, [chunk.pop("first_failure") for chunk in chunks]), None)
        fields: _native.Fields = {key: _joined([c[key] for c in chunks]) for key in chunks[0]}
        fields |= preparation.calibrate({**fields, "first_failure": failure}, clean, how)
        del fields["samples"]
        warn_of(fields.pop("notices"), noun="pixel")
        # Each array is a map, or empty if this scan has none of its kind.
        for key, values in fields.items():
            if isinstance(values, np.ndarray):
                fields[key] = values.reshape(self.shape) if values.size else None
        return Scan(**fields, pfa=self.pfa)

    def _signatures(self, target: ArrayLike | None) -> Values | None:
        if target is None:
            return None
        signatures = np.atleast_1d(as_values(target))
        if signatures.shape == (self.bands, 1):
            signatures = signatures.T
        if signatures.shape[-1] != self.bands:
            raise MestError(
                f"target has the shape {signatures.shape}, "
                f"but its last axis needs a value for each of the {self.bands} bands"
            )
        return signatures


def as_chunk(
    values: Values, mask: Values | None, nodata: ArrayLike | None, missing: Missing
) -> _native.Fields:
    """Whole rows of a scene, with a series as an image of one column."""
    values = as_values(values)
    if values.ndim not in (2, 3):
        raise MestError(f"a scene has 2 or 3 axes, not the shape {values.shape}")
    has_data = None if mask is None else np.ascontiguousarray(np.abs(mask) > 0)
    if nodata is not None:
        # In pieces, since a scene may be larger than memory.
        pieces = np.array_split(values, 1 + values.size // 2**22)
        marked = np.concatenate([is_marked(piece, nodata).sum(-1, np.uint16) for piece in pieces])
        kept = marked < (values.shape[-1] if missing == "use" else 1)
        has_data = np.ascontiguousarray(kept if has_data is None else has_data & kept)
        if marked[has_data].any():
            values = blank_out(values, nodata)
    values = values if values.ndim == 3 else values[:, None]
    return {"values": values, "has_data": has_data, "labels": None, "missing": missing}


def per_pixel(name: str, values: Values, shape: tuple[int, ...]) -> Values:
    if values.shape != shape:
        raise MestError(f"{name} has the shape {values.shape}, but the scene's pixels {shape}")
    return values


def _joined(parts: Sequence[Values]) -> Values:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
