import os

import dask.array as da
import mest
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal

STUDY = {"field": "complex", "dim": 4, "samples": 40, "law": "student:2", "trials": 3000}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


class DieOnce(WorkerPlugin):
    """Ends the process of the first worker that has done one such task and starts another."""

    def __init__(self, task, marker):
        self.task, self.marker, self.started = task, marker, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing" and str(key).startswith(self.task)
        if self.started == 2 and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


@pytest.fixture(params=[False, True], ids=["steady", "a worker dies"])
def dying_in(request, client, tmp_path):
    marker = tmp_path / "died"
    yield lambda task: request.param and client.register_plugin(DieOnce(task, marker), name="die")
    assert marker.exists() == request.param


def test_a_chunked_scan_equals_the_whole(dying_in, rng):
    cube = mest.sample((60, 30), 12, law="student:4", correlation=0.9, seed=0)
    options = {"window": 9, "guard": 3, "components": 4, "mask": rng.random((60, 30)) > 0.02}
    dying_in("score")
    found = mest.dask.scan(da.from_array(cube, chunks=(3, 16, 5)), **options)
    expected = mest.scan(cube, **options)
    assert_array_equal(found.status, expected.status)
    assert_allclose(found.score, expected.score, rtol=1e-9)
    assert_allclose(found.p_value, expected.p_value, rtol=1e-6)


def test_a_split_study_equals_the_whole(dying_in):
    dying_in("run_trials")
    found, expected = mest.dask.simulate(**STUDY, tasks=12), mest.simulate(**STUDY)
    assert found.trials == 3000
    assert_allclose(list(found.figures.values()), list(expected.figures.values()), rtol=1e-10)


def test_a_chunked_stack_equals_the_whole(client):
    X = mest.sample((20, 2, 30), 3, seed=0)
    X[13, 1] = 0
    with pytest.warns(mest.DataWarning, match=r"\(13, 1\)"):
        found, expected = mest.dask.fit(da.from_array(X, chunks=6), "huber"), mest.fit(X, "huber")
    assert found.errors == expected.errors
    assert_allclose(found.scatter, expected.scatter, atol=1e-8)
    assert np.count_nonzero(found.converged) == 39


@pytest.mark.parametrize("options", [{}, {"train": mest.sample((40, 20), 4, seed=5)}])
def test_the_default_scan_and_a_trained_one_are_the_same_in_chunks(options):
    cube = mest.sample((70, 30), 4, law="student:5", seed=4)
    chunked = mest.dask.scan(da.from_array(cube, chunks=(16, 30, 4)), **options)
    np.testing.assert_allclose(chunked.p_value, mest.scan(cube, **options).p_value, rtol=1e-6)
