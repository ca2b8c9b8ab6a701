"""Rolling fits beside a loop over each peer, and the rate at which a stream is answered."""

import functools
import tempfile
from collections.abc import Iterable
from pathlib import Path

import mest
import numpy as np

from .harness import Table, command_line, duration, heavy_tailed, ratio, seconds
from .tyler import PEERS, peer_seconds

WINDOW, DIM, WINDOWS, STREAMED = 250, 64, 1000, 200_000


def rolling() -> Table:
    table = Table(["Residual", "Fastest peer", "Its time for a window", "mest", "Speed-up"])
    x = heavy_tailed((WINDOW + WINDOWS - 1, DIM))
    some = [x[first : first + WINDOW] for first in range(0, WINDOWS, WINDOWS // 4)]
    for goal in (1e-9, 1e-6):
        theirs, name = min((peer_seconds(peer, some, goal), name) for name, peer in PEERS.items())
        roll = functools.partial(mest.rolling, x, WINDOW, assume_centered=True, tol=goal, n_jobs=1)
        ours = seconds(roll) / WINDOWS
        table.add(f"{goal:.0e}", name, duration(theirs), duration(ours), ratio(theirs / ours))
    return table


def stream() -> Table:
    table = Table(["Background", "Rows a second"])
    x = heavy_tailed((STREAMED, 20))
    with tempfile.TemporaryDirectory() as folder:
        train, feed, saved = (Path(folder, name) for name in ("a.npy", "b.csv", "c.json"))
        for name, rows in [("One ellipsoid", x), ("Many ellipsoids", np.log1p(np.abs(x)))]:
            np.save(train, rows[:4000])
            np.savetxt(feed, rows, "%.6f", ",")
            command_line("outliers", train, "--save", saved)
            follow = functools.partial(
                command_line, "outliers", feed, "--detector", saved, "--follow"
            )
            table.add(name, f"{round(STREAMED / seconds(follow), -3):,.0f}")
    return table


def run() -> Iterable[Table]:
    return rolling(), stream()
