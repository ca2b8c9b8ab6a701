"""Robust scatter (covariance) estimation and outlier detection for real and complex data."""

from ._errors import ConvergenceError, DataWarning, MestError
from ._fit import fit
from ._native import VERSION as __version__
from ._results import BatchFit, Fit

__all__ = ["BatchFit", "ConvergenceError", "DataWarning", "Fit", "MestError", "__version__", "fit"]
