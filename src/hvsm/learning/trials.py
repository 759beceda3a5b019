"""A greedy search over settings, judged on held-out documents."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.classification.shares import Shares, logistic

Choice = TypeVar("Choice", bound=Any)

_SOFTNESS = 0.2
# A change must gain this many standard errors, or noise would steer small corpora.
_PROOF = 0.5


@dataclass(frozen=True)
class Truth:
    """The labels of the held-out documents, as bool [document, label]."""

    table: Array

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def by_document(self) -> Integers:
        return np.asarray(self.table.sum(axis=1))

    @cached_property
    def by_label(self) -> Integers:
        return np.asarray(self.table.sum(axis=0))

    def marks(self, shares: Shares) -> Array:
        """Whether each of `shares.values` goes to a right label."""
        marks: Array = np.take_along_axis(self.table, shares.numbers, axis=1) & (shares.values > 0)
        return marks

    def is_met(self, shares: Shares, chosen: Array) -> Array:
        """Whether each document was given exactly its labels."""
        right = (chosen & self.marks(shares)).sum(axis=1)
        is_met: Array = (right == self.by_document) & (right == chosen.sum(axis=1))
        return is_met


@dataclass(frozen=True)
class Trial(Generic[Choice]):
    """`merits` are a smooth accuracy for each document: it varies less than right or wrong."""

    choice: Choice
    shares: Shares
    merits: Floats

    @classmethod
    def of(cls, choice: Choice, shares: Shares, truth: Truth) -> "Trial[Choice]":
        marks = truth.marks(shares)
        margins = shares.values.min(axis=1, initial=1, where=marks)
        margins *= marks.sum(axis=1) == truth.by_document
        margins -= shares.values.max(axis=1, initial=0, where=~marks)
        return cls(choice, shares, logistic(margins / (_SOFTNESS * np.abs(margins).mean() or 1)))

    def beats(self, other: "Trial[Any]") -> bool:
        """Merits alone would favour a vote that is bolder but less often right."""
        losses = (other.merits > 0.5).astype(np.float64) - (self.merits > 0.5)
        return _is_proven(self.merits - other.merits) and not _is_proven(losses)


def _is_proven(gains: Floats) -> bool:
    return bool(gains.mean() > _PROOF * gains.std() / np.sqrt(len(gains)) + 1e-6)


def improve(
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
