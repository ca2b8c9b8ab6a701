"""Threads, signals and forks. Each endless job ends only if the feature works."""

import multiprocessing
import signal
import threading

import mest
import pytest
from numpy.testing import assert_array_equal

ENDLESS = {"field": "real", "dim": 4, "samples": 40, "trials": 10**15}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_another_thread_runs_and_ctrl_c_stops_the_job(n_jobs):
    # A shell starts a background job with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        mest.simulate(**ENDLESS, n_jobs=n_jobs)


def test_progress_counts_up_and_can_cancel():
    seen = []
    mest.fit(mest.sample((50, 30), 3, seed=0), progress=lambda *state: seen.append(state))
    assert seen[-1] == (50, 50)
    with pytest.raises(ZeroDivisionError):
        mest.simulate(**ENDLESS, progress=lambda done, total: 1 / (done == 0))


def threaded_fit():
    return mest.fit(mest.sample((400, 100), 8, seed=0), n_jobs=2).scatter


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_a_forked_child_has_threads_of_its_own():
    expected = threaded_fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(threaded_fit).get(timeout=120), expected)
