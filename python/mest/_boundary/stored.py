"""Pickles that say which format they are in."""

from __future__ import annotations

from typing import Any

from ._errors import MestError

FORMAT_VERSION = 1


class Stored:
    """A base for everything that users pickle."""

    def __getstate__(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "attributes": vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.get("format_version")) != FORMAT_VERSION:
            raise MestError(
                f"this pickle has format version {version}, "
                f"and this release of mest reads {FORMAT_VERSION}"
            )
        vars(self).update(state["attributes"])
