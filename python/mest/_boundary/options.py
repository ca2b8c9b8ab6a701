"""The estimator options that the functions share."""

from __future__ import annotations

from collections.abc import Mapping
from operator import index
from typing import Any, Literal, TypedDict

from numpy.typing import ArrayLike

from .errors import MestError

Field = Literal["real", "complex"]
Coupling = Literal["texture", "independent"]
NumberOrAuto = float | Literal["auto"]
Shrinkage = float | Literal["auto", "nonlinear"]
Missing = Literal["use", "drop"]
Scale = Literal["median", "trace", "determinant"]
ShrinkTarget = Literal["identity", "diagonal"] | ArrayLike


class EstimatorOptions(TypedDict, total=False):
    """As in `mest.fit`."""

    q: float | None
    nu: NumberOrAuto | None
    efficiency: float | None
    scale: Scale | None
    support_fraction: float | None
    rank: int | None
    shrinkage: Shrinkage | None
    shrink_to: ShrinkTarget | None
    loading: float | None
    assume_centered: bool
    location: ArrayLike | None
    persymmetric: bool
    low_rank: int | None
    tol: float | None
    max_iter: int | None


class TestOptions(TypedDict, total=False):
    """As in `mest.sphericity_test`."""

    assume_centered: bool
    location: ArrayLike | None
    nodata: ArrayLike | None
    keep_repeats: bool
    seed: int
    n_jobs: int | None


def with_estimator(estimator: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the engine takes them. It checks their names, and which go together."""
    return {"estimator": estimator, **options}


def check_keywords(options: Mapping[str, Any], known: type) -> None:
    """Against the keys of a `TypedDict`."""
    if unknown := options.keys() - known.__annotations__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")


def whole(name: str, value: int) -> int:
    """A count or a seed, checked here so that the message can name it."""
    if not hasattr(value, "__index__") or not 0 <= value < 2**64:
        raise MestError(f"{name} must be a whole number that is not negative, not {value!r}")
    return index(value)
