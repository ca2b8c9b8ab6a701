"""Covariance estimators that follow scikit-learn."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._boundary.data import Floats, Values, as_weights
from ._boundary.errors import MestError
from ._boundary.job import job
from ._boundary.options import Missing, NumberOrAuto, Scale, Shrinkage, ShrinkTarget, with_estimator
from ._boundary.stored import Attributes, Stored
from ._boundary.tables import Table, as_table
from ._fit.table import fit_table
from ._results import Fit


class FittedToTable(Stored, BaseEstimator):  # type: ignore[misc]
    """What the estimators and the detector share: their input, and the fit's attributes."""

    n_jobs: int | None
    fit_: Fit

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: ArrayLike, *, training: bool = False) -> Table:
        if not training:
            check_is_fitted(self)
        table = as_table(X, None if training else self._columns())
        values = table.values
        if values.ndim > 2:
            raise MestError(f"X has the shape {values.shape}; mest.fit takes a stack of problems")
        if values.shape[1] == 0:
            raise MestError(
                f"found 0 feature(s) (shape={values.shape}) while a minimum of 1 is required."
            )
        if training and len(values) == 1:
            raise MestError("1 sample is too few to fit")
        named = values if table.frame is None else table.frame
        validate_data(self, named, skip_check_array=True, reset=training)
        return table

    def _columns(self) -> list[Any] | None:
        return self.fit_.columns

    def _values(self, X: ArrayLike) -> Values:
        return self._table(X).values

    def _weights(self, sample_weight: ArrayLike | None, table: Table) -> Floats | None:
        return None if sample_weight is None else as_weights(sample_weight, table.values)

    def _keep(self, fit: Fit) -> None:
        self.fit_, self.location_, self.covariance_ = fit, fit.location, fit.scatter
        self.n_iter_ = fit.iterations

    @property
    def precision_(self) -> Values:
        """The inverse of `covariance_`, or a generalised inverse if that is singular."""
        return self.fit_.precision

    def mahalanobis(self, X: ArrayLike) -> Floats:
        """The squared Mahalanobis distance of each row."""
        values = self._values(X)
        return self._fit().mahalanobis(values, n_jobs=self.n_jobs)

    def _fit(self) -> Fit:
        check_is_fitted(
            self, "fit_", msg="This %(name)s is not fitted: a loaded one only tests rows."
        )
        return self.fit_


def _add_rank_and_name_the_target(attributes: Attributes) -> None:
    """In version 1, shrinkage without a target was towards the identity."""
    attributes.update(rank=None, loading=None)
    if "shrinkage" in attributes:
        attributes["missing"] = "drop"
    if attributes.get("shrinkage") is not None and attributes["shrink_to"] is None:
        attributes["shrink_to"] = "identity"


def _add_rank_and_support_fraction(attributes: Attributes) -> None:
    attributes.update(rank=None, support_fraction=None, loading=None)


class ScatterEstimator(FittedToTable):
    """The base of the covariance estimators, whose parameters are those of `mest.fit`.

    Attributes
    ----------
    location_ : (m,) ndarray
    covariance_, precision_ : (m, m) ndarray
        The scatter and its inverse. The scatter is a multiple of the covariance.
    n_iter_ : int
    fit_ : Fit
        All else that the fit found.
    """

    _name: ClassVar[str]
    _migrations = (_add_rank_and_name_the_target,)

    def _store_parameters(self, arguments: dict[str, Any]) -> None:
        for name in self._own_parameters():
            setattr(self, name, arguments[name])

    def _own_parameters(self) -> list[str]:
        """Those of this package's class, whatever a subclass takes."""
        own: Any = next(kind for kind in type(self).__mro__ if "_name" in vars(kind))
        return list(own._get_param_names())

    def _options(self) -> _native.Options:
        options = {name: getattr(self, name) for name in self._own_parameters()}
        del options["n_jobs"]
        options.pop("missing", None)
        return with_estimator(self._name, options)

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the rows of `X`, real or complex. Whole weights act as repetitions."""
        table = self._table(X, training=True)
        screening = (False, getattr(self, "missing", "drop"))
        self._keep(
            fit_table(
                table,
                self._weights(sample_weight, table),
                self._options(),
                job(self.n_jobs),
                screening,
            )
        )
        return self

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean Gaussian log-likelihood of the rows, as scikit-learn's estimators give it."""
        distance = np.nanmean(self.mahalanobis(X))
        r = 1 if np.iscomplexobj(self.covariance_) else 2
        volume = self.fit_._ellipsoid.ln_det() + self.fit_.rank * np.log(r * np.pi)
        return float(-(distance + volume) / r)


class Tyler(ScatterEstimator):
    """Tyler's estimator, whose shape is the same for every elliptical law.

    Examples
    --------
    >>> X = mest.sample(5000, 2, law="student:2", correlation=0.8, seed=0)
    >>> mest.Tyler(scale="trace").fit(X).covariance_.round(1)
    array([[1. , 0.8],
           [0.8, 1. ]])
    """

    _name = "tyler"

    def __init__(
        self,
        *,
        scale: Scale = "median",
        shrinkage: Shrinkage | None = None,
        shrink_to: ShrinkTarget | None = None,
        loading: float | None = None,
        missing: Missing = "use",
        assume_centered: bool = False,
        persymmetric: bool = False,
        low_rank: int | None = None,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class Huber(ScatterEstimator):
    """Huber's estimator: a share `q` of Gaussian samples keep their full weight."""

    _name = "huber"

    def __init__(
        self,
        q: float = 0.95,
        *,
        shrinkage: Shrinkage | None = None,
        shrink_to: ShrinkTarget | None = None,
        loading: float | None = None,
        missing: Missing = "use",
        assume_centered: bool = False,
        persymmetric: bool = False,
        low_rank: int | None = None,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class Student(ScatterEstimator):
    """The maximum-likelihood estimator of Student's t law. `nu_` is ν, as given or estimated."""

    _name = "student"

    def __init__(
        self,
        nu: NumberOrAuto = "auto",
        *,
        shrinkage: Shrinkage | None = None,
        shrink_to: ShrinkTarget | None = None,
        loading: float | None = None,
        missing: Missing = "use",
        assume_centered: bool = False,
        persymmetric: bool = False,
        low_rank: int | None = None,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())

    @property
    def nu_(self) -> float | None:
        return self.fit_.nu


class MCD(ScatterEstimator):
    """The reweighted minimum covariance determinant. It is deterministic.

    `support_fraction` is the share of the rows in its subset, as in scikit-learn's `MinCovDet`.
    """

    _name = "mcd"
    _migrations = (_add_rank_and_support_fraction,)

    def __init__(
        self,
        *,
        support_fraction: float | None = None,
        loading: float | None = None,
        assume_centered: bool = False,
        rank: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())


class MM(ScatterEstimator):
    """The biweight S-estimator, refined to this `efficiency` on Gaussian data."""

    _name = "mm"

    def __init__(
        self,
        efficiency: float = 0.85,
        *,
        loading: float | None = None,
        assume_centered: bool = False,
        rank: int | None = None,
        tol: float | None = None,
        max_iter: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store_parameters(locals())
