"""From each label's share to the labels given, and the confidence in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.classification.shares import Shares, logistic

CUTOFF = 0.4
_ODDS_MARGIN = 0.02  # Keeps the odds of a unanimous vote finite.
_STEEPNESS = 10  # Of the fall in confidence around the least support.


@dataclass(frozen=True, slots=True)
class Decision:
    """The best label is always given; with `cutoff`, so is any other whose share reaches its own.

    `calibration` holds a logistic model's weights for the `evidence`. Confidence is halved for a
    text with the `least_support`, and soon falls to 0 below it.
    """

    cutoff: float | None = None
    cutoffs: Mapping[str, float] = field(default_factory=dict)
    calibration: Sequence[float] = ()
    least_support: float = 0.0

    def chosen(self, shares: Shares) -> Array:
        """Whether each of `shares.values` gives its label."""
        chosen: Array = shares.values >= self._thresholds(shares)
        chosen[:, 0] = shares.is_answered
        return chosen

    def evidence(self, shares: Shares) -> Floats:
        """[text, 5]: a constant, the best share, its lead, the closest call, and the support."""
        best, others = shares.values[:, 0], shares.values[:, 1:]
        closest = shares.leads
        if self.cutoff is not None:
            gaps = np.abs(shares.values - self._thresholds(shares))[:, 1:]
            closest = gaps.min(axis=1, initial=0.25, where=others > 0)
        odds = np.log((best + _ODDS_MARGIN) / (1 - best + _ODDS_MARGIN))
        columns = np.ones(len(best)), odds, shares.leads, np.sqrt(closest), np.sqrt(shares.support)
        return np.column_stack(columns)

    def familiarity(self, shares: Shares) -> Floats:
        """Near 1 for a text like the labelled ones. Shares cannot tell: a lone voter has 100%."""
        if not self.least_support:
            return 1.0 * shares.is_answered
        odds = (shares.support / self.least_support) ** _STEEPNESS * shares.is_answered
        familiarity: Floats = odds / (1 + odds)
        return familiarity

    def confidence(self, shares: Shares) -> Floats:
        """The chance that the labels given are exactly right. Uncalibrated, it is a guess."""
        chances = shares.values[:, 0]
        if self.calibration:
            chances = logistic(self.evidence(shares) @ self.calibration)
        return chances * self.familiarity(shares)

    def _thresholds(self, shares: Shares) -> Floats | float:
        if self.cutoff is None or not shares.labels:
            return np.inf
        by_label = np.array([self.cutoffs.get(label, self.cutoff) for label in shares.labels])
        return by_label[shares.numbers]
