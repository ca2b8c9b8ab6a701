import pickle

import dask.array as da
import mest
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats


def speckle(dates):
    return mest.sample((dates, 40, 30), 3, field="complex", law="k:0.5", correlation=0.5, seed=0)


def test_a_complex_score_is_the_sum_of_its_two_tests():
    dates = speckle(3)
    dates[2, 10:30] *= [1.5, 1, 1]
    shapes, amplitudes = [], []
    for window in dates[:, 17:24, 7:14].reshape(3, 49, 3):
        fit = mest.fit(window, assume_centered=True, scale="determinant")
        shapes.append(fit.scatter)
        amplitudes.append(np.sqrt(fit.squared_distances))
    worth = 49 * 3 / 4
    box = 1 - 17 / 18 * (3 / worth - 1 / (3 * worth)) / 2
    of_shape = 2 * box * 3 * worth * np.linalg.slogdet(np.mean(shapes, 0))[1]
    shares = amplitudes / np.sum(amplitudes, 0) - 1 / 3
    of_power = -96 * np.log(1 - 49 * np.sum(shares.mean(1) ** 2) / np.sum(shares**2))
    found = mest.change(dates)
    assert_allclose(found.score[20, 10], of_shape + of_power, rtol=2e-3)
    assert_allclose(found.p_value[20, 10], stats.chi2.sf(found.score[20, 10], 18), rtol=0.01)
    assert (found.sensor, found.window) == ("sar", (7, 7))
    assert_array_equal(pickle.loads(pickle.dumps(found)).date, found.date)


@pytest.mark.parametrize("convert", [np.asarray, np.real, lambda own: abs(own[..., 0])])
def test_chunks_give_the_same_change(convert, rng):
    dates, mask = list(convert(speckle(2))), rng.random((40, 30)) > 0.05
    dates[1][5, 5] = -999
    whole = mest.change(dates, mask=mask, nodata=-999)
    chunked = [da.from_array(date, chunks=9) for date in dates]
    chunked = mest.dask.change(chunked, mask=mask, nodata=-999)
    assert whole.status[5, 5] == mest.Status.MASKED and whole.date[5, 5] == 0
    assert_array_equal(chunked.status, whole.status)
    assert_allclose(chunked.p_value, whole.p_value, rtol=1e-2)


def test_dates_that_do_not_go_together_are_refused():
    first, second = speckle(2)
    for dates, cause in [
        ([first], "2 dates"),
        ([first, second[1:]], "one shape"),
        ([first, second.real], "complex"),
    ]:
        with pytest.raises(mest.MestError, match=cause):
            mest.change(dates)


def test_a_map_streams_into_a_file(tmp_path):
    cube = speckle(1)[0].astype(np.complex64)
    out = np.lib.format.open_memmap(tmp_path / "map.npy", "w+", complex, (40, 30, 3, 3))
    found = mest.scatter_map(cube, (3, 5), "scm", assume_centered=True, out=out)
    window = cube[:3, 25:].reshape(-1, 3).astype(complex)
    assert_allclose(out[0, 29], window.T @ window.conj() / 15)
    assert found.scatter is out and np.all(found.samples_used == 15)
