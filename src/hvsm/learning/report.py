"""What `fit` tells of its work."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """`before` and `after` hold scores on held-out data; `before` is empty for a first SVM.

    Costs are milliseconds a query on this index, in a batch, on one core and without analysis.
    """

    alpha: dict[str, float]
    settings: dict[str, Any]
    kept_defaults: bool
    before: dict[str, float]
    after: dict[str, float]
    calibration_error: float | None = None
    cost_before: float | None = None
    cost_after: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class FitReport:
    """Of `examples` labelled documents or judged queries, `used` were read, `held_out` scored.

    `outcomes` has knn or svm, or both and their blend; or else search.
    """

    examples: int
    used: int
    held_out: int
    outcomes: dict[str, Outcome]
