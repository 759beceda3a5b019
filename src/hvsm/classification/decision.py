"""From each label's share to the labels given, and the confidence in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.classification.shares import Ballot, logistic

CUTOFF = 0.4
_ODDS_MARGIN = 0.02  # Keeps the odds of a unanimous vote finite.


@dataclass(frozen=True, slots=True)
class Decision:
    """The best label is always given; with `cutoff`, so is any other whose share reaches its own.

    `calibration` holds a logistic model's weights for the `evidence`.
    """

    cutoff: float | None = None
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    calibration: Sequence[float] = ()

    def thresholds(self, labels: Sequence[str]) -> Floats:
        if self.cutoff is None:
            return np.full(len(labels), np.inf)
        return np.array([self.cutoffs.get(label, self.cutoff) for label in labels])

    def chosen(self, ballot: Ballot) -> Array:
        """bool [query, label]."""
        chosen: Array = ballot.shares >= self.thresholds(ballot.labels)
        chosen[np.arange(len(chosen)), ballot.order[:, 0]] = ballot.shares.any(axis=1)
        return chosen

    def evidence(self, ballot: Ballot) -> Floats:
        """[query, 5]: a constant, the best share, its lead, the closest call, and the support."""
        rows, first = np.arange(len(ballot.shares)), ballot.order[:, 0]
        best, others = ballot.shares[rows, first], ballot.shares.copy()
        others[rows, first] = 0
        lead = closest = best - others.max(axis=1)
        if self.cutoff is not None:
            gaps = np.abs(others - self.thresholds(ballot.labels))
            gaps[others == 0] = 1
            closest = np.minimum(gaps.min(axis=1), 0.25)
        odds = np.log((best + _ODDS_MARGIN) / (1 - best + _ODDS_MARGIN))
        return np.column_stack([np.ones(len(rows)), odds, lead, np.sqrt(closest), ballot.support])

    def confidence(self, ballot: Ballot) -> Floats:
        """The chance that the labels given are exactly right; uncalibrated, the best share."""
        if not self.calibration:
            return np.asarray(ballot.shares.max(axis=1))
        chances = logistic(self.evidence(ballot) @ self.calibration)
        return np.where(ballot.shares.any(axis=1), chances, 0.0)
