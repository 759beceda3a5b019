"""The nearest labelled documents vote."""

from collections.abc import Sequence

import numpy as np

from hvsm.model import Model
from hvsm.query.ballots import Ballot, tally
from hvsm.query.ridge import RidgeVote
from hvsm.space.counts import Counts
from hvsm.space.measures import Scoring
from hvsm.stores.protocol import Ranking, Snapshot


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
        if self._ridge:
            rows, voters = np.unique(ranking.rows, return_inverse=True)
            votes = self._ridge.votes(counts, bounds, voters, table.ids(rows))
        else:
            rows, voters = ranking.rows, np.arange(len(ranking.rows))
            votes = ranking.scores**self._model.settings.power
        numbers: dict[tuple[str, ...], int] = {}
        sets = np.array([numbers.setdefault(own, len(numbers)) for own in table.labels(rows)], int)
        nearest = np.append(ranking.scores, 0.0)[bounds[:-1]] * (bounds[1:] > bounds[:-1])
        return tally(
            bounds,
            votes,
            sets[voters],
            list(numbers),
            support=np.sqrt(nearest),
            multi_label=self._model.summary.multi_label or any(len(own) > 1 for own in numbers),
            labels=labels,
        )
