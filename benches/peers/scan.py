"""Windowed scans of the HYDICE scene, calibration included."""

import functools
import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

import mest
import numpy as np
import spectral
from scipy.io import loadmat

from .harness import Array, Table, command_line, duration, ratio, seconds, side_by_side
from .tyler import PEERS, peer_seconds, residual

TOLERANCE = 1e-4


def background(cube: Array, row: int, column: int) -> Array:
    """The window of 21 without its guard of 5, cut by the scene's borders."""
    rows, columns = np.indices(cube.shape[:2])
    reach = np.maximum(abs(rows - row), abs(columns - column))
    return np.asarray(cube[(reach > 2) & (reach <= 10)])


def run() -> Iterable[Table]:
    if "MEST_TEST_DATA" not in os.environ:
        print("skipped the scans: MEST_TEST_DATA is not set", file=sys.stderr)
        return
    path = Path(os.environ["MEST_TEST_DATA"], "scenes/HYDICE_data.mat")
    cube = loadmat(path)["data"].astype(float)
    spectral.settings.show_progress = False
    table = Table(["Job", "Peer", "Its time", "mest", "Speed-up"])

    def add(job: str, peer: str, theirs: float, ours: float) -> None:
        table.add(job, peer, duration(theirs), duration(ours), ratio(theirs / ours))

    reduced = spectral.principal_components(cube).reduce(num=10).transform(cube).real.copy()
    scan = functools.partial(mest.scan, window=15, guard=5, n_jobs=1)
    options = ["--components", 10, "--window", 15, "--guard", 5]
    theirs, ours, command = side_by_side(
        lambda: spectral.rx(np.asarray(reduced), window=(5, 15)),
        lambda: scan(reduced),
        lambda: command_line("scan", path, *options),
    )
    peer = "`spectral.rx`, not robust"
    add("10 components, (15, 5)", peer, theirs, ours)
    add("The same by `mest scan`, from the 162-band file", peer, theirs, command)

    # pyRiemann has no joint location, so it gets ours for nothing.
    centres = np.random.default_rng(0).integers(cube.shape[:2], size=(24, 2))
    windows = [x for centre in centres if len(x := background(cube, *centre)) > 170]
    centred = [x - mest.fit(x).location for x in windows]
    theirs = peer_seconds(PEERS["pyRiemann"], centred, TOLERANCE)
    loose = mest.fit(windows[0], tol=TOLERANCE)
    if residual(windows[0] - loose.location, loose.scatter) > TOLERANCE:
        raise AssertionError("mest's window is not accurate enough")
    warnings.simplefilter("ignore", mest.DataWarning)  # The corners' windows are too small.
    ours = seconds(lambda: scan(cube, window=21, tol=TOLERANCE)) / (cube.shape[0] * cube.shape[1])
    add("162 bands, (21, 5), each window", "pyRiemann", theirs, ours)
    yield table
