"""A scan's options."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._boundary.data import Values
from .._boundary.errors import MestError, warn
from .._boundary.options import EstimatorOptions, Missing, check_keywords, whole, with_estimator
from .._boundary.tables import as_scene
from .._signatures import as_signatures, resampled, steered
from .steps import Steps, Widths, as_chunk, take_policy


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


class Scanning(Steps):
    """For one `cube`, which it holds as a scene, and without the bands that a target lacks."""

    def __init__(
        self, cube: Any, estimator: str | None, options: ScanOptions, *, may_combine: bool
    ) -> None:
        check_keywords(options, ScanOptions)
        own: dict[str, Any] = {**options}
        policy = take_policy(own)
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
        return as_chunk(self.arranged(as_scene(values)[0]), None, nodata, missing)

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
