"""How a call runs: its threads, and what it shows meanwhile."""

from __future__ import annotations

import sys
from collections.abc import Callable

Report = Callable[[int, int | None], object]
Progress = bool | Report
Job = tuple[int | None, Report | None]


def job(n_jobs: int | None, progress: Progress = False) -> Job:
    if progress is False:
        return n_jobs, None
    return n_jobs, _show if progress is True else progress


def _show(done: int, total: int | None) -> None:
    share = f" of {total:,} ({done / total:.0%})" if total else ""
    print(f"\rmest: {done:,}{share}", end="\n" if done == total else "", file=sys.stderr)
