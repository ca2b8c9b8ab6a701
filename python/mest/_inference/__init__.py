"""What a fit's intervals give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from .. import _native
from .._boundary.data import Floats, Values
from .._boundary.options import Field
from .._boundary.stored import Stored

_Ends = TypeVar("_Ends")


class Interval(NamedTuple, Generic[_Ends]):
    """The two ends of a confidence interval, or of many."""

    low: _Ends
    high: _Ends


class StandardErrors(NamedTuple):
    """Those of a fit, in the shapes of its intervals. `directions` are angles, in radians."""

    scatter: Values
    correlation: Floats
    eigenvalues: Floats
    directions: Floats


@dataclass(frozen=True)
class SinrLoss(Stored):
    """The law of an adaptive filter's SINR over the best filter's, a ratio from 0 to 1.

    Parameters
    ----------
    dim : int
    equivalent_samples : float
        The Gaussian samples that the fit is worth: K times the `efficiency` of `coefficients`.
    field : {"complex", "real"}

    Examples
    --------
    >>> round(mest.SinrLoss(8, 15).mean, 4)
    0.5625
    """

    dim: int
    equivalent_samples: float
    field: Field = "complex"

    def __post_init__(self) -> None:
        self._law()

    def _law(self) -> _native.SinrLoss:
        return _native.SinrLoss(self.field, self.dim, self.equivalent_samples)

    @property
    def mean(self) -> float:
        return self._law().mean()

    def probability_below(self, ratio: float) -> float:
        """The probability that the ratio is at most this."""
        return self._law().probability_below(ratio)

    def quantile(self, probability: float) -> float:
        """The ratio that the filter falls below with this probability."""
        return self._law().quantile(probability)
