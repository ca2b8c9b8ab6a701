"""Monte Carlo studies of the theory's coefficients."""

from __future__ import annotations

from typing import NamedTuple, Unpack

from . import _native
from ._boundary.errors import MestError, warn
from ._boundary.job import Progress, job
from ._boundary.options import Coupling, EstimatorOptions, Field, whole, with_estimator
from ._boundary.stored import Stored


class Figure(NamedTuple):
    """One coefficient as simulated, and its limit in theory if it has one."""

    value: float
    standard_error: float
    theory: float | None


class Simulation(Stored):
    """The results of some or all of a study's trials.

    Parameters
    ----------
    json : str
        As in the attribute, or in a file from ``mest simulate -o``.

    Attributes
    ----------
    figures : dict of Figure
        "theta1", "theta2", "sigma1", "sigma2" and "phi".
    trials, failures : int
        The trials that were run, and those whose fit failed, which the figures leave out.
    json : str
        The study and its results, with a format version.
    """

    def __init__(self, json: str) -> None:
        summary = _native.Results(json).summary()
        self.trials: int = summary["trials"]
        self.failures: int = summary["failures"]
        self.figures = {
            figure["name"]: Figure(**figure["simulated"], theory=figure["theory"])
            for figure in summary["figures"]
        }
        self.json = json
        if self.failures:
            warn(f"{summary['cause']}; the figures leave them out")

    def merge(self, *others: Simulation) -> Simulation:
        """These results together with those of other trials of the same study."""
        parts = [_native.Results(other.json) for other in others]
        return Simulation(_native.Results(self.json).merge(parts).to_json())

    def __repr__(self) -> str:
        return f"Simulation(trials={self.trials}, failures={self.failures}, figures={self.figures})"


def simulate(
    estimator: str = "tyler",
    *,
    field: Field,
    dim: int,
    samples: int,
    law: str = "gaussian",
    coupling: Coupling | None = None,
    correlation: float = 0.0,
    trials: int | range = 10_000,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[EstimatorOptions],
) -> Simulation:
    """Measures what `coefficients` predicts, for a given number of samples.

    Parameters
    ----------
    estimator, **options
        As in `fit`.
    field, dim, samples, law, correlation
        Each trial's data, as in `sample`.
    trials : int or range
        A trial depends on the seed and its own number alone, so the results of disjoint ranges
        merge into those of the whole.

    Examples
    --------
    >>> study = dict(field="complex", dim=4, samples=200, law="student:2", assume_centered=True)
    >>> first, second = (mest.simulate(**study, trials=range(n, n + 500)) for n in (0, 500))
    >>> theta1 = first.merge(second).figures["theta1"]
    >>> abs(theta1.value - theta1.theory) < 4 * theta1.standard_error
    True
    """
    start, end = trial_bounds(trials)
    blank = _native.Results.blank(
        with_estimator(estimator, options), field=field, dim=dim, samples=samples, law=law,
        coupling=coupling, correlation=correlation, trials=end, seed=seed,
    )  # fmt: skip
    return Simulation(blank.run_trials(start, end, job(n_jobs, progress)).to_json())


def trial_bounds(trials: int | range) -> tuple[int, int]:
    if not isinstance(trials, range):
        return 0, whole("trials", trials)
    if trials.step != 1:
        raise MestError(f"a range of trials must have no step, but this is {trials}")
    return whole("trials", trials.start), whole("trials", trials.stop)
