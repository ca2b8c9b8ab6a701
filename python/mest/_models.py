"""What needs no data: samples, coefficients and thresholds."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._boundary.data import Floats, Values, as_values
from ._boundary.errors import MestError
from ._boundary.job import Progress, job
from ._boundary.options import Coupling, EstimatorOptions, Field, with_estimator
from ._boundary.stored import Stored
from ._signatures import as_signatures, steered


def sample(
    samples: int | tuple[int, ...],
    dim: int | None = None,
    *,
    law: str = "gaussian",
    field: Field | None = None,
    scatter: ArrayLike | None = None,
    correlation: float = 0.0,
    location: ArrayLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Values:
    """Draws samples of an elliptical law, in an array of shape ``(*samples, dim)``.

    Parameters
    ----------
    samples : int or tuple of int
    dim : int, optional
        Needed unless there is a `scatter`.
    law : str
        "gaussian", "student:NU", "k:NU", "generalised-gaussian:SHAPE" or "contaminated:EPS".
    field : {"real", "complex"}, optional
        By default real, unless the scatter or the location is complex.
    scatter : (m, m) array, optional
    correlation : float
        Without a `scatter`, entry (i, j) is ``correlation ** abs(i - j)``.
    location : (m,) array, optional
    seed : int, optional
        The same seed gives the same values as ``mest sample``. By default it is random.

    Examples
    --------
    >>> mest.sample((4, 100), 3, law="k:0.5", field="complex", seed=1).shape
    (4, 100, 3)
    """
    matrix, centre = (None if given is None else as_values(given) for given in (scatter, location))
    if matrix is not None and correlation:
        raise MestError("give scatter or correlation, not both")
    if dim is None:
        if matrix is None or matrix.ndim == 0:
            raise MestError("give dim, or a scatter matrix")
        dim = len(matrix)
    if field is None:
        field = (
            "complex"
            if any(np.iscomplexobj(x) for x in (matrix, centre) if x is not None)
            else "real"
        )
    return _native.sample(
        matrix, centre, job(n_jobs),
        samples=samples if isinstance(samples, tuple) else (samples,), dim=dim, field=field,
        law=law, correlation=correlation, seed=secrets.randbits(64) if seed is None else seed,
    )  # fmt: skip


@dataclass
class Coefficients(Stored):
    """An estimator's large-sample coefficients, under the names of Drašković and Pascal.

    `sigma` times the estimate tends to the true scatter. `theta1` and `theta2` give its covariance
    about the truth, and `sigma1` and `sigma2` that about the sample covariance of the Gaussian
    cores. `efficiency` is ``1 / theta1``.
    """

    sigma: float
    a: float
    b: float
    c: float
    theta1: float
    theta2: float
    gamma1: float
    gamma2: float
    sigma1: float
    sigma2: float
    phi: float
    efficiency: float


def coefficients(
    estimator: str = "tyler",
    *,
    field: Field,
    dim: int,
    law: str = "gaussian",
    coupling: Coupling | None = None,
    q: float | None = None,
    nu: float | None = None,
) -> Coefficients:
    """The large-sample theory of "tyler", "huber", "student" or "scm" under a law.

    Examples
    --------
    >>> theory = mest.coefficients("student", nu=2, field="complex", dim=5, law="student:2")
    >>> round(theory.sigma1, 4)
    0.1667
    """
    options = with_estimator(estimator, {"q": q, "nu": nu})
    fields = _native.coefficients(options, field=field, dim=dim, law=law, coupling=coupling)
    return Coefficients(**fields)


class Threshold(float):
    """A number that also says how exact it is.

    Attributes
    ----------
    relative_error : float
        The standard error of the true false-alarm rate, relative to the one asked for.
    source : {"closed form", "large-sample limit", "simulated"}
    detection_probabilities, detection_errors : ndarray
        For each `snr`, the chance that a target exceeds it, and the standard error of that.
    """

    relative_error: float
    source: str
    detection_probabilities: Floats = np.empty(0)
    detection_errors: Floats = np.empty(0)


def threshold(
    estimator: str = "tyler",
    *,
    field: Field,
    dim: int,
    samples: int,
    pfa: float = 0.01,
    law: str = "gaussian",
    statistic: Literal["mahalanobis", "anmf", "ace", "amf", "kelly"] = "mahalanobis",
    scatter: ArrayLike | None = None,
    target: ArrayLike | None = None,
    doppler: ArrayLike | None = None,
    doppler_bins: int | None = None,
    spatial: ArrayLike | None = None,
    channels: int | None = None,
    snr: ArrayLike = (),
    swerling: Literal[0, 1] = 0,
    in_sample: bool = False,
    seed: int = 0,
    budget: float | None = None,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[EstimatorOptions],
) -> Threshold:
    """The score that a new sample of the same law exceeds with probability `pfa`.

    Parameters
    ----------
    estimator, **options
        As in `fit`: what is fitted to `samples` training samples of `dim` variables.
    law : str
        As in `sample`, or the uncalibrated "chi-squared" or "beta-prime".
    statistic : str
        The squared Mahalanobis distance, or a target detector's score.
    scatter : (m, m) array, optional
        The clutter's. With shrinkage, loading, a low rank or a bank, it is needed.
    target : (m,) or (signatures, m) array, optional
        What a target adds. With shrinkage, loading or a low rank, it is needed.
    doppler, doppler_bins, spatial, channels : optional
        Steering vectors instead, as in `scan`.
    snr : float or list, optional
        For a detection curve, in decibels. That of a target a·p is ``|a|² pᴴ M⁻¹ p``.
    swerling : {0, 1}
        Whether a is steady, or Gaussian.
    in_sample : bool
        For the training samples themselves.
    budget : float, default 3, or 12 for a rate below 1%
        The most that the simulation may cost, in units of 1e11 floating-point operations.

    Examples
    --------
    >>> found = mest.threshold("scm", field="complex", dim=4, samples=13, pfa=2**-10,
    ...                        statistic="kelly", assume_centered=True)
    >>> round(found, 9), found.source
    (0.5, 'closed form')
    """
    if spatial is not None and channels is None:
        raise MestError("spatial needs channels")
    steering = steered(doppler, doppler_bins, spatial, channels or 1)
    if steering and target is not None:
        raise MestError("give a target or Doppler frequencies, not both")
    signatures = None if target is None else as_signatures(target, dim)
    fields = _native.threshold(
        None if scatter is None else as_values(scatter),
        _native.steering(dim, **steering) if steering else signatures,
        with_estimator(estimator, options), job(n_jobs, progress),
        field=field, dim=dim, samples=samples, pfa=pfa, law=law, statistic=statistic,
        in_sample=in_sample, seed=seed, budget=budget, snr=np.ravel(snr), swerling=str(swerling),
    )  # fmt: skip
    found = Threshold(fields.pop("value"))
    vars(found).update(fields)
    return found
