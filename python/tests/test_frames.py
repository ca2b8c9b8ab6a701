import datetime
import pickle

import joblib
import mest
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from mest._boundary.job import default_jobs
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore:left out the columns")
VALUES = mest.sample(200, 3, law="student:5", seed=0)
VALUES[7, 1] += 50
DAYS = [datetime.date(2024, 1, 1) + datetime.timedelta(day) for day in range(200)]
COLUMNS = {
    "day": DAYS,
    "customer_id": np.arange(200) * 7,
    "a": VALUES[:, 0],
    "site": ["north", "south"] * 100,
    "b": VALUES[:, 1],
    "is_new": np.arange(200) % 3 == 0,
    "c": list(map(repr, VALUES[:, 2].tolist())),
}
KINDS = [pd.DataFrame, pl.DataFrame, pa.table]


@pytest.mark.parametrize("kind", KINDS)
def test_a_frame_has_the_variables_of_its_file(kind):
    frame = kind(COLUMNS)
    with pytest.warns(mest.DataWarning, match="'day' .dates.*'customer_id' .row names"):
        fit = mest.fit(frame)
    assert fit.columns == ["a", "b", "c"]
    assert_allclose(fit.scatter, mest.fit(VALUES).scatter)
    assert_allclose(fit.mahalanobis(frame[:1]), fit.squared_distances[:1])
    assert type(fit.to_frame()) is type(frame)
    assert_allclose(np.asarray(fit.to_frame()["b"]), fit.scatter[:, 1])

    detector = pickle.loads(pickle.dumps(mest.OutlierDetector(pfa=1e-4).fit(frame)))
    assert list(detector.feature_names_in_) == ["a", "b", "c"]
    assert list(detector.predict(frame[6:8])) == [1, -1]
    assert np.asarray(detector.report_.to_frame()["causes"])[7] == "b"


def test_results_keep_an_index_or_a_column_of_dates():
    indexed = pd.DataFrame(COLUMNS).set_index("day")
    assert mest.OutlierDetector(pfa=1e-4).fit(indexed).report_.to_frame().outlier[DAYS[7]]
    assert mest.rolling(pl.DataFrame(COLUMNS), 100, step=100).index.tolist() == DAYS[99::100]


@pytest.mark.parametrize("kind", KINDS)
def test_nulls_are_missing_and_stray_words_are_refused(kind):
    counts = [None, *(row * row % 17 for row in range(199))]
    with pytest.warns(mest.DataWarning, match="row"):
        fit = mest.fit(kind({"a": VALUES[:, 0], "n": counts}), missing="drop")
    assert list(fit.missing_rows) == [0]
    with pytest.raises(mest.MestError, match="column 'c' has \"about 3\" at index 1"):
        mest.fit(kind({**COLUMNS, "c": ["1", "about 3", *COLUMNS["c"][2:]]}))


def test_xarray_is_read_by_its_names_and_labels_its_maps():
    cube = mest.sample((30, 40), 4, seed=1)
    grid = {"y": 10.0 * np.arange(30), "x": 5.0 * np.arange(40)}
    scene = xr.DataArray(cube.transpose(2, 0, 1), grid, ["band", "y", "x"])
    found, plain = mest.scan(scene, window=9), mest.scan(cube, window=9)
    assert_allclose(found.p_value, plain.p_value)
    assert found.p_value.sel(y=20, x=15) == found.p_value[2, 3]
    assert_array_equal(found.detections, plain.detections)
    assert found.objects == plain.objects
    assert_allclose(mest.fit(scene).scatter, mest.fit(cube.reshape(-1, 4)).scatter)
    assert mest.scatter_map(scene, 5).scatter.dims == ("y", "x", "band", "other_band")
    dates = xr.concat([scene, scene + 0.1 * scene.roll(x=3)], "time").transpose(..., "time")
    assert mest.change(dates).date.dims == ("y", "x")


def test_a_list_of_masked_arrays_keeps_its_masks():
    rows = list(np.ma.masked_greater(VALUES, 40))
    with pytest.warns(mest.DataWarning):
        assert list(mest.fit(rows, missing="drop").missing_rows) == [7]


def test_a_subclass_may_have_its_own_parameters():
    class Named(mest.Huber):
        def __init__(self, label="x"):
            super().__init__(0.8)
            self.label = label

    assert_array_equal(Named().fit(VALUES).covariance_, mest.Huber(0.8).fit(VALUES).covariance_)


@pytest.mark.parametrize("call", [mest.fit, mest.scan, mest.sphericity_test, mest.count_sources])
def test_an_unknown_keyword_is_named(call):
    with pytest.raises(TypeError, match=r"^unexpected keyword argument 'windw'"):
        call(VALUES, windw=3)


def test_no_n_jobs_follows_joblib_and_openmp(monkeypatch):
    monkeypatch.delenv("RAYON_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert default_jobs() is None
    with joblib.parallel_config(n_jobs=3):
        assert default_jobs() == 3
        monkeypatch.setenv("OMP_NUM_THREADS", "2,1")
        assert default_jobs() == 2
