"""The outlier detector, as a scikit-learn estimator."""

from __future__ import annotations

from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from . import _native
from ._boundary.data import Floats, Values, name_column
from ._boundary.errors import MestError, warn
from ._boundary.job import job
from ._boundary.options import whole, with_estimator
from ._boundary.stored import Attributes
from ._estimators import FittedToTable, ScatterEstimator
from ._fit.table import as_fit
from ._report import Report
from ._seen_rows import SeenRows


def _add_groups(attributes: Attributes) -> None:
    """Version 1 of `OutlierDetector` knew no groups."""
    attributes.update(groups="auto", keep_repeats=False)
    if "report_" in attributes:
        attributes.update(groups_=[], _seen=None)


class OutlierDetector(OutlierMixin, FittedToTable):  # type: ignore[misc]
    """Flags outliers at a false-alarm rate that is true.

    Parameters
    ----------
    estimator : estimator of this package, or its name, optional
        By default the background takes any table: discrete, wide or of several populations.
        With a named `law` it is MCD.
    pfa : float
        The share of clean rows that is flagged.
    law : str
        "auto" learns the law of the clean rows. Or name one, as in `sample`, or the uncalibrated
        "chi-squared" or "beta-prime".
    correction : {"none", "fwer", "fdr"}
        Makes `pfa` the chance of any false alarm, or their share of the flagged rows, among the
        training rows and in `test`.
    groups : {"auto", "flag"}
        Rows beyond a deep gap are a second population if they are over a quarter of all, and are
        not flagged. "flag" flags them too.
    keep_repeats : bool
        Fit a much repeated row as often as it occurs. By default it counts once.
    seed : int
        For the simulation that calibrates.

    Attributes
    ----------
    p_values_, outliers_ : ndarray
        The training rows' p-values, and the indices of those that are flagged.
    groups_ : list of Group
        The training rows that a deep gap parts from the others.
    report_ : Report
        The whole verdict on them, with a self-check.
    law_ : str
        The law that was given or learnt.
    threshold_, offset_ : float
        The squared distance beyond which a new row is flagged, and its negative.
    location_, covariance_, precision_, fit_
        The estimate, of the largest population.

    Examples
    --------
    >>> X = mest.sample(500, 4, seed=1)
    >>> X[:3] += 10
    >>> detector = mest.OutlierDetector(pfa=1e-4).fit(X)
    >>> detector.outliers_, detector.law_
    (array([0, 1, 2]), 'gaussian')
    >>> detector.predict([[0, 0, 0, 1], [0, 0, 0, 9]])
    array([ 1, -1])
    """

    _migrations = (_add_groups,)

    def __init__(
        self,
        estimator: ScatterEstimator | str | None = None,
        *,
        pfa: float = 0.01,
        law: str = "auto",
        correction: Literal["none", "fwer", "fdr"] = "none",
        groups: Literal["auto", "flag"] = "auto",
        keep_repeats: bool = False,
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator, self.pfa, self.law = estimator, pfa, law
        self.correction, self.seed, self.n_jobs = correction, seed, n_jobs
        self.groups, self.keep_repeats = groups, keep_repeats

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Fits, calibrates, and tests the training rows."""
        values = self._table(X, training=True)
        policy = {name: getattr(self, name) for name in ("law", "pfa", "correction", "groups")}
        policy["seed"] = whole("seed", self.seed)
        try:
            found = _native.detect(
                values, self._options(), policy, self.keep_repeats, job(self.n_jobs)
            )
        except MestError as error:
            name_column(error, X)
            raise
        self._keep(as_fit(found["fit"], X))
        self.report_ = Report(**found["report"])
        self.p_values_, self.outliers_ = self.report_.p_values, self.report_.outliers
        self.law_, self.groups_ = self.report_.law, self.report_.groups
        self._test_with(found["trained"])
        excess, as_new = self.p_values_ - self.pfa, self._distances(values)
        self._seen = SeenRows.find(self.fit_, values, excess, as_new, self.threshold_)
        return self

    def fit_predict(self, X: ArrayLike, y: object = None) -> NDArray[np.intp]:
        """-1 for the training rows in `outliers_`, and 1 for the others."""
        labels = np.ones(len(self.fit(X).p_values_), np.intp)
        labels[self.outliers_] = -1
        return labels

    def conformalize(self, X: ArrayLike) -> Self:
        """Takes new rows' p-values from their rank among `X`, so that they hold under any law.

        `X` holds clean rows that took no part in the fit, at least ``1 / pfa`` of them.
        """
        values = self._table(X)
        self._test_with(self._trained.conformal(values))
        self.law_ = "conformal"
        return self

    def test(self, X: ArrayLike) -> Report:
        """The whole verdict on rows that took no part in the fit."""
        values = self._table(X)
        return Report(**self._trained.test(values))

    def p_values(self, X: ArrayLike) -> Floats:
        """The p-values of rows that took no part in the fit. A missing value gives NaN."""
        return self.test(X).p_values

    def score_samples(self, X: ArrayLike) -> Floats:
        """The negative squared distance from the background.

        It is continuous, and is beyond `offset_` for the training rows whose p-value is below `pfa`.
        """
        values = self._table(X)
        distances = self._distances(values)
        if self._seen is not None:
            self._seen.move(self.fit_, values, distances)
        return -distances

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """-1 for outliers, and 1 for the other rows, also those with a missing value."""
        decisions = self.decision_function(X)
        if missing := np.count_nonzero(np.isnan(decisions)):
            warn(f"{missing} of the rows have a missing value, and were not tested")
        return np.where(decisions < 0, -1, 1)

    def _options(self) -> _native.Options:
        if isinstance(self.estimator, ScatterEstimator):
            return self.estimator._options()
        if not isinstance(self.estimator, str | None):
            raise MestError(f"estimator must be one of mest's, or its name, not {self.estimator!r}")
        return with_estimator(None if self.estimator == "auto" else self.estimator, {})

    def _distances(self, values: Values) -> Floats:
        return Report(**self._trained.test(values)).squared_distances

    def _test_with(self, trained: _native.FittedDetector) -> None:
        self._trained, self.threshold_ = trained, trained.threshold()
        self.offset_ = -self.threshold_
        self._seen: SeenRows | None = None
