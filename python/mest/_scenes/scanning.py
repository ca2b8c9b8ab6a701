"""A scan's options, and its steps before and after the scoring, which see the whole scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Values, as_values, blank_out, is_marked
from ._boundary.errors import MestError, warn
from ._boundary.job import Job
from ._boundary.notices import warn_of
from ._boundary.options import EstimatorOptions, Missing, whole, with_estimator
from ._signatures import as_signatures, resampled, steered

Widths = int | tuple[int, int]

_POLICY = {"law": "auto", "pfa": 0.01, "correction": "none", "groups": "auto", "seed": 0}


class ScanOptions(EstimatorOptions, total=False):
    """As in `mest.scan`."""

    window: Widths | None
    guard: Widths | None
    components: int | None
    target: ArrayLike | None
    target_wavelengths: ArrayLike | None
    wavelengths: ArrayLike | None
    bandwidths: ArrayLike | None
    doppler: ArrayLike | None
    doppler_bins: int | None
    spatial: ArrayLike | None
    block: int | None
    each_signature: bool
    target_kind: Literal["spectrum", "direction"] | None
    statistic: Literal["anmf", "ace", "amf", "kelly"] | None
    pfa: float
    law: str
    correction: Literal["none", "fwer", "fdr"]
    groups: Literal["auto", "flag"]
    keep_repeats: bool
    seed: int


class Scanning:
    """For one `cube`, which it holds as a scene, and without the bands that a target lacks."""

    def __init__(
        self, cube: Any, estimator: str | None, options: ScanOptions, *, may_combine: bool
    ) -> None:
        own: dict[str, Any] = {**options}
        policy = {key: own.pop(key, default) for key, default in _POLICY.items()}
        policy["seed"] = whole("seed", policy["seed"])
        shared = {key: own.pop(key) for key in EstimatorOptions.__annotations__ if key in own}
        doppler, bins, spatial = (
            own.pop(key, None) for key in ("doppler", "doppler_bins", "spatial")
        )
        self._block, self._is_space_time = own.pop("block", None), spatial is not None
        self._bands: Any = slice(None)
        bands = self.arranged(cube).shape[-1]
        signatures = self._signatures(own, bands)
        self.cube = self.arranged(cube)
        self.shape, self.bands, self.pfa = self.cube.shape[:-1], self.cube.shape[-1], policy["pfa"]
        self._scores_each = own.get("each_signature", False)
        if self._block and (left := len(cube) % self._block):
            warn(f"left out {left} pulse(s) after the last whole block")
        # A burst's background is the other ranges of the same burst.
        is_along_range = self._block and len(self.shape) == 2
        for key in ("window", "guard"):
            if own.get(key) is not None:
                is_line = is_along_range and np.ndim(own[key]) == 0
                own[key] = np.broadcast_to((1, own[key]) if is_line else own[key], 2).tolist()
        self.scanner = _native.Scanner(
            "complex" if cube.dtype.kind == "c" else "real", self.bands,
            with_estimator(estimator, shared), policy, signatures,
            steering=steered(doppler, bins, spatial, cube.shape[-1]), may_combine=may_combine,
            **own,
        )  # fmt: skip

    def arranged(self, values: Any) -> Any:
        """An array of NumPy's or of Dask's, as the options make a scene of it."""
        given = values.shape
        if self._block is not None:
            length = whole("block", self._block)
            if values.ndim not in (1, 2) or not 0 < length <= len(values):
                raise MestError(f"the shape {given} is no pulses (× range) for blocks of {length}")
            blocks = values[: len(values) // length * length].reshape(-1, length, *given[1:])
            values = blocks.swapaxes(1, -1)
        if self._is_space_time:
            if values.ndim < 3:
                raise MestError(f"spatial takes (cells, pulses, channels), not the shape {given}")
            values = values.reshape(*values.shape[:-2], -1)
        if values.ndim not in (2, 3):
            raise MestError(
                f"a scan takes (rows, columns, bands) or (cells, variables), not the shape {given}"
            )
        return values[..., self._bands]

    def clean(
        self, values: ArrayLike | None, nodata: ArrayLike | None, missing: Missing
    ) -> _native.Fields | None:
        """Another scene, if there is one."""
        if values is None:
            return None
        return as_chunk(self.arranged(as_values(values)), None, nodata, missing)

    def prepare(
        self,
        take: Callable[[_native.Survey], Sequence[list[Values]]],
        training: _native.Fields | None,
        how: Job,
    ) -> _native.Preparation:
        """`take` gives a survey's pixels from each chunk, and those on the scene's edge."""
        rows, columns = (*self.shape, 1)[:2]
        survey = self.scanner.first_survey((rows, columns), self.bands)
        while True:
            pixels, edge = map(_joined, zip(*take(survey), strict=True))
            denser = survey.denser(len(pixels) // self.bands)
            if denser is None:
                return self.scanner.prepare(survey, pixels, edge, training, how)
            survey = denser

    def finish(
        self,
        preparation: _native.Preparation,
        chunks: Sequence[_native.Fields],
        clean: _native.Fields | None,
        how: Job,
    ) -> _native.Fields:
        """The fields of a `Scan`."""
        failure = next(filter(None, [chunk.pop("first_failure") for chunk in chunks]), None)
        fields: _native.Fields = {key: _joined([c[key] for c in chunks]) for key in chunks[0]}
        fields |= preparation.calibrate({**fields, "first_failure": failure}, clean, how)
        del fields["strata"], fields["whole"]
        warn_of(fields.pop("notices"), noun="pixel")
        # Each array is a map, or empty if this scan has none of its kind.
        for key, values in fields.items():
            if isinstance(values, np.ndarray):
                layers = (-1,) if self._scores_each and key != "status" else ()
                fields[key] = values.reshape(*self.shape, *layers) if values.size else None
        return {**fields, "pfa": self.pfa}

    def _signatures(self, own: dict[str, Any], bands: int) -> Values | None:
        keys = ("target", "target_wavelengths", "wavelengths", "bandwidths")
        target, own_wavelengths, wavelengths, widths = (own.pop(key, None) for key in keys)
        if own_wavelengths is None and wavelengths is None and widths is None:
            return None if target is None else as_signatures(target, bands)
        if target is None or own_wavelengths is None or wavelengths is None:
            raise MestError("resampling needs all of target, target_wavelengths and wavelengths")
        if np.size(wavelengths) != bands:
            raise MestError(f"there are {np.size(wavelengths)} wavelengths for {bands} bands")
        signatures, covered = resampled(target, own_wavelengths, wavelengths, widths)
        # A slice leaves a memory-mapped scene where it is.
        is_run = covered[-1] - covered[0] < len(covered)
        self._bands = slice(covered[0], covered[-1] + 1) if is_run else covered
        return signatures


def as_chunk(
    values: Values, mask: Values | None, nodata: ArrayLike | None, missing: Missing
) -> _native.Fields:
    """Whole rows of a scene, with a series as an image of one column."""
    values = as_values(values)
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
    marks = {"has_data": has_data, "background": None, "labels": None}
    return {"values": values, "missing": missing, **marks}


def per_pixel(name: str, values: Values, shape: tuple[int, ...]) -> Values:
    if values.shape != shape:
        raise MestError(f"{name} has the shape {values.shape}, but the scene's pixels {shape}")
    return values


def _joined(parts: Sequence[Values]) -> Values:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
