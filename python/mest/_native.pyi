from collections.abc import Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._data import Floats, Indices, Values
from ._job import Job

VERSION: str
SCAN_TOLERANCE: float

FitFields: TypeAlias = tuple[
    tuple[Values, Values],
    tuple[int, float, int, int, float | None, float],
    tuple[Floats, Floats],
    tuple[Indices, Indices, int],
    Ellipsoid,
]
StackFields: TypeAlias = tuple[Values, Values, Floats, Floats, Floats, list[tuple[int, str | None]]]
ReportFields: TypeAlias = tuple[
    Floats, Floats, Indices, float, float, list[tuple[float, float]], str, NullLaw
]
Cube: TypeAlias = tuple[Values, NDArray[np.bool_] | None]
Maps: TypeAlias = tuple[Values, Values, Values, Values, str | None]

@final
class Estimator:
    def __new__(
        cls,
        name: str,
        q: float | None = None,
        nu: float | str | None = None,
        efficiency: float | None = None,
        scale: str | None = None,
        shrinkage: float | str | None = None,
        shrink_to: ArrayLike | None = None,
        assume_centered: bool = False,
        location: ArrayLike | None = None,
        persymmetric: bool = False,
        low_rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
    ) -> Estimator: ...

@final
class Ellipsoid:
    def precision(self) -> Values: ...
    def ln_det(self) -> float: ...
    def squared_distances(self, data: Values, job: Job) -> Floats: ...

@final
class Detector:
    def __new__(cls, pfa: float, correction: str, seed: int) -> Detector: ...
    def fit(
        self, data: Values, estimator: Estimator | None, law: str, job: Job
    ) -> tuple[FitFields, ReportFields, FittedDetector]: ...

@final
class FittedDetector:
    def law(self) -> str: ...
    def threshold(self) -> float: ...
    def test(self, data: Values) -> ReportFields: ...
    def conformal(self, clean: Values) -> FittedDetector: ...

@final
class NullLaw:
    def quantile_pairs(self, distances: Floats, most: int) -> tuple[list[float], list[int]]: ...

def fit(data: Values, weights: Floats | None, estimator: Estimator, job: Job) -> FitFields: ...
def fit_batch(
    data: Values, weights: Floats | None, estimator: Estimator, per_sample: bool, job: Job
) -> StackFields: ...
def sample(
    shape: Sequence[int],
    law: tuple[str, str, int],
    scatter: tuple[Values | None, float],
    location: Values | None,
    job: Job,
    /,
) -> Values: ...
def coefficients(
    estimator: Estimator, field: str, dim: int, law: str, coupling: str | None
) -> list[float]: ...
def threshold(
    estimator: Estimator,
    sizes: tuple[str, int, int],
    test: tuple[str, str, bool],
    accuracy: tuple[float, int, float | None],
    job: Job,
    /,
) -> tuple[float, float, str]: ...
def new_study(
    estimator: Estimator,
    sizes: tuple[str, int, int],
    law: tuple[str, str | None, float],
    trials: int,
    seed: int,
    /,
) -> str: ...
def run_trials(results: str, trials: tuple[int, int], job: Job, /) -> str: ...
def merge_results(first: str, others: list[str]) -> str: ...
def summarise(
    results: str,
) -> tuple[int, int, str, list[tuple[str, float, float, float | None]]]: ...
def scanner(
    data: tuple[str, int],
    estimator: Estimator,
    window: tuple[list[int], list[int]] | None,
    components: int | None,
    sought: tuple[Values, str | None, str] | None,
    calibration: tuple[str, float, int],
    /,
) -> str: ...
def first_survey(field: str, shape: tuple[int, int], bands: int) -> str: ...
def denser_survey(survey: str, found: int) -> str | None: ...
def take(survey: str, chunk: Cube, first_row: int) -> Values: ...
def prepare(scanner: str, survey: str, pixels: Values, job: Job) -> tuple[str, int]: ...
def score(preparation: str, chunk: Cube, rows: tuple[int, int], job: Job, /) -> Maps: ...
def calibrate(
    preparation: str, score: Floats, samples: Values, first_failure: Any, pfa: float, job: Job
) -> tuple[Floats, str, float]: ...
def evaluate(
    p_value: Floats, truth: Floats, pfa: float
) -> tuple[float, int, int, int, int, float]: ...
def doppler_steering(pulses: int, frequencies: list[float]) -> Values: ...
