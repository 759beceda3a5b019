"""The classifier's training set, as texts or as rows of numbers. Each gives ballots for an X."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from hvsm.arrays import bounds_of
from hvsm.classification.shares import Ballot, tally
from hvsm.classification.vote import Vote
from hvsm.errors import InputError
from hvsm.learning.memory import Memory
from hvsm.model import Settings, weigh
from hvsm.sklearn.base import map_counts
from hvsm.sklearn.inputs import is_vectors, texts_of
from hvsm.space.counts import Counts
from hvsm.stores.protocol import Needs, Selection


@dataclass(frozen=True)
class TextVoters:
    memory: Memory

    def __getstate__(self) -> dict[str, Memory]:
        """With a copy of the model, which has no tagger loaded."""
        return {"memory": replace(self.memory, model=replace(self.memory.model))}

    def ballots(self, samples: Any, names: list[str]) -> Iterator[Ballot]:
        memory, model = self.memory, self.memory.model
        scoring = model.scoring("classify")
        vote = Vote(memory.snapshot, model, scoring)

        def ballot(_: list[str], counts: Counts) -> Ballot:
            queries = weigh(model, counts, scoring)
            ranking = memory.rank(queries, model.settings.neighbors, Selection(), Needs.LABELS)
            return vote.ballot(counts, ranking, names)

        return map_counts(model, ballot, texts_of(samples))


class RowVoters:
    def __init__(self, rows: Any, labels: list[tuple[str, ...]], settings: Settings) -> None:
        if settings.ridge:
            raise InputError("The ridge vote needs texts; leave out the vectorizer, or ridge.")
        self._labels, self._power = labels, settings.power
        neighbors = min(settings.neighbors, len(labels))
        self._search = NearestNeighbors(n_neighbors=neighbors, metric="cosine").fit(rows)

    def ballots(self, samples: Any, names: list[str]) -> Iterator[Ballot]:
        if not is_vectors(samples):
            raise InputError("The classifier was fitted on rows of numbers; vectorize X first.")
        distances, rows = self._search.kneighbors(samples)
        near = distances < 1
        yield tally(
            bounds_of(near.sum(axis=1)),
            (1 - distances[near]) ** self._power,
            rows[near],
            self._labels,
            support=np.zeros(len(rows)),
            multi_label=any(len(own) > 1 for own in self._labels),
            labels=names,
        )
