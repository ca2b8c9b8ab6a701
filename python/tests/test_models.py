import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def test_samples_follow_their_law():
    scatter, location = np.array([[2, 1j], [-1j, 1]]), np.array([5, -1j])
    X = mest.sample(100_000, law="student:4", scatter=scatter, location=location, seed=0) - location
    radii = np.einsum("ki,ij,kj->k", X.conj(), np.linalg.inv(scatter), X).real
    assert stats.kstest(radii / 2, stats.f(4, 4).cdf).pvalue > 1e-3


def test_only_the_seed_changes_the_samples():
    draw = lambda **options: mest.sample(100_000, 3, **options)  # noqa: E731
    assert_array_equal(draw(seed=1, n_jobs=1), draw(seed=1, n_jobs=2))
    assert not np.array_equal(draw(), draw())


def test_tylers_coefficients_are_the_closed_forms():
    found = mest.coefficients(field="real", dim=4, law="k:0.5")
    assert_allclose([found.theta1, found.sigma1, found.sigma2], [6 / 4, 2 / 4, 4 / 16])
    with pytest.raises(mest.MestError, match="does not exist"):
        mest.coefficients("scm", field="real", dim=4, law="student:2")


def test_a_threshold_holds_against_plain_trials():
    found = mest.threshold(field="complex", dim=3, samples=12, pfa=0.05, law="student:3")
    X = mest.sample((40_000, 13), 3, law="student:3", field="complex", seed=5)
    fits = mest.fit(X[:, 1:], tol=1e-6)
    new = (X[:, 0] - fits.location)[..., None]
    distances = (new.conj() * np.linalg.solve(fits.scatter, new)).sum(axis=(1, 2)).real
    error = np.hypot(found.relative_error, 1 / np.sqrt(40_000 * 0.05))
    assert abs(np.mean(distances > found) / 0.05 - 1) < 4 * error


def test_ranges_of_trials_merge_into_the_whole():
    study = {"field": "real", "dim": 3, "samples": 50, "estimator": "huber"}
    first, second = (mest.simulate(**study, trials=range(n, n + 300)) for n in (0, 300))
    merged = mest.Simulation(second.json).merge(first)
    assert merged.trials == 600
    assert_allclose(merged.figures["phi"], mest.simulate(**study, trials=600).figures["phi"])
    with pytest.raises(mest.MestError, match="twice"):
        first.merge(first)
