"""How a call runs: its threads, and what it shows meanwhile."""

from __future__ import annotations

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


def _show(done: int, total: int | None) -> None:
    share = f" of {total:,} ({done / total:.0%})" if total else ""
    print(f"\rmest: {done:,}{share}", end="\n" if done == total else "", file=sys.stderr)
