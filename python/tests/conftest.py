import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest

matplotlib.use("agg")


@pytest.fixture
def public_data():
    if "MEST_TEST_DATA" not in os.environ:
        pytest.skip("MEST_TEST_DATA is not set")
    return Path(os.environ["MEST_TEST_DATA"])


@pytest.fixture
def rng():
    return np.random.default_rng(7)
