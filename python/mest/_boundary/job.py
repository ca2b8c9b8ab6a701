"""How a call runs: its threads, and what it shows meanwhile."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import TypedDict

Report = Callable[[int, int | None], object]
Progress = bool | Report


class Job(TypedDict):
    n_jobs: int | None
    progress: Report | None


def job(n_jobs: int | None, progress: Progress = False) -> Job:
    report = None if progress is False else _show if progress is True else progress
    return {"n_jobs": n_jobs, "progress": report}


def default_jobs() -> int | None:
    """What ``n_jobs=None`` means: the least that joblib and OpenMP are told, or else every core."""
    limits = []
    if joblib := sys.modules.get("joblib"):
        _, n_jobs = joblib.parallel.get_active_backend()
        limits += [n_jobs] if n_jobs and n_jobs > 0 else []
    # A list gives the threads at each level of nesting. joblib sets it in its workers.
    threads = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if threads.isdecimal() and int(threads) > 0 and "RAYON_NUM_THREADS" not in os.environ:
        limits.append(int(threads))
    return min(limits, default=None)


def _show(done: int, total: int | None) -> None:
    share = f" of {total:,} ({done / total:.0%})" if total else ""
    print(f"\rmest: {done:,}{share}", end="\n" if done == total else "", file=sys.stderr)
