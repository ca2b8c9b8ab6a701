import pickle

import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.decomposition import PCA


@pytest.fixture(params=["real", "complex"])
def X(request):
    shape = [[3, 1, 0], [1, 2, 0.5], [0, 0.5, 1]]
    return mest.sample(300, scatter=shape, law="student:4", field=request.param, seed=0)


def test_a_fit_gives_what_numpy_makes_of_its_scatter(X):
    fit = mest.fit(X)
    M, V, spreads = fit.scatter, fit.eigenvectors, np.sqrt(fit.scatter.diagonal())
    assert_allclose(fit.eigenvalues, np.linalg.eigvalsh(M)[::-1])
    assert_allclose(M @ V, V * fit.eigenvalues, atol=1e-12)
    assert_allclose(fit.correlation, M / np.outer(spreads, spreads))
    weights = np.linalg.solve(M, X[0])
    assert_allclose(fit.adaptive_weights(X[0]), weights / np.vdot(X[0], weights))
    assert fit.adaptive_weights(X[:2]).shape == (2, 3)


@pytest.mark.parametrize("options", [{}, {"scale": "trace"}, {"estimator": "huber"}])
def test_the_named_standard_errors_are_those_of_their_functionals(X, options):
    fit = pickle.loads(pickle.dumps(mest.fit(X, **options)))
    errors, of = fit.standard_errors, fit.functional_standard_error
    assert_allclose(errors.scatter[0, 1].real, of(lambda M: M[0, 1].real), rtol=1e-6)
    assert_allclose(errors.scatter[0, 1].imag, of(lambda M: M[0, 1].imag), rtol=1e-6)
    assert_allclose(errors.eigenvalues[0], of(lambda M: np.linalg.eigvalsh(M)[-1]), rtol=1e-6)
    coherence = of(lambda M: abs(M[0, 1]) / np.sqrt(M[0, 0] * M[1, 1]))
    assert_allclose(errors.correlation[0, 1], coherence, rtol=0.01)
    (low, high), (wide_low, wide_high) = map(fit.eigenvalue_interval, (0.9, 0.99))
    assert np.all((wide_low < low) & (low < fit.eigenvalues) & (high < wide_high))


def test_what_has_no_interval_says_why(X):
    with pytest.raises(mest.MestError, match="no theory for MCD"):
        mest.fit(X, "mcd").correlation_interval()
    with pytest.raises(mest.MestError, match="between 0 and 1"):
        mest.fit(X).scatter_interval(95)
    with pytest.raises(ZeroDivisionError):
        mest.fit(X).functional_interval(lambda M: 1 / 0)
    X[3, 1] = np.nan
    with pytest.warns(mest.DataWarning), pytest.raises(mest.MestError, match='missing="drop"'):
        mest.fit(X).eigenvalue_interval()


def test_the_loss_is_reed_mallett_and_brennans():
    loss, law = mest.SinrLoss(8, 20), stats.beta(14, 7)
    found = [loss.mean, loss.quantile(0.05), loss.probability_below(0.5)]
    assert_allclose(found, [law.mean(), law.ppf(0.05), law.cdf(0.5)])


def test_tests_take_frames_and_do_not_depend_on_the_threads(X):
    first, second, third = (pd.DataFrame(part, columns=list("abc")) for part in np.split(X, 3))
    found = mest.equal_scatter_test(first, second, third)
    assert found == mest.equal_scatter_test(first, second, third, n_jobs=1)
    assert found.p_value > 0.01 and found.samples_used == [100] * 3
    assert mest.sphericity_test(first, assume_centered=True).p_value < 1e-4
    with pytest.raises(mest.MestError, match="columns"):
        mest.equal_scatter_test(first, second[list("cba")])


def test_components_of_the_sample_covariance_are_scikit_learns(rng):
    X = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5))
    ours, theirs = mest.PCA(0.9, estimator="scm").fit(X), PCA(0.9).fit(X)
    scores = theirs.transform(X)
    assert_allclose(ours.transform(X), scores, atol=1e-9)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    residuals = X - theirs.inverse_transform(scores)
    assert_allclose(ours.orthogonal_distances(X), np.linalg.norm(residuals, axis=1))
    assert_allclose(ours.score_distances(X), np.linalg.norm(scores / scores.std(0), axis=1))


def test_all_components_give_the_rows_back(X):
    pca = mest.PCA(estimator=mest.Huber(0.8), whiten=True).fit(X)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-9)
    assert_allclose(pca.score_distances(X) ** 2, pca.mahalanobis(X))


def test_a_functional_may_be_in_single_precision():
    fit = mest.fit(mest.sample(200, 3, correlation=0.6, seed=0))
    rounded = fit.functional_interval(lambda M: np.float32(M[0, 1]))
    assert_allclose(rounded, fit.functional_interval(lambda M: M[0, 1]), atol=1e-3)
