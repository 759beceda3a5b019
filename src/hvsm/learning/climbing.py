"""A greedy search over settings, judged on held-out documents."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from hvsm.arrays import Array, Floats
from hvsm.classification.shares import Ballot, logistic

Choice = TypeVar("Choice", bound=Any)

_SOFTNESS = 0.2
# A change must gain this many standard errors, or noise would steer small corpora.
_PROOF = 0.5


@dataclass(frozen=True)
class Trial(Generic[Choice]):
    """`merits` are a smooth accuracy for each document: it varies less than right or wrong."""

    choice: Choice
    ballot: Ballot
    merits: Floats

    @classmethod
    def of(cls, choice: Choice, ballots: Sequence[Ballot], truth: Array) -> "Trial[Choice]":
        ballot = Ballot(
            ballots[0].labels,
            np.concatenate([part.shares for part in ballots]),
            np.concatenate([part.places for part in ballots]),
            np.concatenate([part.support for part in ballots]),
        )
        margins = np.where(truth, ballot.shares, 1).min(axis=1)
        margins -= np.where(truth, 0, ballot.shares).max(axis=1)
        return cls(choice, ballot, logistic(margins / (_SOFTNESS * np.abs(margins).mean() or 1)))

    def beats(self, other: "Trial[Choice]") -> bool:
        """Merits alone would favour a vote that is bolder but less often right."""
        losses = (other.merits > 0.5).astype(np.float64) - (self.merits > 0.5)
        return _is_proven(self.merits - other.merits) and not _is_proven(losses)


def _is_proven(gains: Floats) -> bool:
    return bool(gains.mean() > _PROOF * gains.std() / np.sqrt(len(gains)) + 1e-6)


def climb(
    best: Trial[Choice],
    attempt: Callable[[list[Choice]], Iterable[Trial[Choice]]],
    **steps: Iterable[Any],
) -> Trial[Choice]:
    """Try the values of each field of the choice in turn, keeping the best so far."""
    for name, values in steps.items():
        others = [value for value in values if value != getattr(best.choice, name)]
        for trial in attempt([replace(best.choice, **{name: value}) for value in others]):
            best = trial if trial.beats(best) else best
    return best
