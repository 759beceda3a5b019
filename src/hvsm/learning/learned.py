"""What was learned, ready to be applied to whatever model the index has by then."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from hvsm.classification.methods import METHODS
from hvsm.learning.report import FitReport
from hvsm.model import Model, Part, Settings

# The settings that `fit` learns from labels, besides α.
VOTE_SETTINGS = ("weighting", "max_terms", "neighbors", "power", "ridge", "lead")


@dataclass(frozen=True, slots=True)
class Learned:
    """None gives a job its starting `alpha` back, or takes a part out. `texts` serve for timing."""

    report: FitReport
    settings: Mapping[str, Any]
    alpha: Mapping[str, dict[str, float] | None]
    parts: Mapping[str, Part | None]
    texts: list[str]

    def applied(self, model: Model) -> Model:
        """The result needs a recount, since its term weights may be others."""
        alpha = {job: own for job, own in {**model.settings.alpha, **self.alpha}.items() if own}
        parts = {name: part for name, part in {**model.parts, **self.parts}.items() if part}
        settings = replace(model.settings, alpha=alpha, **self.settings)
        return replace(model, settings=settings, parts=parts)


def unfitted(model: Model) -> Model:
    """Without anything that `fit` learned from labels. It too needs a recount."""
    defaults = {name: getattr(Settings(), name) for name in (*VOTE_SETTINGS, "fit_options")}
    alpha = {job: own for job, own in model.settings.alpha.items() if job != "classify"}
    parts = {name: part for name, part in model.parts.items() if name not in METHODS}
    return replace(model, settings=replace(model.settings, alpha=alpha, **defaults), parts=parts)
