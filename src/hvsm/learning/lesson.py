"""What was learned, ready to be applied to whatever model the index has by then."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hvsm.learning.report import FitReport
from hvsm.model import Model, Part
from hvsm.space.counts import Counts


@dataclass(frozen=True, slots=True)
class Lesson:
    """An `alpha` of None gives a job its starting weights back. `queries` serve for timing."""

    report: FitReport
    settings: Mapping[str, Any]
    alpha: Mapping[str, dict[str, float] | None]
    parts: Mapping[str, Part]
    queries: Counts

    def applied(self, model: Model) -> Model:
        alpha = {job: own for job, own in {**model.settings.alpha, **self.alpha}.items() if own}
        settings = replace(model.settings, alpha=alpha, **self.settings)
        return replace(model, settings=settings, parts={**model.parts, **self.parts})
