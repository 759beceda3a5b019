"""Splits of the sample. A fold's statistics come from its training documents alone.

A fold holds out a run of each label's documents, the last ones first. Documents that are close in
id often quote each other, and a random split would reward whatever finds the quotes.
"""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hvsm.arrays import Array, Integers
from hvsm.learning.sample import Sample
from hvsm.model import Model, Settings
from hvsm.space.counts import Block, Counts

FOLDS = 4
_ENOUGH_HELD_OUT = 2500
_MOST_HELD_OUT = 4000


@dataclass(frozen=True)
class Fold:
    base: Model
    sample: Sample
    training: Integers
    held_out: Integers
    _counted: dict[str, Model] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def block(self) -> Block:
        return Block(self.sample.matrix.take(self.training), self.sample.labels_of(self.training))

    @cached_property
    def dense(self) -> Array | None:
        return self.base.embed(self.block.matrix)

    @cached_property
    def tests(self) -> Counts:
        return self.sample.matrix.take(self.held_out).flat()

    def model(self, settings: Settings) -> Model:
        with self._lock:
            if settings.weighting not in self._counted:
                fresh = replace(self.base, settings=settings)
                self._counted[settings.weighting] = fresh.recount(lambda: [self.block])
        return replace(self._counted[settings.weighting], settings=settings)


def split(model: Model, sample: Sample) -> list[Fold]:
    """As many folds as it takes to hold out enough documents."""
    numbers = np.floor(sample.ages * FOLDS)
    folds: list[Fold] = []
    for number in range(FOLDS):
        held_out = np.flatnonzero(numbers == number)
        if len(held_out) and sum(len(fold.held_out) for fold in folds) < _ENOUGH_HELD_OUT:
            step = -(-len(held_out) // _MOST_HELD_OUT)
            folds.append(Fold(model, sample, np.flatnonzero(numbers != number), held_out[::step]))
    return folds


def truth_of(folds: list[Fold]) -> Array:
    return np.concatenate([fold.sample.truth(fold.held_out) for fold in folds])
