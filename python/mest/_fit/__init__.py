"""Fitting one problem or a stack."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import _native
from .._boundary.data import Values, as_values, as_weights, blank_out
from .._boundary.errors import MestError
from .._boundary.job import Progress, job
from .._boundary.options import EstimatorOptions, Missing, with_estimator
from .._boundary.tables import as_table
from .._results import BatchFit, Fit
from .stack import as_batch_fit
from .table import fit_table


def fit(
    X: ArrayLike,
    estimator: str = "tyler",
    *,
    sample_weight: ArrayLike | None = None,
    nodata: ArrayLike | None = None,
    keep_repeats: bool = False,
    missing: Missing = "use",
    cellwise: bool = False,
    half_life: float | None = None,
    per_sample: bool = False,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Unpack[EstimatorOptions],
) -> Fit | BatchFit:
    """Estimates a location and a scatter matrix, for one problem or for each of a stack.

    Parameters
    ----------
    X : (K, m) or (..., K, m) array, or frame
        Real or complex samples, one to a row. A frame's dates, names and text are left out.
    estimator : {"tyler", "huber", "student", "mcd", "s", "mm", "scm"}
    q : float, default 0.95
        Huber: the share of Gaussian samples that keep their full weight.
    nu : float or "auto", default "auto"
        Student: the degrees of freedom.
    efficiency : float, default 0.85
        MM: the efficiency on Gaussian data.
    scale : {"median", "trace", "determinant"}, default "median"
        Tyler: the median squared distance is the Gaussian's, the trace m, or the determinant 1.
    support_fraction : float, optional
        MCD: the share of the rows in its subset, from 0.5 to 1. By default, and at least, the
        subset has (K + m + 1) // 2 rows.
    rank : int, optional
        The dimension that the data spans. By default it is found from the data's rounding.
    shrinkage : float, "auto" or "nonlinear", optional
        From 0 to 1, for few samples. Tyler, Huber and Student take it, and can then fit K ≤ m.
        "nonlinear" shrinks each eigenvalue by its own amount, which suits portfolios.
    shrink_to : "diagonal", "identity" or (m, m) array, optional
        By default the estimate's own diagonal, so that units play no part, or with a structure the
        identity.
    assume_centered : bool
        Take the location as zero. By default it is estimated robustly, with the scatter.
    location : (m,) array, optional
        Take the location as known.
    loading : float, optional
        Add white noise, this many decibels above the estimate's noise floor, for few samples.
    persymmetric : bool
        The scatter is persymmetric, as for a symmetric array or pulse train.
    low_rank : int, optional
        The scatter is a matrix of this rank plus white noise.
    tol : float, default 1e-9
        The largest residual that counts as converged. It does not depend on the data's units.
    max_iter : int, optional
        The most sweeps over the data.
    sample_weight : (K,) or (..., K) array, optional
        Whole numbers act as repetitions, and 0 or False leaves a row out.
    nodata : number or list of numbers, optional
        Values that mean "missing".
    keep_repeats : bool
        Fit a much repeated row as often as it occurs. By default a robust estimator counts it once.
    missing : {"use", "drop"}
        A row with missing values counts with its other cells, or is left out. MCD, S, MM, a
        structure and a stated rank always leave it out.
    cellwise : bool
        Treat the cells that the rest of their row does not explain as missing. Not for a stack.
    half_life : float, optional
        Halve a row's weight for each so many rows that follow it.
    per_sample : bool
        For a stack, keep each sample's squared distance and weight. A single fit always does.
    n_jobs : int, optional
        Threads, by default one for each core, or as joblib or ``OMP_NUM_THREADS`` limit them.
        The result does not depend on them.
    progress : bool or callable
        True shows progress on standard error. A callable gets ``(done, total)``.

    Returns
    -------
    Fit or BatchFit

    Raises
    ------
    MestError
        Names the cause. In a stack, a problem that fails gives a `DataWarning` and NaN instead.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 2)) * [1, 3]
    >>> X[:20] += 100
    >>> np.sqrt(mest.fit(X).scatter.diagonal()).round()
    array([1., 3.])
    >>> mest.fit(X[20:].reshape(10, 98, 2), "huber", q=0.9).scatter.shape
    (10, 2, 2)
    """
    table = as_table(X)
    if nodata is not None:
        table = table._replace(values=blank_out(table.values, nodata))
    values = table.values
    weights = None if sample_weight is None else as_weights(sample_weight, values)
    chosen, how = with_estimator(estimator, options), job(n_jobs, progress)
    screening = (keep_repeats, missing)
    if values.ndim == 2:
        return fit_table(table, weights, chosen, how, screening, half_life, cellwise)
    if cellwise:
        raise MestError("cellwise takes one problem, and not a stack")
    if half_life is not None:
        fading = as_weights(_native.forgetting(values.shape[-2], half_life), values)
        weights = fading if weights is None else weights * fading
    return as_batch_fit(
        _native.fit_batch(values, weights, chosen, screening, per_sample, how), chosen
    )


def channel_scatter(X: ArrayLike, estimator: str = "tyler", **options: Any) -> Values:
    """The scatter of signals of shape (..., channels, times), with the options of `fit`.

    It is an estimator for pyRiemann: ``Covariances(estimator=mest.channel_scatter)``. Riemannian
    methods need a positive definite matrix, so a direction in which the signals do not vary, as
    after an average reference, gets the geometric mean of the other eigenvalues.

    Examples
    --------
    >>> epochs = np.random.default_rng(0).normal(size=(5, 8, 200))
    >>> mest.channel_scatter(epochs, "huber").shape
    (5, 8, 8)
    """
    signals = as_table(as_values(X)).values
    fits = fit(signals.swapaxes(-1, -2), estimator, **options)
    scatter, ranks = fits.scatter, np.asarray(fits.rank)
    is_singular = (ranks > 0) & (ranks < signals.shape[-2])
    if is_singular.any():
        values, vectors = np.linalg.eigh(scatter[is_singular])
        rank = ranks[is_singular][:, None]
        is_spanned = np.arange(signals.shape[-2], 0, -1) <= rank
        typical = np.exp(np.log(np.where(is_spanned, values, 1)).sum(-1, keepdims=True) / rank)
        added = vectors * np.sqrt(np.where(is_spanned, 0, typical))[:, None]
        scatter[is_singular] += added @ added.conj().swapaxes(-1, -2)
    return scatter
