"""What to look for: steering vectors, and spectra in a scene's bands."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Indices, Values, as_values
from ._boundary.errors import MestError
from ._boundary.notices import warn_of
from ._boundary.options import whole


def doppler_steering(pulses: int, frequencies: ArrayLike) -> Values:
    """One steering vector exp(2πi·f·k) in each row, for frequencies f in cycles a pulse.

    Examples
    --------
    >>> mest.doppler_steering(8, np.fft.fftfreq(16)).shape
    (16, 8)
    """
    listed = _listed(frequencies)
    return _native.doppler_steering(whole("pulses", pulses), listed).reshape(len(listed), pulses)


def space_time_steering(
    pulses: int, channels: int, doppler: ArrayLike, spatial: ArrayLike
) -> Values:
    """One steering vector in each row, for samples of pulses × channels that are flattened.

    The frequencies are in cycles a pulse and a channel. The rows run through all of `doppler` for
    each of `spatial`.

    Examples
    --------
    >>> mest.space_time_steering(16, 14, 0.25, [0.1, 0.2]).shape
    (2, 224)
    """
    dim = whole("pulses", pulses) * whole("channels", channels)
    return _native.steering(dim, **steered(doppler, None, spatial, channels) or {}).reshape(-1, dim)


def steered(
    doppler: ArrayLike | None, bins: int | None, spatial: ArrayLike | None, channels: int
) -> _native.Fields | None:
    """Steering as the engine takes it, if there is any."""
    if doppler is not None and bins is not None:
        raise MestError("give doppler or doppler_bins, not both")
    if doppler is None and bins is None:
        if spatial is not None:
            raise MestError("spatial needs doppler or doppler_bins")
        return None
    return {
        "doppler": [] if doppler is None else _listed(doppler),
        "bins": None if bins is None else whole("doppler_bins", bins),
        "spatial": [0.0] if spatial is None else _listed(spatial),
        "channels": 1 if spatial is None else whole("channels", channels),
    }


def as_signatures(target: ArrayLike, bands: int) -> Values:
    signatures = np.atleast_1d(as_values(target))
    if signatures.shape == (bands, 1):
        signatures = signatures.T
    if signatures.shape[-1] != bands:
        raise MestError(
            f"target has the shape {signatures.shape}, "
            f"but its last axis needs a value for each of the {bands} bands"
        )
    return signatures


def resampled(
    target: ArrayLike,
    own_wavelengths: ArrayLike,
    wavelengths: ArrayLike,
    widths: ArrayLike | None,
) -> tuple[Values, Indices]:
    """The signatures in the bands that they cover, and those bands."""
    own, centres = _listed(own_wavelengths), _listed(wavelengths)
    listed = None if widths is None else _listed(widths)
    listed = listed * len(centres) if listed and len(listed) == 1 else listed
    found = _native.resample(as_signatures(target, len(own)), own, centres, listed)
    warn_of(found["notices"])
    return found["signatures"].reshape(-1, len(found["covered"])), found["covered"]


def _listed(values: ArrayLike) -> list[float]:
    listed: list[float] = np.ravel(values).tolist()
    return listed
