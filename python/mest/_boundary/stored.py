"""Pickles that say which format they are in, and open in later releases."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

from .errors import MestError

Attributes = dict[str, Any]


class Stored:
    """A base for everything that users pickle. A pickle names its class, so none may move.

    Each class has its own format version. When its attributes change, append to its `_migrations`
    a function that edits those of the version before. That raises the version by one.
    """

    _migrations: ClassVar[tuple[Callable[[Attributes], None], ...]] = ()

    def __getstate__(self) -> dict[str, Any]:
        attributes = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        return {"format_version": 1 + len(self._migrations), "attributes": attributes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version, latest = state["format_version"], 1 + len(self._migrations)
        if version > latest:
            raise MestError(
                f"this {type(self).__name__} was pickled in format version {version}, "
                f"and this release of mest reads up to {latest}: upgrade mest"
            )
        attributes = dict(state["attributes"])
        for migrate in self._migrations[version - 1 :]:
            migrate(attributes)
        vars(self).update(attributes)
