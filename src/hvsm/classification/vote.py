"""The nearest labelled documents vote."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hvsm.arrays import Array, Integers, row_of_entries, select_rows
from hvsm.classification.ridge import RidgeVote
from hvsm.classification.shares import Shares, tally
from hvsm.classification.support import support_of
from hvsm.model import Model, Settings
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import Ranking, Snapshot

# Where this many nearest neighbours agree, far ones change nothing but the time that it takes.
UNANIMOUS = 5
_FEW = 40


class Vote:
    """By similarity to a power, or by ridge regression: as `settings` say, or the model's."""

    def __init__(
        self, snapshot: Snapshot, model: Model, scoring: Scoring, settings: Settings | None = None
    ) -> None:
        settings = settings or model.settings
        self.power = model.power if settings.power is None else settings.power
        self._model = model
        self._ridge = RidgeVote(snapshot, model, scoring, settings) if settings.ridge else None

    def shares(
        self,
        counts: Counts,
        ranking: Ranking,
        labels: Sequence[str] = (),
        vectors: Array | None = None,
        is_hard: Array | None = None,
    ) -> Shares:
        """`counts` and `vectors` are the queries'. Labels are numbered as `tally` does.

        With `is_hard`, only those queries get the ridge vote, and the others the plain one.
        """
        bounds, table = ranking.bounds, ranking.table
        rows, voters = np.unique(ranking.rows, return_inverse=True)
        numbers: dict[tuple[str, ...], int] = {}
        sets = np.array([numbers.setdefault(own, len(numbers)) for own in table.labels(rows)], int)
        votes = ranking.scores**self.power
        if self._ridge and (is_hard is None or is_hard.any()):
            hard = np.arange(len(counts)) if is_hard is None else np.flatnonzero(is_hard)
            kept, entries = _firsts(bounds, _needed(bounds, sets[voters]), hard)
            used, places = np.unique(voters[entries], return_inverse=True)
            votes[select_rows(bounds, hard)[1]] = 0
            votes[entries] = self._ridge.votes(
                counts.take(hard),
                None if vectors is None else vectors[:, hard],
                kept,
                places,
                table.ids(rows[used]),
            )
        return tally(
            bounds,
            votes,
            sets[voters],
            list(numbers),
            support=support_of(self._model, counts, ranking),
            multi_label=self._model.summary.multi_label or any(len(own) > 1 for own in numbers),
            labels=labels,
        )


def nearest(ranking: Ranking, k: int) -> Ranking:
    """The first k hits of each query."""
    bounds, entries = _firsts(ranking.bounds, k)
    return replace(
        ranking, bounds=bounds, rows=ranking.rows[entries], scores=ranking.scores[entries]
    )


def _firsts(
    bounds: Integers, counts: Integers | int, queries: Integers | None = None
) -> tuple[Integers, Integers]:
    """The bounds and entries of the first `counts` hits of all queries, or of those given."""
    spans = np.column_stack([bounds[:-1], np.minimum(bounds[:-1] + counts, bounds[1:])]).ravel()
    return select_rows(spans, 2 * (np.arange(len(bounds) - 1) if queries is None else queries))


def _needed(bounds: Integers, sets: Integers) -> Integers:
    """How many neighbours each query needs for a ridge vote."""
    firsts, entries = _firsts(bounds, UNANIMOUS)
    queries = row_of_entries(firsts)
    dissent = np.bincount(queries, sets[entries] != sets[bounds[queries]], len(bounds) - 1)
    return np.where(dissent > 0, np.diff(bounds), _FEW)
