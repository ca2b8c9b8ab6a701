"""Scores that serve training rows and new rows alike.

A background is drawn towards each training row, so no one threshold suits both kinds. Close to a
training row that would get the wrong verdict, the score moves smoothly across the threshold.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ._boundary.data import Floats, Values
from ._boundary.stored import Stored
from ._results import Fit

# Rows are told apart by a few fixed projections of their standardised values.
_PROJECTIONS = 4
# Far more than rounding to float32 moves a row, and far less than lies between two rows.
_REACH = 1e-3
# Rows cross the threshold by steps of this share, which keeps their order among the others.
_STEP = 1e-9
_FARTHEST = 1e100
_BLOCK_VALUES = 1 << 18


@dataclass(eq=False)
class SeenRows(Stored):
    """The places of those training rows, and the squared distances that they get."""

    location: Values
    spreads: Floats
    places: Floats
    distances: Floats

    @classmethod
    def find(
        cls, fit: Fit, values: Values, excess: Floats, as_new: Floats, threshold: float
    ) -> SeenRows:
        """`excess` is each row's own p-value less the rate, and `as_new` its squared distance."""
        rows = np.flatnonzero(np.where(excess <= 0, as_new <= threshold, as_new > threshold))
        rows = rows[np.argsort(-excess[rows])]
        location, spreads = fit.location, np.sqrt(fit.scatter.diagonal().real)
        places = _places(location, spreads, values[rows])
        # A row that repeats will come again as a new one, and must keep new rows' rate.
        _, kinds, counts = np.unique(values[rows], axis=0, return_inverse=True, return_counts=True)
        is_single = counts[kinds.ravel()] == 1
        rows, places = rows[is_single], places[is_single]
        steps = np.arange(len(rows)) - np.count_nonzero(excess[rows] > 0) + 0.5
        return cls(location, spreads, places, threshold * (1 + _STEP * steps))

    def move(self, values: Values, distances: Floats) -> None:
        """Changes the `distances` of the rows that are within reach."""
        if len(self.places) == 0:
            return
        tree, height = KDTree(self.places), 1 + _BLOCK_VALUES // values.shape[1]
        for first in range(0, len(values), height):
            self._move(tree, values[first : first + height], distances[first : first + height])

    def _move(self, tree: KDTree, values: Values, distances: Floats) -> None:
        places = _places(self.location, self.spreads, values)
        apart, nearest = tree.query(places, distance_upper_bound=2 * _REACH)
        rows = np.flatnonzero(np.isfinite(apart) & np.isfinite(distances))
        own_share = np.maximum(apart[rows] / _REACH - 1, 0)
        moved = self.distances[nearest[rows]]
        distances[rows] = own_share * distances[rows] + (1 - own_share) * moved


def _places(location: Values, spreads: Floats, values: Values) -> Floats:
    with np.errstate(all="ignore"):
        standard = np.ascontiguousarray((values - location) / spreads).view(np.float64)
    standard = np.clip(np.nan_to_num(standard), -_FARTHEST, _FARTHEST)
    columns = np.arange(1.0, standard.shape[1] + 1)
    return np.asarray(standard @ np.cos(np.outer(columns**2, np.arange(1, _PROJECTIONS + 1))))
