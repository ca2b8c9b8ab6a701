"""The engine's notices, as warnings."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _native
from .errors import warn


def warn_of(
    notices: _native.Notices | None, columns: Sequence[object] | None = None, noun: str = "row"
) -> None:
    if notices:
        for notice in notices.describe(noun, [str(name) for name in columns or ()]):
            warn(notice)
