import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat
from sklearn.metrics import roc_auc_score


def test_a_score_is_the_distance_from_the_windows_own_fit():
    cube = mest.sample((20, 15), 3, law="k:1", seed=0)
    mask = np.ones((20, 15), bool)
    mask[9, 9] = False
    found = mest.scan(cube, window=(7, 5), guard=3, mask=mask, tol=1e-10)
    background = np.zeros_like(mask)
    background[7:14, 5:10], background[9:12, 6:9] = mask[7:14, 5:10], False
    assert_allclose(found.score[10, 7], mest.fit(cube[background]).mahalanobis(cube[10, 7]), 1e-6)
    assert found.status[9, 9] == mest.Status.MASKED
    assert np.isnan(found.p_value[9, 9])


def test_a_doppler_bank_names_the_frequency():
    cells = mest.sample(400, 8, law="k:0.5", field="complex", correlation=0.9, seed=2)
    bank = mest.doppler_steering(8, np.fft.fftfreq(8))
    assert_allclose(bank, np.fft.ifft(np.eye(8)) * 8, atol=1e-14)
    cells[200] += 10 * bank[3]
    found = mest.scan(cells, window=41, guard=3, target=bank, assume_centered=True, pfa=1e-3)
    assert_array_equal(found.detections[0], [200])
    assert found.signature[200] == 3
    assert 200 in mest.plot.scan_map(found).lines[1].get_xdata()


def test_the_evaluation_is_scikit_learns(rng):
    cube, truth = rng.normal(size=(30, 30, 4)), rng.random((30, 30)) < 0.02
    cube[truth] *= 2
    found = mest.scan(cube)
    assert_allclose(found.evaluate(truth).auc, roc_auc_score(truth.ravel(), -found.p_value.ravel()))
    marks = mest.plot.scan_map(found).collections[0].get_offsets()
    assert_array_equal(marks, found.detections[:, ::-1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"window": 4}, "odd"),
        ({"window": -3}, "window"),
        ({"window": 5, "guard": 0}, "odd"),
        ({"guard": 3}, "needs a window"),
        ({"components": 9}, "components"),
        ({"target": [1, 2]}, "bands"),
        ({"target": [1j, 2, 3]}, "complex"),
        ({"mask": np.ones(3)}, "shape"),
        ({"mask": np.zeros((9, 9))}, "no pixel"),
        ({"pfa": np.nan}, "rate"),
    ],
)
def test_errors_name_their_cause(options, cause, rng):
    with pytest.raises(mest.MestError, match=cause):
        mest.scan(rng.normal(size=(9, 9, 3)), **options)


def test_hydice_holds_its_rate(public_data):
    scene = loadmat(public_data / "scenes/HYDICE_data.mat")
    result = mest.scan(scene["data"], components=10, window=15, guard=5).evaluate(scene["map"])
    assert result.auc >= 0.997
    assert 0.005 <= result.false_alarm_rate <= 0.02


def test_a_nodata_value_is_a_gap_or_else_a_mask(rng):
    cube = (100 * rng.standard_normal((20, 20, 3))).astype("i2")
    cube[3, 4:9, 1] = -9999
    gaps = mest.scan(np.where(cube == -9999, np.nan, cube))
    np.testing.assert_allclose(mest.scan(cube, nodata=-9999).score, gaps.score)
    marked = mest.scan(cube, nodata=-9999, missing="drop")
    np.testing.assert_array_equal(marked.score, mest.scan(cube, mask=cube[..., 1] != -9999).score)
    assert np.isnan(marked.score).sum() == 5
