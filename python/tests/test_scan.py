import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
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
    assert_array_equal(marks, [own.peak[::-1] for own in found.objects[:10]])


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
        ({"doppler_bins": 4}, "complex"),
        ({"spatial": 0.1}, "doppler"),
        ({"each_signature": True}, "need a target"),
        ({"block": 3}, "blocks"),
        ({"train": np.ones((9, 4))}, "4 bands"),
        ({"background": np.zeros((9, 9))}, "no pixel"),
        ({"target": [1, 2, 3], "wavelengths": [4, 5, 6]}, "target_wavelengths"),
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


def test_objects_are_scipys_components(rng):
    found = mest.scan(rng.normal(size=(50, 60, 3)), pfa=0.2)
    labels, count = ndimage.label(found.p_value <= 0.2, np.ones((3, 3)))
    assert len(found.objects) == count
    for own in found.objects:
        pixels = np.argwhere(labels == labels[own.peak])
        assert_allclose(own.centre, pixels.mean(0))
        assert (own.area, own.p_value) == (len(pixels), found.p_value[tuple(pixels.T)].min())
    assert found.evaluate_objects(labels == labels[found.objects[2].peak]) == (1, 1, [3], count - 1)


def test_a_spectrum_is_resampled_and_has_an_amplitude(rng):
    bands, fine = np.arange(400, 900, 25), np.arange(0.44, 1, 0.001)
    cube = rng.normal(size=(30, 30, 20))
    cube[7, 9] += 0.5 * 40 * np.sin(bands / 70)
    options = {"target_wavelengths": fine, "wavelengths": bands}
    with pytest.warns(mest.DataWarning, match="does not cover, 2 in all"):
        found = mest.scan(cube, target=40 * np.sin(fine / 0.07), **options)
    assert found.objects[0].peak == (7, 9)
    assert found.amplitude[7, 9] == pytest.approx(0.5, abs=0.04)


def test_bursts_and_channels_are_arranged_as_numpy_would():
    echoes = mest.sample(32, 40, field="complex", seed=0)
    options = {"assume_centered": True, "law": "gaussian", "estimator": "scm"}
    bursts = echoes.reshape(4, 8, 40).transpose(0, 2, 1)
    found = mest.scan(echoes, block=8, window=21, doppler=0.1, **options)
    target = mest.doppler_steering(8, 0.1)
    assert_allclose(found.score, mest.scan(bursts, window=(1, 21), target=target, **options).score)

    gates = echoes.reshape(-1, 4, 2)
    vector = np.kron(mest.doppler_steering(4, 0.1), mest.doppler_steering(2, 0.3))
    assert_allclose(mest.space_time_steering(4, 2, 0.1, 0.3), vector)
    found = mest.scan(gates, doppler=0.1, spatial=0.3, **options)
    assert_allclose(found.score, mest.scan(gates.reshape(-1, 8), target=vector, **options).score)
    each = mest.scan(echoes.reshape(-1, 8), doppler_bins=4, each_signature=True, **options)
    assert (each.p_value.shape, each.status.shape) == ((160, 4), (160,))
    assert mest.plot.scan_map(each).get_xlabel() == "signature"


def test_a_stack_scores_its_own_cells():
    data = mest.sample((3, 5, 22), 4, field="complex", correlation=0.7, seed=1)
    fits, cells, p = mest.fit(data[..., 2:, :]), data[..., :2, :], mest.doppler_steering(4, 0.2)[0]
    y, inverse = cells - fits.location[..., None, :], np.linalg.inv(fits.scatter)
    distance = np.einsum("...ci,...ij,...cj->...c", y.conj(), inverse, y).real
    matched = abs(np.einsum("i,...ij,...cj->...c", p.conj(), inverse, y)) ** 2
    matched /= (p.conj() @ inverse @ p).real[..., None]
    assert_allclose(fits.mahalanobis(cells), distance)
    assert_allclose(fits.score(cells, p, "kelly"), matched / (21 + distance))
    assert_allclose(fits.score(cells[..., 0, :], p), (matched / distance)[..., 0])
    with pytest.raises(mest.MestError, match="shape"):
        fits.score(cells[0], p)


def test_a_design_gives_a_detection_curve():
    design = {"field": "complex", "dim": 4, "samples": 6, "statistic": "amf", "loading": 3}
    with pytest.raises(mest.MestError, match="scatter"):
        mest.threshold(**design)
    found = mest.threshold(**design, scatter=np.eye(4), doppler=0.2, snr=[-40, 40], budget=0.2)
    assert_allclose(found.detection_probabilities, [0.01, 1], atol=0.003)


def test_sea_clutter_holds_its_rate_and_training_shows_a_lasting_target(public_data):
    clutter, target = (
        np.load(public_data / f"radar/ipix_40_{name}.npy").ravel() for name in ("clutter", "target")
    )
    found = mest.scan(clutter, block=16, window=69, guard=5, doppler_bins=16, assume_centered=True)
    assert 0.007 < np.mean(found.p_value <= 0.01) < 0.014
    options = {"train": clutter, "block": 32, "doppler": 0, "statistic": "amf"}
    p_values = np.r_[mest.scan(clutter, **options).p_value, mest.scan(target, **options).p_value]
    assert roc_auc_score(np.repeat([0, 1], len(p_values) // 2), -p_values) > 0.9
