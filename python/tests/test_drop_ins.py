"""The uses in scikit-learn's gallery, with either import."""

import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import covariance
from sklearn.datasets import load_wine, make_blobs, make_moons
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.utils.estimator_checks import check_estimator

either = pytest.mark.parametrize("module", [covariance, mest], ids=["sklearn", "mest"])


@pytest.fixture
def X(rng):
    rows = rng.normal(size=(125, 2)) * [2, 1]
    rows[-25:] = rng.normal(size=(25, 2)) * [1, 7] + [0, 30]
    return rows


@either
def test_robust_distances_part_the_outliers(module, X):
    robust, plain = module.MinCovDet(random_state=0).fit(X), covariance.EmpiricalCovariance().fit(X)
    distances = robust.mahalanobis(X)
    assert distances[-25:].min() > distances[:-25].max()
    assert plain.mahalanobis(X)[-25:].min() < 10


@either
def test_the_error_norm_of_a_robust_estimate_is_small(module, X):
    truth = np.diag([4.0, 1.0])
    robust, plain = module.MinCovDet().fit(X), covariance.EmpiricalCovariance().fit(X)
    assert 100 * robust.error_norm(truth) < plain.error_norm(truth)
    assert np.square(robust.location_).sum() < 0.5


@either
def test_an_envelope_flags_its_contamination(module, rng):
    blobs, moons = make_blobs(255, centers=[[2, 2], [-2, -2]], random_state=0), make_moons(255)
    for inliers, _ in (blobs, moons):
        X = np.concatenate([inliers, rng.uniform(-6, 6, (45, 2))])
        envelope = module.EllipticEnvelope(contamination=0.15, random_state=42)
        assert (envelope.fit(X).predict(X) == -1).sum() == 45
        assert_array_equal(envelope.fit_predict(X), envelope.predict(X))


@either
def test_an_envelope_draws_its_boundary(module):
    X = load_wine().data[:, [1, 2]]
    for fraction in (None, 1.0):
        envelope = module.EllipticEnvelope(support_fraction=fraction, contamination=0.25).fit(X)
        shown = DecisionBoundaryDisplay.from_estimator(
            envelope, X, response_method="decision_function", plot_method="contour", levels=[0]
        )
        assert shown.response.min() < 0 < shown.response.max()


@pytest.mark.parametrize(
    "options",
    [{}, {"assume_centered": True}, {"support_fraction": 0.75}, {"store_precision": False}],
)
def test_every_attribute_means_what_scikit_learns_does(X, options, monkeypatch):
    ours = mest.EllipticEnvelope(**options).fit(X[70:110])
    theirs = covariance.EllipticEnvelope(**options, random_state=0).fit(X[70:110])
    assert np.linalg.det(ours.raw_covariance_) <= 1.000001 * np.linalg.det(theirs.raw_covariance_)

    # Its search stops short of the least determinant, so it is given our subset.
    def search(rows, **_):
        moments = covariance.EmpiricalCovariance().fit(rows[ours.raw_support_])
        return moments.location_, moments.covariance_, ours.raw_support_, moments.mahalanobis(rows)

    monkeypatch.setattr("sklearn.covariance._robust_covariance.fast_mcd", search)
    theirs.fit(X[70:110])
    assert ours.get_params().keys() == theirs.get_params().keys()
    for name in (name for name in vars(theirs) if name.endswith("_")):
        own, expected = getattr(ours, name), getattr(theirs, name)
        assert own is expected is None or np.allclose(own, expected), name
    assert_allclose(ours.correct_covariance(X[70:110]), theirs.correct_covariance(X[70:110]))


@pytest.mark.parametrize("kind", [mest.EllipticEnvelope, mest.Tyler, mest.Huber, mest.PCA])
def test_whole_weights_are_repetitions(kind, X):
    weights = np.arange(len(X)) % 3.0
    weighted, repeated = (
        kind().fit(X, sample_weight=weights),
        kind().fit(X.repeat(np.intp(weights), 0)),
    )
    assert_array_equal(weights, np.arange(len(X)) % 3)
    assert_allclose(weighted.covariance_, repeated.covariance_, rtol=1e-7)
    assert_allclose(getattr(weighted, "offset_", 0), getattr(repeated, "offset_", 0))


def test_a_flag_among_the_columns_is_no_error(X):
    with pytest.warns(UserWarning, match="not full rank"):
        fitted = mest.MinCovDet().fit(np.c_[X, np.arange(125) % 5 == 0])
    assert not fitted.support_[-25:].any()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [mest.MinCovDet, mest.EllipticEnvelope])
def test_scikit_learns_checks_pass(kind):
    check_estimator(kind())
