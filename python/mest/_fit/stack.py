"""A stack of problems: its fit, and warnings of those that failed."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from .. import _native
from .._boundary.errors import warn
from .._results import BatchFit


def as_batch_fit(fields: _native.Fields, options: _native.Options) -> BatchFit:
    incidents, shape = fields.pop("incidents"), fields["rank"].shape
    is_located = not options.get("assume_centered") and options.get("location") is None
    errors = _report(incidents, shape) if incidents else {}
    return BatchFit(**fields, errors=errors, _is_located=is_located)


def _report(
    incidents: list[tuple[int, str | None]], shape: tuple[int, ...]
) -> dict[tuple[int, ...], str]:
    positions, messages = zip(*incidents, strict=True)
    indices: Iterable[tuple[int, ...]] = zip(
        *(axis.tolist() for axis in np.unravel_index(positions, shape)), strict=True
    )
    errors = {index: message for index, message in zip(indices, messages, strict=True) if message}
    of_all = f"of {np.prod(shape)} problems"
    if screened := len(incidents) - len(errors):
        warn(f"there are missing or fill values in {screened} {of_all}; see samples_used")
    if errors:
        index, message = next(iter(errors.items()))
        warn(f"{len(errors)} {of_all} failed, and are NaN; see errors. At {index}: {message}")
    return errors
