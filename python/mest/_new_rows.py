"""The detector for new rows. Each of its parts is made when it is first asked for."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _native
from ._boundary.data import Floats, Values
from ._boundary.job import Job
from ._boundary.notices import warn_of
from ._boundary.stored import Stored
from ._results import Fit
from ._seen_rows import SeenRows


class Training(NamedTuple):
    """What the parts are made from. `excess` is each row's p-value less the rate."""

    uncalibrated: _native.Uncalibrated
    given: tuple[Values, Floats | None, _native.Screening, Job]
    fit: Fit
    excess: Floats


class NewRows(Stored):
    """It holds the training rows until it is `completed`, as it is for a pickle."""

    def __init__(
        self,
        trained: _native.FittedDetector | None,
        seen: SeenRows | None = None,
        training: Training | None = None,
    ) -> None:
        self._trained, self._seen, self._training = trained, seen, training
        self._lacks_cells = self._lacks_seen = training is not None

    @property
    def trained(self) -> _native.FittedDetector:
        if self._trained is None and (training := self._training):
            self._trained, notices = training.uncalibrated.calibrate(*training.given)
            warn_of(notices, training.fit.columns)
        assert self._trained is not None
        return self._trained

    @property
    def with_cells(self) -> _native.FittedDetector:
        if self._lacks_cells and (training := self._training):
            self._trained = training.uncalibrated.add_cells(self.trained, *training.given)
            self._lacks_cells = False
        return self.trained

    @property
    def seen(self) -> SeenRows | None:
        if self._lacks_seen and (training := self._training):
            (values, _, screening, _), threshold = training.given, self.trained.threshold()
            as_new = self.trained.score(values, screening)[0]
            self._seen = SeenRows.find(training.fit, values, training.excess, as_new, threshold)
            self._lacks_seen = False
        return self._seen

    def completed(self) -> NewRows:
        return NewRows(self.with_cells, self.seen)

    def __getstate__(self) -> dict[str, Any]:
        return Stored.__getstate__(self.completed())
