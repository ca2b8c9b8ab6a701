"""The outlier detector, as a scikit-learn estimator."""

from __future__ import annotations

from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._boundary.data import Floats, Values, as_labels
from ._boundary.errors import MestError, warn
from ._boundary.job import Job, job
from ._boundary.options import Missing, whole, with_estimator
from ._boundary.stored import Attributes
from ._boundary.tables import Table, as_table, is_frame
from ._estimators import FittedToTable, ScatterEstimator
from ._fit.table import as_fit
from ._new_rows import NewRows, Training
from ._report import Causes, Report, as_report

# A larger table is calibrated at once, so that no copy of it is kept.
_MOST_KEPT_VALUES = 1 << 22


def _add_groups(attributes: Attributes) -> None:
    """Version 1 of `OutlierDetector` knew no groups, and left out rows with gaps."""
    attributes.update(groups="auto", keep_repeats=False, missing="drop")
    if "report_" in attributes:
        attributes.update(groups_=[], labels_=[], effective_rows_=None, _seen=None)


def _gather_new_rows(attributes: Attributes) -> None:
    """Version 2 held what tests new rows in attributes of its own."""
    if "_trained" in attributes:
        attributes["_new_rows"] = NewRows(attributes.pop("_trained"), attributes.pop("_seen", None))
        del attributes["threshold_"], attributes["offset_"]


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
    missing : {"use", "drop"}
        A row with missing values is fitted and tested on its other cells, or is left out.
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
    labels_ : list of str
        Those with a background of their own, after ``fit(X, by=labels)``.
    effective_rows_ : float
        The independent rows that the training rows are worth, in the order that they came.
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

    labels_: list[str]
    _new_rows: NewRows
    _migrations = (_add_groups, _gather_new_rows)

    def __init__(
        self,
        estimator: ScatterEstimator | str | None = None,
        *,
        pfa: float = 0.01,
        law: str = "auto",
        correction: Literal["none", "fwer", "fdr"] = "none",
        groups: Literal["auto", "flag"] = "auto",
        keep_repeats: bool = False,
        missing: Missing = "use",
        seed: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator, self.pfa, self.law = estimator, pfa, law
        self.correction, self.seed, self.n_jobs = correction, seed, n_jobs
        self.groups, self.keep_repeats, self.missing = groups, keep_repeats, missing

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        by: ArrayLike | None = None,
    ) -> Self:
        """Fits and tests the training rows. New rows are calibrated when they are first asked for.

        With a label for each row in `by`, each label gets its own background. One with few rows
        borrows the pooled scatter. New rows then need their labels too.
        """
        table = self._table(X, training=True)
        values, weights = table.values, self._weights(sample_weight, table)
        options, policy, screening, how = self._settings()
        try:
            found = _native.detect(
                values, weights, _each_label(by), options, policy, screening, how
            )
        except MestError as error:
            table.name_columns(error)
            raise
        self._keep(as_fit(found["fit"], table))
        self.report_ = as_report(found["report"], table)
        self.p_values_, self.outliers_ = self.report_.p_values, self.report_.outliers
        self.groups_ = self.report_.groups
        if by is None:
            is_kept = values.size <= _MOST_KEPT_VALUES
            # The caller may change its arrays before they are needed.
            kept = deepcopy((values, weights)) if is_kept else (values, weights)
            excess = self.p_values_ - self.pfa
            training = Training(found["uncalibrated"], (*kept, screening, how), self.fit_, excess)
            later = NewRows(None, training=training)
            self._new_rows = later if is_kept else later.completed()
            self.labels_, self.effective_rows_ = [], found["effective_rows"]
        else:
            self._test_with(found["trained"])
        self.law_, self._label_column = self.report_.law, getattr(by, "name", None)
        return self

    @property
    def threshold_(self) -> float:
        """The squared distance beyond which a new row is flagged."""
        return self._trained.threshold()

    @property
    def offset_(self) -> float:
        """The negative of `threshold_`."""
        return -self.threshold_

    @property
    def _trained(self) -> _native.FittedDetector:
        check_is_fitted(self)
        return self._new_rows.trained

    def fit_predict(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        by: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """-1 for the training rows in `outliers_`, and 1 for the others."""
        labels = np.ones(len(self.fit(X, y, sample_weight, by=by).p_values_), np.intp)
        labels[self.outliers_] = -1
        return labels

    def trailing(self, X: ArrayLike, window: int) -> Report:
        """Tests each row against the `window` rows before it, and no later one, without `fit`."""
        table = as_table(X)
        values = table.values
        if values.ndim > 2:
            raise MestError(f"a series has the shape (samples, variables), not {values.shape}")
        found = _native.trailing(values, whole("window", window), *self._settings())
        return as_report(found, table)

    def conformalize(self, X: ArrayLike) -> Self:
        """Takes new rows' p-values from their rank among `X`, so that they hold under any law.

        `X` holds clean rows that took no part in the fit, at least ``1 / pfa`` of them.
        """
        values = self._values(X)
        self._test_with(self._new_rows.with_cells.conformal(values, self._screening()))
        self.law_ = "conformal"
        return self

    def test(
        self,
        X: ArrayLike,
        *,
        by: ArrayLike | None = None,
        persist: tuple[int, int] | None = None,
    ) -> Report:
        """The whole verdict on rows that took no part in the fit.

        With ``persist=(K, N)``, a row is flagged if K of the last N are far out. `pfa` is then the
        share of clean rows that are in such an alarm.
        """
        table = self._table(X)
        self._check_labels(by)
        if by is not None and persist is not None:
            raise MestError("give by or persist, not both")
        found = self._trained.test(table.values, self._screening(), _each_label(by), persist)
        return as_report(found, table)

    def p_values(self, X: ArrayLike, *, by: ArrayLike | None = None) -> Floats:
        """The p-values of rows that took no part in the fit. A row without a value gets NaN."""
        return self._score(self._values(X))[1] if by is None else self.test(X, by=by).p_values

    def causes(self, X: ArrayLike) -> Causes:
        """The few cells without which each row is ordinary: at least one, even if it is already."""
        values = self._values(X)
        self._check_labels(None)
        return Causes(**self._trained.causes(values))

    def explain(self, X: ArrayLike) -> Floats:
        """The `score` of each of the `causes`, and 0 for the other cells, as rows × columns."""
        causes, scores = self.causes(X), np.zeros((len(self._values(X)), self.n_features_in_))
        scores[causes.row, causes.column] = causes.score
        return scores

    def cell_p_values(self, X: ArrayLike) -> Floats:
        """The p-value of each cell against the rest of its row, and NaN for a missing one."""
        values = self._values(X)
        return self._new_rows.with_cells.cell_p_values(values).reshape(values.shape)

    def score_samples(self, X: ArrayLike) -> Floats:
        """The negative squared distance from the background.

        It is continuous, and beyond `offset_` for training rows whose p-value is below `pfa`.
        """
        values = self._values(X)
        distances = self._score(values)[0]
        if seen := self._new_rows.seen:
            seen.move(values, distances)
        return -distances

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike, *, by: ArrayLike | None = None) -> NDArray[np.intp]:
        """-1 for outliers, and 1 for the other rows, also those that were not tested."""
        decisions = self.decision_function(X) if by is None else self.p_values(X, by=by) - self.pfa
        if missing := np.count_nonzero(np.isnan(decisions)):
            warn(f"{missing} of the rows have a missing value, and were not tested")
        return np.where(decisions < 0, -1, 1)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the detector for new rows, which `load` and ``mest outliers --detector`` read."""
        check_is_fitted(self)
        columns, label = (
            list(getattr(self, "feature_names_in_", [])),
            getattr(self, "_label_column", None),
        )
        text = self._new_rows.with_cells.to_file(columns, None if label is None else str(label))
        Path(path).write_text(text, encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """A detector that `save` or ``mest outliers --save`` wrote. It tests new rows.

        The columns of a DataFrame are matched by name.
        """
        trained = _native.FittedDetector.from_file(Path(path).read_bytes())
        saved = trained.summary()
        detector = cls(pfa=saved["pfa"], correction=saved["correction"])
        detector._test_with(trained)
        detector.location_, detector.covariance_ = saved["location"], saved["scatter"]
        detector.n_features_in_, detector._label_column = (
            len(saved["location"]),
            saved["label_column"],
        )
        # Columns without a header are known by their numbers.
        if not all(name.isdigit() for name in saved["columns"]):
            detector.feature_names_in_ = np.array(saved["columns"], object)
        return detector

    def _columns(self) -> list[Any] | None:
        return self.fit_.columns if hasattr(self, "fit_") else self._saved_columns()

    def _saved_columns(self) -> list[Any] | None:
        return list(getattr(self, "feature_names_in_", ())) or None

    def _table(self, X: Any, *, training: bool = False) -> Table:
        names = None if training or hasattr(self, "fit_") else self._saved_columns()
        if names and is_frame(X) and set(names) <= set(getattr(X, "column_names", X.columns)):
            X = X.select(names) if hasattr(X, "column_names") else X[names]
        return super()._table(X, training=training)

    def _settings(self) -> tuple[_native.Options, _native.Fields, _native.Screening, Job]:
        policy = {name: getattr(self, name) for name in ("law", "pfa", "correction", "groups")}
        policy["seed"] = whole("seed", self.seed)
        return self._options(), policy, self._screening(), job(self.n_jobs)

    def _screening(self) -> _native.Screening:
        return self.keep_repeats, self.missing

    def _options(self) -> _native.Options:
        if isinstance(self.estimator, ScatterEstimator):
            return self.estimator._options()
        if not isinstance(self.estimator, str | None):
            raise MestError(f"estimator must be one of mest's, or its name, not {self.estimator!r}")
        return with_estimator(None if self.estimator == "auto" else self.estimator, {})

    def _check_labels(self, by: ArrayLike | None) -> None:
        if self.labels_ and by is None:
            raise MestError(
                "the detector was fitted by label: pass by= to test, p_values or predict"
            )
        if by is not None and not self.labels_:
            raise MestError("the detector was not fitted by label")

    def _score(self, values: Values) -> list[Floats]:
        self._check_labels(None)
        return self._trained.score(values, self._screening())

    def _test_with(self, trained: _native.FittedDetector) -> None:
        self._new_rows, summary = NewRows(trained), trained.summary()
        self.law_, self.labels_ = summary["law"], summary["labels"]
        self.effective_rows_ = summary["effective_rows"]


def _each_label(by: ArrayLike | None) -> list[str] | None:
    if by is None:
        return None
    names, places = as_labels(by)
    return [names[place] for place in places.ravel().tolist()]
