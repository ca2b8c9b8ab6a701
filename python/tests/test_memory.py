"""Jobs in a process that may have less memory than they would like."""

import subprocess
import sys

import pytest

PRELUDE = """
import resource, warnings, numpy as np, mest
warnings.simplefilter("ignore")
X = np.resize(np.random.default_rng(0).integers(-100, 100, (1_000_003, 8), "i1"), (12_000_000, 8))
trained = mest.OutlierDetector().fit(X[:500])
trained.cell_p_values(X[:1])
used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (used + 300_000_000,) * 2)
"""
REFUSED = """
for job in [
    lambda: mest.fit(X, "mcd"),
    lambda: mest.OutlierDetector().fit(X),
    lambda: mest.OutlierDetector().trailing(X, 100),
    lambda: mest.rolling(X, 50),
    lambda: mest.fit_mixture(X, 2),
    lambda: mest.scan(X.reshape(4000, -1, 8)),
    lambda: mest.sphericity_test(X),
    lambda: trained.cell_p_values(X),
    lambda: trained.causes(X),
]:
    try:
        job()
    except MemoryError as error:
        print(error)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limit is Linux's")


def run(script):
    done = subprocess.run([sys.executable, "-c", PRELUDE + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_rows_are_fitted_without_room_for_a_copy():
    (ratio,) = run("print(mest.fit(X, 'scm', n_jobs=1).scatter[0, 0] / ((200**2 - 1) / 12))")
    assert float(ratio) == pytest.approx(1, abs=0.004)


def test_what_has_no_room_is_an_error_that_gives_the_size():
    refusals = run(REFUSED)
    assert len(refusals) == 9 and all("B" in refusal for refusal in refusals)
