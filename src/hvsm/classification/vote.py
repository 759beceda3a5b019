"""The nearest labelled documents vote."""

from collections.abc import Sequence

import numpy as np

from hvsm.arrays import Integers, row_of_entries, select_rows
from hvsm.classification.ridge import RidgeVote
from hvsm.classification.shares import Ballot, tally
from hvsm.model import Model
from hvsm.space.counts import Counts
from hvsm.space.scoring import Scoring
from hvsm.stores.protocol import Ranking, Snapshot

# Where this many nearest neighbours agree, far ones change nothing but the time that it takes.
UNANIMOUS = 5
_FEW = 40


class Vote:
    """By similarity to a power, or by ridge regression: as the model's settings say."""

    def __init__(self, snapshot: Snapshot, model: Model, scoring: Scoring) -> None:
        self._model = model
        self._ridge = RidgeVote(snapshot, model, scoring) if model.settings.ridge else None

    def ballot(
        self, counts: Counts, ranking: Ranking, labels: Sequence[str] | None = None
    ) -> Ballot:
        """`counts` are the queries'. The ballot lists `labels`, or those of the neighbours."""
        bounds, table = ranking.bounds, ranking.table
        rows, voters = np.unique(ranking.rows, return_inverse=True)
        numbers: dict[tuple[str, ...], int] = {}
        sets = np.array([numbers.setdefault(own, len(numbers)) for own in table.labels(rows)], int)
        support = np.sqrt(np.append(ranking.scores, 0.0)[bounds[:-1]] * (bounds[1:] > bounds[:-1]))
        if self._ridge:
            bounds, entries = _firsts(bounds, _needed(bounds, sets[voters]))
            voters = voters[entries]
            used = np.bincount(voters, minlength=len(rows)) > 0
            ids = table.ids(rows[used])
            votes = self._ridge.votes(counts, bounds, (np.cumsum(used) - 1)[voters], ids)
        else:
            votes = ranking.scores**self._model.settings.power
        return tally(
            bounds,
            votes,
            sets[voters],
            list(numbers),
            support=support,
            multi_label=self._model.summary.multi_label or any(len(own) > 1 for own in numbers),
            labels=labels,
        )


def nearest(ranking: Ranking, k: int) -> Ranking:
    """The first k hits of each query."""
    bounds, entries = _firsts(ranking.bounds, k)
    return Ranking(bounds, ranking.rows[entries], ranking.scores[entries], ranking.table)


def _firsts(bounds: Integers, counts: Integers | int) -> tuple[Integers, Integers]:
    spans = np.column_stack([bounds[:-1], np.minimum(bounds[:-1] + counts, bounds[1:])]).ravel()
    return select_rows(spans, np.arange(0, len(spans), 2))


def _needed(bounds: Integers, sets: Integers) -> Integers:
    """How many neighbours each query needs for a ridge vote."""
    firsts, entries = _firsts(bounds, UNANIMOUS)
    queries = row_of_entries(firsts)
    dissent = np.bincount(queries, sets[entries] != sets[bounds[queries]], len(bounds) - 1)
    return np.where(dissent > 0, np.diff(bounds), _FEW)
