"""The classifier's training set, as texts or as rows of numbers. Each gives shares for an X."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from hvsm.arrays import bounds_of
from hvsm.classification.shares import Shares, tally
from hvsm.classification.vote import Vote
from hvsm.errors import InputError
from hvsm.model import Settings, weigh
from hvsm.model.settings import USUAL_POWER
from hvsm.sklearn.base import map_counts
from hvsm.sklearn.inputs import is_vectors, texts_of
from hvsm.space.counts import Counts
from hvsm.stores.memory import MemorySnapshot
from hvsm.stores.protocol import Needs, Selection


@dataclass(frozen=True)
class TextVoters:
    snapshot: MemorySnapshot

    def __getstate__(self) -> dict[str, MemorySnapshot]:
        """With a copy of the model, which has no tagger or encoder loaded."""
        return {"snapshot": self.snapshot.under(replace(self.snapshot.model))}

    def shares(self, samples: Any, names: list[str]) -> Iterator[Shares]:
        snapshot, model = self.snapshot, self.snapshot.model
        scoring = model.scoring("classify")
        vote = Vote(snapshot, model, scoring)

        def cast(_: list[str], counts: Counts) -> Shares:
            vectors = model.embed(counts) if scoring.is_dense else None
            queries = weigh(model, counts, scoring, vectors=vectors)
            ranking = snapshot.rank(queries, model.settings.neighbors, Selection(), Needs.LABELS)
            return vote.shares(counts, ranking, names, vectors)

        return map_counts(model, cast, texts_of(samples))


class RowVoters:
    def __init__(self, rows: Any, labels: list[tuple[str, ...]], settings: Settings) -> None:
        if settings.ridge:
            raise InputError("The ridge vote needs texts; leave out the vectorizer, or ridge.")
        self._labels, self._power = (
            labels,
            USUAL_POWER if settings.power is None else settings.power,
        )
        neighbors = min(settings.neighbors, len(labels))
        self._search = NearestNeighbors(n_neighbors=neighbors, metric="cosine").fit(rows)

    def shares(self, samples: Any, names: list[str]) -> Iterator[Shares]:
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
