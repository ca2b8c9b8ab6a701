import pickle

import mest
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.classification import MDM
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import clone
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

ALL = [
    mest.Tyler(),
    mest.Huber(),
    mest.Student(),
    mest.MCD(),
    mest.MM(),
    mest.PCA(),
    mest.OutlierDetector(pfa=0.2),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_scikit_learns_checks_pass(estimator):
    refused = {
        "check_complex_data": "it is supported",
        "check_sample_weights_not_overwritten": "one row has 40% of its weight",
        "check_sample_weight_equivalence_on_dense_data": "it has 15 rows of 30 variables",
    }
    check_estimator(estimator, expected_failed_checks=refused)


def test_the_score_is_scikit_learns_gaussian_likelihood(rng):
    X, Y = rng.normal(size=(2, 100, 3))
    ours, theirs = mest.Huber().fit(X), EmpiricalCovariance().fit(X)
    theirs.location_ = ours.location_
    theirs._set_covariance(ours.covariance_)
    assert_allclose(ours.score(Y), theirs.score(Y))
    assert_allclose(ours.mahalanobis(Y), theirs.mahalanobis(Y))


@pytest.mark.parametrize("estimator", ALL, ids=repr)
def test_complex_fits_pickle(estimator):
    X = mest.sample(100, 3, field="complex", seed=0)
    fitted = clone(estimator).fit(X)
    restored = pickle.loads(pickle.dumps(fitted))
    assert restored.get_params() == fitted.get_params()
    assert_array_equal(restored.mahalanobis(X), fitted.mahalanobis(X))


def test_a_pickle_of_a_later_format_is_refused():
    with pytest.raises(mest.MestError, match="format version 3"):
        mest.Tyler().__setstate__({"format_version": 3})


def test_columns_in_another_order_are_refused(rng):
    frame = pd.DataFrame(rng.normal(size=(50, 2)), columns=["a", "b"])
    fitted = mest.Tyler().fit(frame)
    assert list(fitted.feature_names_in_) == ["a", "b"]
    with pytest.raises(ValueError, match="feature names"):
        fitted.mahalanobis(frame[["b", "a"]])


def test_a_pipeline_flags_a_cluster(rng):
    X = rng.normal(size=(400, 4))
    X[:40] += 10
    labels = make_pipeline(StandardScaler(), mest.OutlierDetector(pfa=1e-4)).fit_predict(X)
    assert_array_equal(np.flatnonzero(labels == -1), np.arange(40))


def test_a_pyriemann_pipeline_classifies_epochs_with_artefacts():
    classes = [
        mest.sample((30, 100), 4, law="student:1", correlation=rho, seed=1 + int(rho > 0))
        for rho in (0, 0.6)
    ]
    epochs, labels = np.concatenate(classes).swapaxes(1, 2), np.repeat([0, 1], 30)
    pipeline = make_pipeline(Covariances(estimator=mest.channel_scatter), MDM())
    assert pipeline.fit(epochs[::2], labels[::2]).score(epochs[1::2], labels[1::2]) == 1


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_average_referenced_eeg_goes_through_the_tangent_space(dtype):
    classes = [mest.sample((30, 200), 8, law="student:3", correlation=rho) for rho in (0, 0.7)]
    epochs, labels = 1e-5 * np.concatenate(classes).swapaxes(1, 2), np.repeat([0, 1], 30)
    epochs = (epochs - epochs.mean(1, keepdims=True)).astype(dtype)
    steps = Covariances(estimator=mest.channel_scatter), TangentSpace(), LogisticRegression()
    with pytest.warns(mest.DataWarning, match="rank 7|exact relation"):
        pipeline = make_pipeline(*steps).fit(epochs[::2], labels[::2])
        assert pipeline.score(epochs[1::2], labels[1::2]) == 1


def test_new_rows_are_calibrated_on_the_table_as_it_was_fitted(rng):
    X, Y = rng.normal(size=(2, 300, 4))
    stored = pickle.loads(pickle.dumps(mest.OutlierDetector().fit(X)))
    waiting, rows = mest.OutlierDetector().fit(X), X.copy()
    X *= 100
    assert_array_equal(waiting.cell_p_values(Y), stored.cell_p_values(Y))
    assert_array_equal(waiting.score_samples(rows), stored.score_samples(rows))
    assert waiting.threshold_ == stored.threshold_ == -waiting.offset_
    assert stored._new_rows._training is None
