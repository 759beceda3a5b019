"""The documents that are in the running for a batch of queries, and their order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hvsm.arrays import Array, Floats, Integers
from hvsm.space.scoring import Scoring


@dataclass(frozen=True, slots=True)
class Shortlist:
    """The document `marks[i]` has these parts of a score for the query `owners[i]`.

    `by_words` is NaN where it is no hit. For a distance, the parts add up to the gap.
    """

    owners: Integers
    marks: Integers
    by_words: Floats
    dense: Floats

    @classmethod
    def join(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        integers, floats = np.empty(0, np.int64), np.empty(0)
        return cls(
            np.concatenate([integers, *(part.owners for part in parts)]),
            np.concatenate([integers, *(part.marks for part in parts)]),
            np.concatenate([floats, *(part.by_words for part in parts)]),
            np.concatenate([floats, *(part.dense for part in parts)]),
        )

    @property
    def scores(self) -> Floats:
        return self.by_words + self.dense

    @property
    def ranks(self) -> Integers:
        """Each document's place among those of its query, which must stand together."""
        return np.arange(len(self.owners)) - self.owners.searchsorted(self.owners)

    def take(self, places: Array) -> "Shortlist":
        owners, marks = self.owners[places], self.marks[places]
        return Shortlist(owners, marks, self.by_words[places], self.dense[places])

    def first(self, count: int, scores: Floats, scoring: Scoring) -> "Shortlist":
        """Each query's best hits by `scores`, in order. Of equals, the larger mark comes first."""
        farness = (scores if scoring.is_distance else -scores).astype(np.float32)
        order = np.lexsort((-self.marks, farness, self.owners))
        ordered = self.take(order[~np.isnan(scores[order])])
        return ordered.take(ordered.ranks < count)

    def best(self, k: int, scoring: Scoring) -> "Shortlist":
        """The top k, where only the best by words may get their dense parts."""
        hits = self
        if window := scoring.window_for(k):
            hits = self.first(scoring.depth(k), self.by_words, scoring)
            hits = replace(hits, dense=hits.dense * (hits.ranks < window))
        return hits.first(k, hits.scores, scoring)
