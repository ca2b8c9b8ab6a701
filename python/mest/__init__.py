"""Robust scatter (covariance) estimation and outlier detection for real and complex data."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._boundary.errors import ConvergenceError, DataWarning, MestError
from ._fit import channel_scatter, fit
from ._inference import Interval, SinrLoss, StandardErrors
from ._inference.tests import ScatterTest, count_sources, equal_scatter_test, sphericity_test
from ._mixture import Mixture, fit_mixture
from ._models import Coefficients, Threshold, coefficients, sample, threshold
from ._native import VERSION as __version__
from ._report import Causes, Group, Report
from ._results import BatchFit, Fit
from ._rolling import RollingFit, rolling
from ._scan import Evaluation, Object, ObjectEvaluation, Scan, Status, scan
from ._scenes.change import Change, change
from ._scenes.scatter_map import ScatterMap, scatter_map
from ._signatures import doppler_steering, space_time_steering
from ._study import Figure, Simulation, simulate

if TYPE_CHECKING:
    from ._drop_ins import EllipticEnvelope, MinCovDet
    from ._estimators import MCD, MM, Huber, Student, Tyler
    from ._inference.pca import PCA
    from ._outliers import OutlierDetector

__all__ = [
    "MCD", "MM", "PCA", "BatchFit", "Causes", "Change", "Coefficients", "ConvergenceError",
    "DataWarning", "EllipticEnvelope", "Evaluation", "Figure", "Fit", "Group", "Huber", "Interval",
    "MestError", "MinCovDet", "Mixture", "Object", "ObjectEvaluation", "OutlierDetector", "Report",
    "RollingFit", "Scan", "ScatterMap", "ScatterTest", "Simulation", "SinrLoss", "StandardErrors",
    "Status", "Student", "Threshold", "Tyler", "__version__", "change", "channel_scatter",
    "coefficients", "count_sources", "doppler_steering", "equal_scatter_test", "fit", "fit_mixture",
    "rolling", "sample", "scan", "scatter_map", "simulate", "space_time_steering",
    "sphericity_test", "threshold",
]  # fmt: skip


def __getattr__(name: str) -> object:
    # scikit-learn, Matplotlib and Dask each take longer to import than most jobs take to run.
    if name in ("dask", "plot"):
        return import_module(f".{name}", __name__)
    if name in __all__:
        modules = {"OutlierDetector": "._outliers", "PCA": "._inference.pca"}
        modules |= dict.fromkeys(["MinCovDet", "EllipticEnvelope"], "._drop_ins")
        return getattr(import_module(modules.get(name, "._estimators"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
