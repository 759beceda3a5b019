"""Splits of a sample. A fold's statistics come from its training documents alone.

A fold holds out a run of each label's documents, the last ones first. Documents that are close in
id often quote each other, and a random split would reward whatever finds the quotes.
"""

import threading
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from hvsm.arrays import Array, Integers, Keys
from hvsm.errors import InputError
from hvsm.learning.sample import Sample
from hvsm.model import Model, Settings
from hvsm.space.counts import Block, Counts
from hvsm.space.terms import scramble
from hvsm.stores.memory import MemorySnapshot

FOLDS = 4
_ENOUGH_HELD_OUT = 2000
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
    def vectors(self) -> Array | None:
        return self.sample.vectors(self.training)

    def model(self, settings: Settings) -> Model:
        with self._lock:
            if settings.weighting not in self._counted:
                counted = replace(self.base, settings=settings).recount(self._documents.blocks)
                # Defaults that depend on the length of texts must be those of the whole index.
                summary = replace(counted.summary, mean_length=self.base.summary.mean_length)
                self._counted[settings.weighting] = replace(counted, summary=summary)
        return replace(self._counted[settings.weighting], settings=settings)

    def snapshot(self, settings: Settings) -> MemorySnapshot:
        return self._documents.under(self.model(settings))

    @cached_property
    def _documents(self) -> MemorySnapshot:
        counts, labels = self.sample.counts(self.training), self.sample.labels_of(self.training)
        return MemorySnapshot(self.base, counts, labels, self.vectors)


def fingerprints(counts: Counts) -> Keys:
    """Equal for documents with the same counts, in whatever order; 0 for an empty one."""
    totals = np.zeros(len(counts.keys) + 1, np.uint64)
    np.cumsum(scramble(counts.keys + counts.counts), out=totals[1:])
    return np.diff(totals[counts.bounds])


def assign_folds(sample: Sample, count: int) -> Integers:
    """The fold of each document. Copies stay together, since one would give the other away."""
    marks = fingerprints(sample.matrix.flat())
    marks[marks == 0] = np.flatnonzero(marks == 0)
    _, firsts, copies = np.unique(marks, return_index=True, return_inverse=True)
    if len(firsts) < count:
        raise InputError(
            f"{count} folds need as many distinct labelled documents, and the index has "
            f"{len(firsts)}; index more, or lower folds."
        )
    numbers, distinct = np.empty(len(sample), np.int64), np.sort(firsts)
    numbers[distinct] = _runs(sample.strata[distinct], count)
    return numbers[firsts][copies]


def _runs(strata: Integers, count: int) -> Integers:
    """Cuts each label into runs, of which the last is 0. Smaller labels are dealt out in turn."""
    sizes = np.bincount(strata)
    from_end = np.cumsum(sizes)[strata] - 1 - np.arange(len(strata))
    runs, is_small = from_end * count // sizes[strata], sizes[strata] < count
    runs[is_small] = np.arange(is_small.sum()) % count
    return np.asarray(runs)


def split(model: Model, sample: Sample) -> list[Fold]:
    """As many folds as it takes to hold out enough documents for `fit`.

    Copies may part here: where the same texts come again and again, so will those to be labelled.
    """
    numbers = _runs(sample.strata, FOLDS)
    numbers[np.bincount(sample.strata)[sample.strata] == 1] = -1
    if (numbers < 0).all():
        raise InputError(
            "Every document has a label of its own, so none can be held out to learn from. "
            "Index more documents for each label; classify works without fit."
        )
    folds: list[Fold] = []
    for number in range(FOLDS):
        held_out = np.flatnonzero(numbers == number)
        if len(held_out) and sum(len(fold.held_out) for fold in folds) < _ENOUGH_HELD_OUT:
            step = -(-len(held_out) // _MOST_HELD_OUT)
            folds.append(Fold(model, sample, np.flatnonzero(numbers != number), held_out[::step]))
    return folds
