"""The steps before and after the scoring, which see the whole scene."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._boundary.data import Values, as_values, blank_out, is_marked
from .._boundary.errors import MestError
from .._boundary.job import Job
from .._boundary.notices import warn_of
from .._boundary.options import Missing, whole

Widths = int | tuple[int, int]

_POLICY = {"law": "auto", "pfa": 0.01, "correction": "none", "groups": "auto", "seed": 0}


class Steps:
    """For one scene, whose pixels have this `shape`."""

    scanner: _native.Scanner
    shape: tuple[int, ...]
    bands: int
    pfa: float
    _scores_each = False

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
        if (settled := preparation.change()) is None:
            del fields["date"]
        else:
            fields.update(sensor=settled[0], window=tuple(settled[1]))
        return {**fields, "pfa": self.pfa}


def take_policy(options: dict[str, Any]) -> _native.Fields:
    """Removes the keywords that say how pixels are tested, and gives them their defaults."""
    policy: _native.Fields = {key: options.pop(key, default) for key, default in _POLICY.items()}
    return {**policy, "seed": whole("seed", policy["seed"])}


def as_widths(window: Widths) -> list[int]:
    """A window's height and width."""
    if np.shape(window) not in ((), (2,)):
        raise MestError(f"window must be a width, or a height and a width, not {window!r}")
    return [whole("window", width) for width in np.broadcast_to(window, 2).tolist()]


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
    return {"values": values, "later": [], "missing": missing, **marks}


def per_pixel(name: str, values: Values, shape: tuple[int, ...]) -> Values:
    if values.shape != shape:
        raise MestError(f"{name} has the shape {values.shape}, but the scene's pixels {shape}")
    return values


def _joined(parts: Sequence[Values]) -> Values:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
